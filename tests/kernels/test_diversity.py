import numpy as np
import pytest

from polarspark.kernels.recommend.diversity import diversify, jaccard_distance
from polarspark.kernels.top_k import Lists

POOL = Lists(np.array([[10, 11, 12, 13, -1]]), np.float32([[1, 0.9, 0.5, 0, -np.inf]]))
GENRES = np.array([[[0, 1], [0, 1], [1, 2], [3, -1], [4, 5]]])


def test_jaccard_distance():
    assert jaccard_distance(GENRES[0], GENRES[0, 0]) == pytest.approx([0, 0, 2 / 3, 1, 1])
    assert jaccard_distance(np.array([-1, -1]), np.array([-1, -1])) == 0


@pytest.mark.parametrize(
    ("weight", "floor", "second"),
    [(0, None, 11), (0.5, None, 12), (1, None, 13), (0, 0.5, 12), (0, 1, 11)],
)
def test_the_second_pick_trades_relevance_for_distance(weight, floor, second):
    assert diversify(POOL, GENRES, 2, weight, floor).items.tolist() == [[10, second]]


def test_a_short_pool_is_used_up():
    assert diversify(POOL, GENRES, 5, 1, None).items.tolist() == [[10, 11, 12, 13, -1]]
