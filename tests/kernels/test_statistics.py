import math

import numpy as np
import pytest
from scipy import stats

from polarspark.kernels.statistics import holm_adjust, mean_interval, paired_test


@pytest.mark.parametrize("n", [2, 7, 500])
def test_paired_test_equals_scipy(n):
    first, second = np.random.default_rng(n).normal(size=(2, n))
    expected = stats.ttest_rel(first, second)
    result = paired_test(first, second, confidence=0.9)
    assert result.p_value == pytest.approx(expected.pvalue)
    assert (result.low, result.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))


def test_samples_without_spread_or_size_have_defined_results():
    assert paired_test([1, 2], [1, 2]) == (0, 0, 0, 1, 2)
    assert paired_test([True, True], [False, False]) == (1, 1, 1, 0, 2)
    single = mean_interval([3, np.nan])
    assert (single.mean, single.n) == (3, 1)
    assert math.isnan(single.low)
    assert mean_interval([]).n == 0


def test_unequal_samples_cannot_be_paired():
    with pytest.raises(ValueError, match="pair"):
        paired_test([1, 2], [1])


def test_holm_worked_example():
    adjusted = holm_adjust([0.01, 0.04, np.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
