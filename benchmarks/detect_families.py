"""Labelled histograms from families that the bundled classifier never saw in training.

The label is the family, not the grade that training uses. Nothing here is Gaussian or beta.
"""

from __future__ import annotations

import numpy as np
from scipy.stats import binom

N_BINS = (5, 7, 10, 11)


def held_out(size: int, n_bins: int, seed: int, fewest: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """`size` histograms from each of nine families, and whether each is polarized."""
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, n_bins)

    def draw(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (size, 1))

    def shares(weights: np.ndarray) -> np.ndarray:
        return weights / weights.sum(axis=1, keepdims=True)

    def camps(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        weight = draw(0.25, 0.75)
        return weight * shares(low) + (1 - weight) * shares(high)

    def binomial(low: float, high: float) -> np.ndarray:
        return binom.pmf(np.arange(n_bins), n_bins - 1, draw(low, high))

    polarized = [
        camps(np.exp(-x * draw(5, 15)), np.exp((x - 1) * draw(5, 15))),
        camps(binomial(0.03, 0.18), binomial(0.82, 0.97)),
        np.abs(x - draw(0.45, 0.55)) ** draw(1, 3) + 0.01,
        camps(np.eye(n_bins)[:1], np.eye(n_bins)[-1:]) + draw(0.2, 1) / n_bins,
    ]
    unpolarized = [
        np.ones((size, n_bins)),
        1 + draw(-1, 1) * (x - 0.5),
        binomial(0.1, 0.9),
        np.exp(x * draw(1.5, 8)),
        np.maximum(1 - np.abs(x - draw(0.2, 0.8)) / draw(0.3, 0.9), 0.02),
    ]
    populations = shares(np.vstack(polarized + unpolarized))
    n = np.exp(rng.uniform(np.log(fewest), np.log(100_000), len(populations))).astype(int)
    labels = np.arange(len(populations)) < size * len(polarized)
    return rng.multinomial(n, populations).astype(float), labels
