import numpy as np
import pytest

from polarspark.kernels.top_k import top_k


@pytest.mark.parametrize("seed", range(60))
def test_equals_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    width, k = rng.choice([1, 7, 160, 1001, 5000]), rng.choice([1, 3, 10, 200])
    scores = rng.normal(size=(9, width)).round(rng.choice([0, 1, 6])).astype(np.float32)
    scores[rng.random(scores.shape) < rng.choice([0, 0.5, 0.998])] = -np.inf
    scores[0] = 0
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(scores, order, axis=1)
    items, values = top_k(scores, k)
    np.testing.assert_array_equal(values, best)
    np.testing.assert_array_equal(items, np.where(best > -np.inf, order, -1))
