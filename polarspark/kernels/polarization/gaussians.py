"""Gaussian mixtures fitted by EM to a whole batch of histograms at once (feature set 2).

Ratings are placed on 0..1. Inside, arrays are (component, bin, item), so that every operation
runs along the long axis.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

MAX_COMPONENTS = 3
_BLOCK = 2048
_TINY = 1e-300


class Mixture(NamedTuple):
    """Parameters as (component, item), and the mean log-likelihood of each item's ratings."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    log_likelihood: np.ndarray

    def densities(self, points: np.ndarray) -> np.ndarray:
        """Each weighted component at `points`, as (component, point, item)."""
        return _densities(self.weights, self.means, self.variances, points)


def fit_mixture(
    histograms: np.ndarray, components: int, tolerance: float = 1e-4, max_steps: int = 100
) -> Mixture:
    """Fit each histogram until its own likelihood settles, whatever else is in the batch."""
    points = np.linspace(0, 1, histograms.shape[1])
    shares = (histograms / np.maximum(histograms.sum(axis=1, keepdims=True), _TINY)).T
    fitted = np.stack(_maximize(_quantile_slices(shares, components), points))
    likelihood = np.full(len(histograms), -np.inf)
    active = np.arange(len(histograms))
    for _ in range(max_steps):
        weights, means, variances = fitted[:, :, active]
        densities = _densities(weights, means, variances, points)
        total, observed = densities.sum(axis=0) + _TINY, shares[:, active]
        fitted[:, :, active] = _maximize(densities * (observed / total), points)
        latest = (observed * np.log(total)).sum(axis=0)
        moving = np.abs(latest - likelihood[active]) >= tolerance
        likelihood[active] = latest
        active = active[moving]
        if not len(active):
            break
    return Mixture(fitted[0], fitted[1], fitted[2], likelihood)


def gaussian_features(histograms: np.ndarray) -> np.ndarray:
    """Best number of Gaussians by BIC; then of two: distance, peak difference and chi-square."""
    blocks = np.split(histograms, range(_BLOCK, len(histograms), _BLOCK))
    return np.vstack([_block_features(block) for block in blocks])


def _block_features(histograms: np.ndarray) -> np.ndarray:
    n = np.maximum(histograms.sum(axis=1), 1)
    fits = {k: fit_mixture(histograms, k) for k in range(1, MAX_COMPONENTS + 1)}
    bic = [(3 * k - 1) * np.log(n) - 2 * n * fit.log_likelihood for k, fit in fits.items()]
    pair = fits[2]
    peaks = pair.weights / np.sqrt(2 * np.pi * pair.variances)
    curves = pair.densities(np.linspace(0, 1, histograms.shape[1]))
    first, second = curves / (curves.sum(axis=1, keepdims=True) + _TINY)
    chi_square = ((first - second) ** 2 / (first + second + _TINY)).sum(axis=0) / 2
    distance, peak_difference = np.abs(pair.means[0] - pair.means[1]), np.abs(peaks[0] - peaks[1])
    return np.column_stack([np.argmin(bic, axis=0) + 1, distance, peak_difference, chi_square])


def _quantile_slices(shares: np.ndarray, components: int) -> np.ndarray:
    """The start: each component takes an equal slice of the sorted ratings."""
    upto = np.cumsum(shares, axis=0)
    limits = np.linspace(0, 1, components + 1)[:, None, None]
    return np.maximum(np.minimum(upto, limits[1:]) - np.maximum(upto - shares, limits[:-1]), 0)


def _maximize(mass: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = mass.sum(axis=1) + _TINY
    means = points @ mass / weights
    rounding = points[1] ** 2 / 12  # A level stands for a bin's width, so no peak is a needle.
    return weights, means, points**2 @ mass / weights - means**2 + rounding


def _densities(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, points: np.ndarray
) -> np.ndarray:
    exponents = (points[:, None] - means[:, None]) ** 2 * (-0.5 / variances)[:, None]
    return np.exp(exponents) * (weights / np.sqrt(2 * np.pi * variances))[:, None]
