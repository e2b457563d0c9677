import numpy as np
import pytest

from polarspark.kernels.divides.clicks import find_click_divide
from polarspark.kernels.divides.correspondence import leading_axes, shuffled
from polarspark.kernels.divides.divide import over_blocks
from polarspark.kernels.divides.leans import click_lean
from polarspark.kernels.users import Users
from tests.planted import as_users


def clicks(log_odds, seed):
    """Users and items differ in how active they are, besides what `log_odds` plants."""
    rng = np.random.default_rng(seed)
    rows, columns = log_odds.shape
    log_odds = log_odds + rng.normal(0, 0.5, (rows, 1)) + rng.normal(-2, 0.7, columns)
    return np.where(rng.logistic(size=log_odds.shape) < log_odds, 1.0, np.nan)


def two_camps(seed):
    side, lean = np.where(np.arange(600) % 5 < 2, 1, -1), np.arange(150) % 3 - 1
    return side, lean, clicks(1.2 * side[:, None] * lean, seed)


def test_the_axes_are_those_of_a_dense_decomposition():
    met = np.nan_to_num(two_camps(0)[2])
    users, items = met.sum(axis=1), met.sum(axis=0)
    expected = np.outer(users, items) / met.sum()
    scale = np.sqrt(np.outer(users + users.mean(), items + items.mean()))
    left, values, right = np.linalg.svd((met - expected) / scale)
    matrix = as_users(np.where(met > 0, 1, np.nan)).ratings
    axes = leading_axes(matrix, 1, seed=0)
    assert axes.strengths[0] == pytest.approx(values[0] ** 2, rel=1e-4)
    assert axes.inertia == pytest.approx((values**2).sum(), rel=1e-4)
    rebuilt = values[0] * np.outer(left[:, 0], right[0]) * scale
    places = matrix @ axes.traits / users[:, None]
    np.testing.assert_allclose(places @ axes.lifts.T, rebuilt / expected, atol=0.01)


def test_shuffling_keeps_the_degrees_and_little_else():
    met = as_users(two_camps(0)[2]).ratings
    mixed = shuffled(met, seed=0)
    for axis in (0, 1):
        np.testing.assert_array_equal(mixed.sum(axis), met.sum(axis))
    assert mixed.multiply(met).nnz < 0.35 * met.nnz


@pytest.mark.parametrize("seed", range(3))
def test_planted_camps_are_found_and_their_shuffle_has_none(seed):
    side, lean, matrix = two_camps(seed)
    users = as_users(matrix)
    divide = find_click_divide(users, seed)
    assert divide.is_stable()
    assert (divide.axis.sides(users) == side).mean() > 0.97
    assert np.corrcoef(divide.lean, lean)[0, 1] > 0.95
    assert not find_click_divide(Users(shuffled(users.ratings, 9), users.keys), seed).is_stable()


def test_camps_are_told_from_a_continuum_that_is_as_strong():
    rng = np.random.default_rng(0)
    side = rng.choice([-1, 1], 800)
    both = np.column_stack([side, rng.normal(size=800)]) @ rng.choice([-1, 1], (2, 300))
    users = as_users(clicks(0.8 * both, 0))
    divide = find_click_divide(users)
    assert divide.is_stable()
    assert abs(np.mean(divide.axis.sides(users) * side)) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_several_axes_of_taste_are_no_camps(seed):
    rng = np.random.default_rng(seed)
    tastes = rng.normal(size=(800, 4)) @ rng.normal(0, 0.5, (4, 200))
    assert "taste" in find_click_divide(as_users(clicks(tastes, seed))).doubt(0.8, 0.2)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 2), (40, 12), (500, 60)])
def test_noise_and_unanimity_have_no_camps(shape):
    for matrix in (clicks(np.ones(shape), 0), np.ones(shape)):
        assert not find_click_divide(as_users(matrix)).is_stable()


def test_how_often_someone_clicked_changes_nothing():
    matrix = two_camps(0)[2]
    weighted = matrix * np.random.default_rng(0).uniform(0.1, 9, matrix.shape)
    plain, counted = (find_click_divide(as_users(each)) for each in (matrix, weighted))
    np.testing.assert_allclose(counted.lean, plain.lean)


def test_everyone_places_the_items_that_a_sample_lacks():
    _, lean, matrix = two_camps(0)
    sample = matrix[:300].copy()
    sample[:, 120:] = np.nan
    axis = find_click_divide(as_users(sample)).axis
    axis = axis.refitted(as_users(sample), over_blocks([as_users(matrix)]))
    assert abs(np.corrcoef(axis.loadings[120:], lean[120:])[0, 1]) > 0.9


def test_the_error_of_a_lean_is_its_spread_over_repeats():
    sizes = np.array([400, 300])
    counts = np.random.default_rng(0).binomial(sizes[:, None], [[0.1], [0.3]], (2, 4000))
    lean, error = click_lean(counts, sizes)
    assert lean.mean() == pytest.approx(0.5, abs=0.01)
    assert error.mean() == pytest.approx(lean.std(), rel=0.05)
    assert np.isnan(click_lean(np.zeros((2, 1)), sizes)).all()
