import numpy as np
import pytest

from polarspark.kernels.divides.outside import LabelSides
from polarspark.kernels.recommend import pruning
from polarspark.kernels.recommend.als import Loss
from polarspark.kernels.recommend.bridge import dial_users
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Factors
from polarspark.kernels.top_k import top_k
from tests.planted import as_users, random_ratings


def the_best(block):
    lists = top_k(block.unseen(), 5)
    return lists.items, lists.scores[:, -1]


def dialled(block):
    """Few items are outside, so that some users have none among the first."""
    sides = np.random.default_rng(0).choice([-1, 0, 1], 610, p=[0.1, 0.85, 0.05])
    lists = dial_users(block.unseen(), block.users, LabelSides(sides, False), 5, 0.3, seed=0)
    return lists.items, lists.to_beat


@pytest.mark.parametrize("select", [the_best, dialled])
@pytest.mark.parametrize("objective", ["ranking", "rating"])
@pytest.mark.parametrize("seed", range(5))
def test_pruned_lists_are_those_of_the_whole_catalogue(select, objective, seed, monkeypatch):
    monkeypatch.setattr(pruning, "FIRST_ITEMS", 32)
    rng = np.random.default_rng(seed)
    items = rng.normal(size=(600, 6)) * rng.uniform(0.1, 2, 6) / np.arange(5, 605)[:, None]
    items[rng.integers(100, 300)] *= 30  # a rare item that some users must get
    scorer = Factors(items.astype(np.float32), Loss(objective, 0.01, 4.0))
    ranker = Ranker(scorer, rng.random(610).astype(np.float32))  # ten items came after the fit
    # From users without ratings to those who have seen nearly all of the first items.
    users = as_users(random_ratings(seed, 80, 610, np.linspace(0, 1, 80)[:, None] ** 4))
    [whole] = ranker.score(users)
    expected, widths = select(whole)[0], []
    for block in pruning.Pruner.of(ranker, 5).score(users, lambda first: select(first)[1]):
        np.testing.assert_array_equal(select(block)[0], expected[block.rows])
        widths += [block.scores.shape[1]] * len(block.rows)
    assert len(widths) == 80
    assert min(widths) < 600 < max(widths)
