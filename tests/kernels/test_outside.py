import numpy as np
import pytest

from polarspark.kernels.divides import outside
from polarspark.kernels.divides.camps import find_divide
from polarspark.kernels.divides.clicks import find_click_divide
from polarspark.kernels.divides.divide import over_blocks
from polarspark.kernels.recommend.bridge import dial_lists, dial_users, random_outside
from tests.planted import X, as_users

GROUP, TOPIC = np.arange(400) % 2, np.arange(60) % 2
IS_OWN = GROUP[:, None] == TOPIC
RNG = np.random.default_rng(0)
CLICKS = as_users(np.where(RNG.random(IS_OWN.shape) < np.where(IS_OWN, 0.6, 0.03), 1, X))
RATINGS = as_users(np.where(RNG.random(IS_OWN.shape) < 0.6, np.where(IS_OWN, 1, -1), X))
DEFINITIONS = {
    "camps": lambda: (RATINGS, outside.by_camps(find_divide(over_blocks([RATINGS])))),
    "click camps": lambda: (CLICKS, outside.by_camps(find_click_divide(CLICKS))),
    "taste": lambda: (CLICKS, outside.by_taste(CLICKS)),
    "taste in ratings": lambda: (RATINGS, outside.by_taste(RATINGS)),
    "genres": lambda: (CLICKS, outside.by_genres(CLICKS, TOPIC[:, None])),
    "labels": lambda: (RATINGS, outside.LabelSides(2 * TOPIC - 1, are_clicks=False)),
    "click labels": lambda: (CLICKS, outside.LabelSides(2 * TOPIC - 1, are_clicks=True)),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_each_definition_finds_the_other_groups_items_and_survives_storage(name, tmp_path):
    users, definition = DEFINITIONS[name]()
    mask = definition.mask(users)
    assert mask[~IS_OWN].mean() > 0.9
    assert mask[IS_OWN].mean() < 0.15

    np.savez(tmp_path / "stored.npz", **outside.as_arrays(definition))
    stored = outside.from_arrays(dict(np.load(tmp_path / "stored.npz", allow_pickle=False)))
    np.testing.assert_array_equal(stored.mask(users), mask)

    candidates = np.random.default_rng(0).integers(-1, 60, (400, 9))
    expected = np.take_along_axis(mask, candidates, axis=1) & (candidates >= 0)
    np.testing.assert_array_equal(stored.mask(users, items=candidates), expected)

    dense = np.where(users.ratings.toarray() != 0, users.ratings.toarray(), X)
    reversed_with_new = as_users(np.column_stack([dense[:, ::-1], np.full(400, X)]))
    moved = stored.for_items(np.arange(59, -2, -1)).mask(reversed_with_new)
    np.testing.assert_array_equal(moved, np.column_stack([mask[:, ::-1], np.zeros(400, bool)]))


def test_a_users_label_wins_over_their_ratings():
    users = as_users(np.array([[1, -1, 0]] * 3 + [[X, X, 1]]))
    mask = outside.LabelSides(np.array([-1, 1, 0]), False).mask(users, np.array([1, -1, 0, 0]))
    assert mask.astype(int).tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 0]]


def test_the_lift_of_genres_is_the_users_share_over_the_mean_users():
    genres = np.array([[0, -1], [0, -1], [1, -1], [0, 1], [-1, -1]])
    users = as_users(np.array([[1, 1, X, X, X], [X, X, 1, X, X], [1, X, 1, X, X]]))
    # Both genres have a mean share of 1/2, so the lifts are (2, 0), (0, 2) and (1, 1).
    mask = outside.by_genres(users, genres).mask(users)
    assert mask.astype(int).tolist() == [[0, 0, 1, 0, 0], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0]]


@pytest.mark.parametrize("share_outside", [0.0005, 0.3, 0.9995])
def test_searching_the_head_first_changes_no_list(share_outside):
    rng, users = np.random.default_rng(0), as_users(np.full((200, 5000), X))
    scores = (rng.exponential(size=(200, 5000)) / np.arange(50, 5050) ** 0.2).round(2).astype("f")
    scores[rng.random(scores.shape) < 0.1] = -np.inf
    sides = np.where(rng.random(5000) < share_outside, 1, 0)
    labels, dials = rng.choice([-1, -1, 1], 200), rng.random(200)
    found = dial_users(scores, users, outside.LabelSides(sides, False), 5, dials, 0, labels)
    expected = dial_lists(scores, labels[:, None] * sides < 0, 5, dials, users.draw(0))
    for own, whole in zip(found, expected, strict=True):
        np.testing.assert_array_equal(own, whole)


def test_the_dial_takes_the_best_of_each_kind_and_its_baseline_any_outside_item():
    scores = np.random.default_rng(0).random(IS_OWN.shape, np.float32)
    scores[:, :6] = -np.inf
    lists = dial_lists(scores, ~IS_OWN, 10, 0.3, CLICKS.draw(0))
    for row, order in enumerate(np.argsort(-scores)):
        for is_opposite, count in ((True, 3), (False, 7)):
            best = order[IS_OWN[row, order] != is_opposite][:count]
            np.testing.assert_array_equal(
                lists.items[row, lists.opposite[row] == is_opposite], best
            )
    random = random_outside(scores, ~IS_OWN, 10, CLICKS.keys, 0)
    assert not np.take_along_axis(IS_OWN, random.items, 1).any()
    assert random.scores.mean() == pytest.approx(0.5, abs=0.03)
