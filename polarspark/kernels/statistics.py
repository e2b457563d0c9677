"""Intervals and paired tests."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Estimate(NamedTuple):
    """A mean, its Student interval and the two-sided p-value of "the mean is 0".

    With fewer than two values the interval and the p-value are NaN.
    """

    mean: float
    low: float
    high: float
    p_value: float
    n: int

    def within(self, lowest: float, highest: float) -> "Estimate":
        """With the interval cut to the values that are possible at all."""
        low, high = np.clip([self.low, self.high], lowest, highest).tolist()
        return self._replace(low=low, high=high)


def mean_interval(values: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The mean of `values` and its interval. NaN values are left out."""
    from scipy import stats  # slow to import, and the tasks that import this module never need it

    sample = np.asarray(values, dtype=np.float64)
    sample = sample[~np.isnan(sample)]
    n, mean = sample.size, float(sample.mean()) if sample.size else math.nan
    if n < 2:
        return Estimate(mean, math.nan, math.nan, math.nan, n)
    if np.ptp(sample) <= 1e-12 * abs(mean):  # the test is undefined without spread
        return Estimate(mean, mean, mean, 1.0 if mean == 0 else 0.0, n)
    test = stats.ttest_1samp(sample, 0)
    low, high = test.confidence_interval(confidence)
    return Estimate(mean, float(low), float(high), float(test.pvalue), n)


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
