"""Intervals and paired tests, from samples or from moments that Spark has aggregated."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special


class Estimate(NamedTuple):
    """A mean, its Student interval and the two-sided p-value of "the mean is 0".

    With fewer than two values the interval and the p-value are NaN.
    """

    mean: float
    low: float
    high: float
    p_value: float
    n: int


def estimate_from_moments(n: int, mean: float, std: float, confidence: float = 0.95) -> Estimate:
    """The estimate for `n` values with this mean and sample standard deviation."""
    if n < 2:
        return Estimate(mean, math.nan, math.nan, math.nan, n)
    if std == 0:
        return Estimate(mean, mean, mean, 1.0 if mean == 0 else 0.0, n)
    error = std / math.sqrt(n)
    margin = float(special.stdtrit(n - 1, (1 + confidence) / 2)) * error
    p_value = 2 * float(special.stdtr(n - 1, -abs(mean) / error))
    return Estimate(mean, mean - margin, mean + margin, p_value, n)


def mean_interval(values: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The mean of `values` and its interval. NaN values are left out."""
    sample = np.asarray(values, dtype=np.float64)
    sample = sample[~np.isnan(sample)]
    mean = float(sample.mean()) if sample.size else math.nan
    std = float(sample.std(ddof=1)) if sample.size > 1 else math.nan
    return estimate_from_moments(sample.size, mean, std, confidence)


def paired_test(first: ArrayLike, second: ArrayLike, confidence: float = 0.95) -> Estimate:
    """Paired t-test of `first - second`. A pair with a NaN is left out."""
    if np.shape(first) != np.shape(second):
        raise ValueError(f"Cannot pair shapes {np.shape(first)} and {np.shape(second)}.")
    return mean_interval(np.subtract(first, second, dtype=np.float64), confidence)


def holm_adjust(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's correction for a family of tests. NaN stays NaN and does not count as a test."""
    raw = np.asarray(p_values, dtype=np.float64)
    n_tests = int((~np.isnan(raw)).sum())
    order = np.argsort(raw)[:n_tests]
    adjusted = np.full(raw.shape, np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(n_tests, 0, -1)).clip(max=1)
    return adjusted
