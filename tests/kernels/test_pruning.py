import numpy as np
import pytest

from polarspark.kernels.recommend import pruning
from polarspark.kernels.recommend.als import Loss
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Factors
from polarspark.kernels.top_k import top_k
from tests.planted import as_users, random_ratings


@pytest.mark.parametrize("objective", ["ranking", "rating"])
@pytest.mark.parametrize("seed", range(5))
def test_pruned_lists_are_those_of_the_whole_catalogue(objective, seed, monkeypatch):
    monkeypatch.setattr(pruning, "FIRST_ITEMS", 32)
    rng = np.random.default_rng(seed)
    items = rng.normal(size=(600, 6)) * rng.uniform(0.1, 2, 6) / np.arange(5, 605)[:, None]
    items[rng.integers(100, 300)] *= 30  # a rare item that some users must get
    scorer = Factors(items.astype(np.float32), Loss(objective, 0.01, 4.0))
    ranker = Ranker(scorer, rng.random(610).astype(np.float32))  # ten items came after the fit
    # From users without ratings to those who have seen nearly all of the first items.
    users = as_users(random_ratings(seed, 80, 610, np.linspace(0, 1, 80)[:, None] ** 4))
    [whole] = ranker.score(users)
    expected, widths = top_k(whole.unseen(), 5), []
    for block in pruning.Pruner.of(ranker, 5).score(users):
        np.testing.assert_array_equal(top_k(block.unseen(), 5).items, expected.items[block.rows])
        widths += [block.scores.shape[1]] * len(block.rows)
    assert len(widths) == 80
    assert min(widths) < 600 < max(widths)
