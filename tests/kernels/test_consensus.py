from itertools import combinations

import numpy as np
import pytest

from polarspark.kernels.recommend.consensus import group_scores

FILMS = (np.array([[5, 3], [1, 3], [1, 1]]) - 1) / 4  # the lectures' two films, by member


@pytest.mark.parametrize("relevance", ["average", "least-misery"])
@pytest.mark.parametrize("disagreement", ["pairwise", "variance"])
def test_only_disagreement_tells_the_two_films_apart(relevance, disagreement):
    first, second = group_scores(FILMS, relevance, "none", 0.8)
    assert first == pytest.approx(second)
    first, second = group_scores(FILMS, relevance, disagreement, 0.8)
    assert second - first == pytest.approx(0.2 * {"pairwise": 0.5, "variance": 0.75}[disagreement])


@pytest.mark.parametrize("size", [2, 5, 12, 13, 30])
def test_pairwise_disagreement_is_the_mean_gap_over_its_maximum(size):
    members = np.random.default_rng(size).random((size, 8))
    members[:, 0] = np.arange(size) % 2
    gaps = np.mean([abs(a - b) for a, b in combinations(members, 2)], axis=0)
    assert group_scores(members, "average", "pairwise", 0) == pytest.approx(1 - gaps / gaps[0])
