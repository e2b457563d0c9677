import numpy as np
import pytest

from polarspark.kernels.recommend.softening import Softener

FORMULAS = ["paper", "shrink"]


def random_case(seed, n=500):
    rng = np.random.default_rng(seed)
    return rng.uniform(1, 10, n), *rng.random((3, n))


def test_paper_formula_worked_by_hand():
    softened = Softener(1, 10, mean=6).soften(np.array([8, 2, 5.5]), 0.5, 0.9, 0.4)
    assert softened == pytest.approx([8 - 0.5 * 6.4 * 0.9**8.5, 2 + 0.5 * 5.6 * 0.9**2.5, 5.5])


def test_paper_formula_is_clipped_to_the_scale():
    assert Softener(1, 10, mean=9).soften(np.array([6.0, 5.0]), 1, 1, 0.5).tolist() == [1, 10]


def test_shrink_keeps_order_and_side():
    softened = Softener(1, 5, 3, "shrink").soften(np.arange(1.0, 6), 0.5, 0.8, 0.0)
    assert softened == pytest.approx([1.8, 2.4, 3, 3.6, 4.2])


@pytest.mark.parametrize("formula", FORMULAS)
def test_discovery_zero_changes_no_bit(formula):
    ratings = np.append(np.random.default_rng(0).uniform(-10, 7, 99), -0.0)
    softener = Softener(-10, 7, 0.3, formula)
    assert softener.soften(ratings, 0, 0.9, 0.5).tobytes() == ratings.tobytes()
    assert softener.paris_target(ratings, 0, 0.9, 0.5).tobytes() == ratings.tobytes()


@pytest.mark.parametrize("formula", FORMULAS)
def test_shifting_and_stretching_the_scale_moves_the_result_alike(formula):
    ratings, *rest = random_case(1)
    plain = Softener(1, 10, 6, formula).soften(ratings, *rest)
    moved = Softener(-17, 10, -2, formula).soften(3 * ratings - 20, *rest)
    np.testing.assert_allclose(moved, 3 * plain - 20, atol=1e-9)


@pytest.mark.parametrize("formula", FORMULAS)
def test_threshold_decides_the_direction(formula):
    ratings = np.array([6.0, 7, 8])
    softened = Softener(1, 10, 6, formula, threshold=7).soften(ratings, 0.3, 0.9, 0.5)
    assert np.sign(softened - ratings).tolist() == [1, 0, -1]


def test_paris_target_mixes_rating_and_softened_rating():
    ratings, discovery, *item = random_case(2)
    softener = Softener(1, 10, 6)
    expected = (1 - discovery) * ratings + discovery * softener.soften(ratings, discovery, *item)
    np.testing.assert_allclose(softener.paris_target(ratings, discovery, *item), expected)
