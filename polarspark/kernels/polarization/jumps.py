"""Sudden rises of an item's polarization, which is what review bombing looks like."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from polarspark.kernels.polarization.measures import side_counts

MIN_RATINGS = 20  # both before a period and in it
_CHI_SQUARE = 18.42  # two degrees of freedom, p = 0.0001: there are many periods to test


def score_jumps(
    earlier: np.ndarray, period: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """How far each period raises the score of the earlier ratings; 0 if chance explains it.

    The new score is the highest of: all ratings so far, the period's own, and an even mix of
    the period with the past. The mix sees a wave of lowest ratings that a long history hides.
    """
    n_earlier, n_period = earlier.sum(axis=1), period.sum(axis=1)
    changed = np.minimum(n_earlier, n_period) >= MIN_RATINGS
    changed[changed] = _chi_square(earlier[changed], period[changed]) >= _CHI_SQUARE
    before, during = earlier[changed], period[changed]
    mixed = before * (n_period[changed] / n_earlier[changed])[:, None] + during
    highest = np.max([score(before + during), score(during), score(mixed)], axis=0)
    jumps = np.zeros(len(period))
    jumps[changed] = np.maximum(highest - score(before), 0)
    return jumps


def _chi_square(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's test that two histograms have the same shares of dislikes, neutrals and likes."""
    observed = np.array([_three_ways(first), _three_ways(second)])
    expected = (
        observed.sum(axis=0) * observed.sum(axis=1, keepdims=True) / observed.sum(axis=(0, 1))
    )
    return ((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(0, 1))


def _three_ways(histograms: np.ndarray) -> tuple[np.ndarray, ...]:
    dislikes, likes = side_counts(histograms)
    return dislikes, histograms.sum(axis=1) - dislikes - likes, likes
