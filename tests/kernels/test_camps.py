import numpy as np
import pytest

from polarspark.kernels.divides.camps import find_divide
from polarspark.kernels.divides.divide import over_blocks
from polarspark.kernels.divides.outside import by_camps
from tests.planted import as_users, random_ratings


def two_camps(seed):
    rng = np.random.default_rng(seed)
    side, lean = np.where(np.arange(300) < 120, 1, -1), rng.choice([-0.6, 0, 0.6], 50)
    ratings = (side[:, None] * lean + rng.normal(0, 0.25, (300, 50))).clip(-1, 1)
    return side, lean, np.where(rng.random(ratings.shape) < 0.4, ratings, np.nan)


@pytest.mark.parametrize("seed", range(3))
def test_planted_camps_are_found_and_measured(seed):
    side, lean, ratings = two_camps(seed)
    users = as_users(ratings)
    divide = find_divide(over_blocks([users]), seed)
    assert divide.is_stable()
    assert divide.sizes == (180, 120)
    np.testing.assert_array_equal(divide.axis.sides(users), side)
    camps = [ratings[side == each] for each in (-1, 1)]
    means, counts = (
        np.nanmean(camps[1], 0) - np.nanmean(camps[0], 0),
        [(c == c).sum(0) for c in camps],
    )
    squares = [
        (np.nanvar(c, 0) * n + 0.5) / (n + 2) / n for c, n in zip(camps, counts, strict=True)
    ]
    np.testing.assert_allclose(divide.lean, means, atol=1e-6)
    np.testing.assert_allclose(divide.error, np.sqrt(sum(squares)), atol=1e-6)
    np.testing.assert_array_equal(by_camps(divide).mask(users), side[:, None] * lean < 0)


def test_the_inflation_of_a_lean_is_what_placing_users_without_the_item_takes_from_it():
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(400, 1)) * rng.normal(0, 0.3, 12) + rng.normal(0, 0.4, (400, 12))
    ratings = np.where(rng.random(ratings.shape) < 0.5, ratings.clip(-1, 1), np.nan)
    divide = find_divide(over_blocks([as_users(ratings)]))
    for item, lean in enumerate(divide.lean):
        others = ratings.copy()
        others[:, item] = np.nan
        sides = divide.axis.sides(as_users(others))
        held_out = np.nanmean(ratings[sides == 1, item]) - np.nanmean(ratings[sides == -1, item])
        shrinks_by = max(np.sign(lean) * (lean - held_out), 0)
        assert divide.inflation[item] == pytest.approx(shrinks_by, abs=1e-5)
    assert divide.inflation.max() > 0.1
    strongest = divide.inflation.argmax()
    margin = (abs(divide.lean) - divide.error - divide.inflation / 2)[strongest] / 2
    assert divide.item_sides(margin)[strongest] == 0


def test_blocks_change_nothing():
    users = as_users(two_camps(0)[2])
    whole, split = (find_divide(over_blocks(b)) for b in ([users], [users[200:], users[:200]]))
    np.testing.assert_allclose(whole.axis.positions(users), split.axis.positions(users), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("users", "items", "density"),
    [(300, 50, 0.4), (200, 3, 1), (40, 6, 1), (8, 9, 1), (1, 9, 1), (900, 30, 0.1)],
)
def test_noise_has_no_camps(seed, users, items, density):
    divide = find_divide(over_blocks([as_users(random_ratings(seed, users, items, density))]))
    assert not divide.is_stable()


def test_unanimity_has_no_camps():
    assert not find_divide(over_blocks([as_users(np.ones((20, 10)))])).is_stable()


def test_everyone_places_the_items_that_a_sample_lacks():
    side, lean, ratings = two_camps(0)
    sample = ratings[::2].copy()
    sample[:, 35:] = np.nan
    axis = find_divide(over_blocks([as_users(sample)])).axis
    axis = axis.refitted(as_users(sample), over_blocks([as_users(ratings)]))
    assert np.corrcoef(axis.loadings[35:], lean[35:])[0, 1] > 0.95
    np.testing.assert_array_equal(axis.sides(as_users(ratings)), side)
