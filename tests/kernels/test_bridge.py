import numpy as np
import pytest

from polarspark.kernels.recommend.bridge import bridge_lists, bridge_quota


def candidates(counts, width, first_item):
    present = np.arange(width) < np.asarray(counts)[:, None]
    items = np.where(present, first_item + np.arange(width), -1).astype(np.int32)
    return items, np.where(present, -items, -np.inf).astype(np.float32)


def test_three_in_ten_are_spread_through_the_ranks():
    lists = bridge_lists(*candidates([10], 10, 100), *candidates([10], 10, 0), 10, 0.3, [0.5])
    assert lists.items.tolist() == [[0, 100, 1, 2, 3, 101, 4, 5, 102, 6]]
    assert (lists.items.dtype, lists.scores.dtype) == (np.int32, np.float32)


@pytest.mark.parametrize("discovery", [0, 0.1, 0.33, 0.7, 1])
def test_quota_is_unbiased(discovery):
    draws = (np.arange(1000) + 0.5) / 1000
    assert bridge_quota(5, discovery, draws).mean() / 5 == pytest.approx(discovery)


@pytest.mark.parametrize(("k", "width"), [(1, 1), (5, 5), (10, 4), (3, 8), (2, 0)])
def test_lists_against_a_count_by_hand(k, width):
    rng = np.random.default_rng(k)
    n_opposite, n_other = rng.integers(0, width + 1, (2, 300))
    discovery, draw = rng.random((2, 300))
    lists = bridge_lists(
        *candidates(n_opposite, width, 100), *candidates(n_other, width, 0), k, discovery, draw
    )
    for user, row in enumerate(lists.items):
        quota = int(k * discovery[user] + draw[user])
        owed = min(quota, n_opposite[user])
        others = min(k - owed, n_other[user])
        opposites = min(k - others, n_opposite[user])
        assert row[lists.opposite[user]].tolist() == list(range(100, 100 + opposites))
        assert row[(row >= 0) & ~lists.opposite[user]].tolist() == list(range(others))
        assert (row[others + opposites :] == -1).all()
        assert (lists.quota[user], lists.shortfall[user]) == (quota, quota - owed)
    np.testing.assert_array_equal(lists.scores, np.where(lists.items < 0, -np.inf, -lists.items))
