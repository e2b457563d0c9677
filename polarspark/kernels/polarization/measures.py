"""Measures of polarization from the literature. Higher always means more polarized.

Each takes one row of counts per item, and where it needs them the bins' ratings.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from polarspark.scale import Scale

# Mean and standard deviation over all items, of ln(dislikes) and of ln(likes).
Norms = tuple[tuple[float, float], tuple[float, float]]


def gap(histograms: np.ndarray, scale: Scale) -> np.ndarray:
    """(mean liked - mean disliked) / range, or 0 where a side is empty."""
    dislikes, likes = side_counts(histograms)
    low_sum, high_sum = side_counts(histograms * scale.to_unit(scale.centres))
    return np.where(likes * dislikes > 0, _ratio(high_sum, likes) - _ratio(low_sum, dislikes), 0.0)


def side_counts(histograms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ratings below and above the midpoint."""
    half = histograms.shape[1] // 2
    return histograms[:, :half].sum(axis=1), histograms[:, -half:].sum(axis=1)


def variance(histograms: np.ndarray, scale: Scale) -> np.ndarray:
    """The population variance, in the ratings' own unit."""
    return _central_moment(histograms, scale, 2)


def victor(histograms: np.ndarray, window: int | None = None) -> np.ndarray:
    """The share of ratings outside the fullest `window` adjacent bins: two of five by default."""
    window = window or round(0.4 * histograms.shape[1])
    windows = np.lib.stride_tricks.sliding_window_view(_shares(histograms), window, axis=1)
    return np.maximum(1 - windows.sum(axis=2).max(axis=1), 0)


def morales(histograms: np.ndarray, scale: Scale) -> np.ndarray:
    """The distance between the sides' centres of gravity, less for sides of unequal size."""
    dislikes, likes = side_counts(_shares(histograms))
    return (1 - np.abs(likes - dislikes)) * gap(histograms, scale)


def abisheva_norms(histograms: np.ndarray) -> Norms:
    """What is usual among the items that have both likes and dislikes."""
    sides = np.array(side_counts(histograms))
    logs = np.log(sides[:, (sides > 0).all(axis=0)])
    low, high = ((side.mean(), side.std()) if len(side) else (0.0, 0.0) for side in logs)
    return low, high


def abisheva(histograms: np.ndarray, norms: Norms | None = None) -> np.ndarray:
    """The geometric mean of the z-scores of ln(likes) and ln(dislikes); 0 unless both exceed 0."""
    sides = side_counts(histograms)
    low, high = (
        np.maximum(_ratio(np.log(np.maximum(counts, 1e-300)) - mean, np.round(deviation, 9)), 0)
        for counts, (mean, deviation) in zip(
            sides, norms or abisheva_norms(histograms), strict=True
        )
    )
    return np.sqrt(low * high)


def matakos(histograms: np.ndarray, scale: Scale) -> np.ndarray:
    """Minus the excess kurtosis: 2 for two equal camps, NaN where all ratings are the same."""
    second, fourth = (_central_moment(histograms, scale, power) for power in (2, 4))
    return np.where((histograms > 0).sum(axis=1) > 1, 3 - _ratio(fourth, second**2), np.nan)


def van_der_eijk(histograms: np.ndarray) -> np.ndarray:
    """(1 - agreement) / 2: 0 for one level, 0.5 for flat, 1 for half at each end."""
    shares, n_bins = _shares(histograms), histograms.shape[1]
    # Peel the histogram into layers of equal height; layer j covers the j + 1 tallest bins.
    tallest = np.argsort(-shares, axis=1)
    heights = -np.diff(np.take_along_axis(shares, tallest, axis=1), append=0)
    agreement = _pattern_agreement(n_bins)[np.cumsum(1 << tallest, axis=1)]
    return (1 - (heights * np.arange(1, n_bins + 1) * agreement).sum(axis=1)) / 2


def ndfu(histograms: np.ndarray) -> np.ndarray:
    """Distance from unimodality: the steepest rise on the way from the peak, over the peak."""
    steps = np.diff(histograms, axis=1)
    beyond_peak = np.arange(steps.shape[1]) >= histograms.argmax(axis=1)[:, None]
    rises = np.where(beyond_peak, steps, -steps)
    return _ratio(rises.max(axis=1, initial=0), histograms.max(axis=1))


def rival_measures(scale: Scale, norms: Norms | None = None) -> dict[str, Callable]:
    """Each measure by name, as a function of the histograms alone."""
    return {
        "variance": lambda histograms: variance(histograms, scale),
        "victor": victor,
        "morales": lambda histograms: morales(histograms, scale),
        "abisheva": lambda histograms: abisheva(histograms, norms),
        "matakos": lambda histograms: matakos(histograms, scale),
        "van_der_eijk": van_der_eijk,
        "ndfu": ndfu,
    }


@cache
def _pattern_agreement(n_bins: int) -> np.ndarray:
    """Van der Eijk's agreement for each pattern of filled bins, indexed by its bits."""
    filled = (np.arange(1 << n_bins)[:, None] >> np.arange(n_bins)) & 1
    unimodal, bimodal = np.zeros((2, len(filled)))
    for triple in combinations(range(n_bins), 3):
        left, middle, right = filled[:, triple].T
        unimodal += middle * (left ^ right)
        bimodal += left * right * (1 - middle)
    balance = (n_bins - 2) * unimodal - (n_bins - 1) * bimodal
    triples = (n_bins - 2) * (unimodal + bimodal)
    unimodality = np.where(triples > 0, _ratio(balance, triples), 1)
    return unimodality * (1 - (filled.sum(axis=1) - 1) / (n_bins - 1))


def _central_moment(histograms: np.ndarray, scale: Scale, power: int) -> np.ndarray:
    shares = _shares(histograms)
    means = (shares * scale.centres).sum(axis=1, keepdims=True)
    return (shares * (scale.centres - means) ** power).sum(axis=1)


def _shares(histograms: np.ndarray) -> np.ndarray:
    return _ratio(histograms, histograms.sum(axis=1, keepdims=True))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)
