"""Allowed and blocked items, and other people's candidates, against plain Python."""

import numpy as np
import pytest
from scipy import sparse

from polarspark.kernels.recommend import candidates
from polarspark.kernels.recommend.centring import centred, uncentred
from polarspark.kernels.recommend.eligibility import Eligibility
from polarspark.kernels.users import values_at
from polarspark.scale import Scale


@pytest.mark.parametrize("given", range(16))
def test_an_item_must_be_on_a_list_that_applies_and_on_no_blocklist(given):
    rng = np.random.default_rng(given)
    allowed, blocked = rng.random((2, 9)) < 0.4
    own_allowed, own_blocked = rng.random((2, 6, 9)) < 0.3
    has_list = np.arange(6) < 4
    own_allowed[3:] = False  # user 3 has a list, of items that the model lacks
    parts = [
        {"allowed": allowed},
        {"blocked": blocked},
        {"own_allowed": sparse.csr_matrix(own_allowed), "has_own_allowed": has_list},
        {"own_blocked": sparse.csr_matrix(own_blocked)},
    ]
    rules = {
        key: v for bit, part in enumerate(parts) if given >> bit & 1 for key, v in part.items()
    }

    def may_get(user, item):
        lists = [allowed] * ("allowed" in rules)
        lists += [own_allowed[user]] * bool("own_allowed" in rules and has_list[user])
        bans = [blocked] * ("blocked" in rules) + [own_blocked[user]] * ("own_blocked" in rules)
        return (not lists or any(each[item] for each in lists)) and not any(b[item] for b in bans)

    expected = np.array([[may_get(user, item) for item in range(9)] for user in range(6)])
    scores = np.zeros((6, 9), np.float32)
    Eligibility(**rules).hide(scores)
    np.testing.assert_array_equal(scores == 0, expected)
    users, items, scores = np.array([4, 1, 3]), rng.integers(9, size=(3, 5)), np.zeros((3, 5))
    Eligibility(**rules).of(users).hide(scores, items)
    np.testing.assert_array_equal(scores == 0, expected[users[:, None], items])


@pytest.mark.parametrize("keep_rated", [False, True])
def test_candidates_come_best_first_and_once_each(monkeypatch, keep_rated):
    monkeypatch.setattr(candidates, "_CELLS_AT_A_TIME", 40)
    rng = np.random.default_rng(0)
    users, items = rng.zipf(1.5, 300) % 12, rng.integers(25, size=300)
    scores = 1e9 + rng.integers(6, size=300)  # all the same in float32
    rated = rng.random((13, 25)) < 0.2
    found = {}
    for block in candidates.candidate_blocks(
        users, items, scores, sparse.csr_matrix(rated), keep_rated=keep_rated
    ):
        for user, entries, ranks in zip(block.rows, block.entries, block.scores(), strict=True):
            assert (np.diff(ranks[entries >= 0]) < 0).all()
            found[user] = [(-scores[at], items[at]) for at in entries[ranks > -np.inf]]
    expected = {}
    for user, item in set(zip(users, items, strict=True)):
        if keep_rated or not rated[user, item]:
            best = scores[(users == user) & (items == item)].max()
            expected.setdefault(user, []).append((-best, item))
    assert found == {user: sorted(its) for user, its in expected.items()}


@pytest.mark.parametrize(("low", "high", "step"), [(1, 10, 1), (0.5, 5, 0.5), (-10, 10, 0.01)])
def test_a_rating_comes_back_exactly_from_its_centred_float32(low, high, step):
    ratings, scale = np.arange(low, high + step / 2, step).round(2), Scale(low, high)
    stored = centred(ratings, scale).astype(np.float32)
    np.testing.assert_array_equal(uncentred(stored, scale), ratings)


def test_a_stored_zero_is_a_value_and_an_empty_cell_is_none():
    matrix = sparse.csr_matrix(([0.0, 2.0], ([0, 1], [1, 0])), (2, 2))
    np.testing.assert_array_equal(
        values_at(matrix, sparse.csr_matrix(np.ones((2, 2)))), [np.nan, 0, 2, np.nan]
    )
