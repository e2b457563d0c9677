"""An interval for a histogram's score, by the Bayesian bootstrap."""

from __future__ import annotations

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

COVERAGE = 0.9
_MANY_RATINGS = 1000
_ROWS_PER_BLOCK = 16_384


def score_interval(
    histograms: np.ndarray, score: Callable[[np.ndarray], np.ndarray], resamples: int, seed: int
) -> np.ndarray:
    """Low and high, per item, of the score that it may settle at once it has many ratings.

    All items share the same random numbers, so an interval depends on its histogram alone.
    """
    distinct, index = np.unique(histograms, axis=0, return_inverse=True)
    normals = _stratified_normals(resamples, histograms.shape[1], seed)
    step = max(1, _ROWS_PER_BLOCK // len(normals))
    tails = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    bounds = np.empty((len(distinct), 2))
    for start in range(0, len(distinct), step):
        scores = score(_resample(distinct[start : start + step], normals))
        per_item = scores.reshape(-1, len(normals))
        bounds[start : start + step] = np.quantile(per_item, tails, axis=1, method="hazen").T
    return bounds[index.ravel()]


def _stratified_normals(resamples: int, n_bins: int, seed: int) -> np.ndarray:
    """A Latin hypercube, which needs few draws, and its mirror image, which makes it symmetric."""
    half = (resamples + 1) // 2
    quantiles = [NormalDist().inv_cdf((rank + 0.5) / half) for rank in range(half)]
    draws = np.random.default_rng(seed).permuted(np.tile(quantiles, (n_bins, 1)), axis=1).T
    return np.vstack([draws, draws[:, ::-1]])


def _resample(histograms: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Dirichlet draws around each histogram, from Wilson and Hilferty's normal-to-gamma map."""
    alpha = histograms[:, None] + min(0.5, 2.5 / histograms.shape[1])
    root = np.maximum(1 - 1 / (9 * alpha) + normals / (3 * np.sqrt(alpha)), 1e-3)
    gammas = alpha * root * root * root
    n = np.maximum(histograms.sum(axis=1), _MANY_RATINGS)[:, None, None]
    return (gammas * (n / gammas.sum(axis=2, keepdims=True))).reshape(-1, histograms.shape[1])
