"""The simulated histograms and labels that the bundled classifier learns from.

Each example is a population of opinions, a label that grades that population, and a sample of
its ratings. The forest sees only the sample, so it learns how far a small one can be trusted.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, expit, ndtr

from polarspark.kernels.polarization.features import default_features, fold, segment_features
from polarspark.polarization.classifier import evidence

BIN_COUNTS = (2, 3, 3, 4, 5, 5, 5, 7, 10, 10, 10, 11)

Family = Callable[[np.random.Generator, int, int], np.ndarray]


def bell(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    return _normal(rng.uniform(0.1, 0.9, size), rng.uniform(0.08, 0.4, size), n_bins)


def consensus(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    return _normal(rng.uniform(-0.05, 1.05, size), rng.uniform(0.02, 0.15, size), n_bins)


def j_shape(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    """A slope towards one end, often with a small hook at the other."""
    slope = _beta(rng.uniform(1, 5, size), rng.uniform(0.3, 1.1, size), n_bins)
    return _mix(slope, np.eye(n_bins)[0], rng.uniform(-0.1, 0.15, size).clip(0))


def flat(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    rough = rng.dirichlet(np.full(n_bins, 4.0), size)
    return _mix(np.full(n_bins, 1 / n_bins), rough, rng.uniform(0, 1, size) ** 2)


def u_shape(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    return _beta(rng.uniform(0.08, 0.9, size), rng.uniform(0.08, 0.9, size), n_bins)


def two_camps(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    """A bell on each side, of equal or of very unequal size."""
    low, high = (
        _normal(rng.uniform(start, end, size), rng.uniform(0.03, 0.16, size), n_bins)
        for start, end in ((0.0, 0.33), (0.67, 1.0))
    )
    return _mix(low, high, rng.beta(2.5, 2.5, size))


def empty_middle(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    """Two sides with opinions of any strength, and nobody between them."""
    sides = np.abs(np.linspace(-1, 1, n_bins)) > 0.2
    shares = rng.dirichlet(np.full(n_bins, 5.0), size) * sides
    return shares / shares.sum(axis=1, keepdims=True)


def anything(rng: np.random.Generator, size: int, n_bins: int) -> np.ndarray:
    return rng.dirichlet(np.ones(n_bins), size)


FAMILIES: dict[Family, int] = {
    bell: 4,
    consensus: 1,
    j_shape: 3,
    flat: 6,
    u_shape: 2,
    two_camps: 3,
    empty_middle: 1,
    anything: 1,
}


def grade(populations: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The simulated label: the chance that a labeller would call this population polarized.

    That takes a deep valley, a sizeable minority and distance between the sides. Dissent without
    a valley earns a little, which keeps unpolarized items in order. Few ratings convince nobody.
    """
    features = segment_features(fold(populations * 1e9))
    valley = np.maximum(
        *(
            expit((features[depth] - 0.06) / 0.018)
            * expit((features[f"relative_{depth}"] - 0.33) / 0.06)
            for depth in ("valley", "rim")
        )
    )
    minority = expit((features["smaller_side"] - 0.16) / 0.035)
    distance = expit((features["spread"] - 0.2) / 0.07)
    divided = valley * minority * distance
    return (divided + (1 - divided) * 0.8 * features["dissent"]) * evidence(n)


def training_set(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Default features and graded labels of about `size` histograms of 1 to 100,000 ratings."""
    rng = np.random.default_rng(seed)
    per_weight = size // (len(BIN_COUNTS) * sum(FAMILIES.values()))
    features, labels = [], []
    for n_bins in BIN_COUNTS:
        shares = np.vstack([f(rng, per_weight * weight, n_bins) for f, weight in FAMILIES.items()])
        # In surveys, some of those without an opinion pick the middle.
        undecided = rng.uniform(-0.9, 0.45, len(shares)).clip(0)
        shares = _mix(shares, _normal(np.array([0.5]), np.array([0.01]), n_bins), undecided)
        n = np.round(10 ** (5 * rng.beta(1.6, 2.2, len(shares))))
        features.append(default_features(rng.multinomial(n.astype(int), shares).astype(float)))
        labels.append(grade(shares, n))
    return np.vstack(features), np.concatenate(labels)


def _normal(means: np.ndarray, deviations: np.ndarray, n_bins: int) -> np.ndarray:
    """Opinions beyond the scale pile up at its ends."""
    inner_edges = np.arange(1, n_bins) / n_bins
    return np.diff(ndtr((inner_edges - means[:, None]) / deviations[:, None]), prepend=0, append=1)


def _beta(a: np.ndarray, b: np.ndarray, n_bins: int) -> np.ndarray:
    return np.diff(betainc(a[:, None], b[:, None], np.linspace(0, 1, n_bins + 1)))


def _mix(first: np.ndarray, second: np.ndarray, share_of_second: np.ndarray) -> np.ndarray:
    return first * (1 - share_of_second[:, None]) + second * share_of_second[:, None]
