import numpy as np
import pytest

from polarspark.errors import InputError
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.scale import Scale

STARS = dict.fromkeys(range(1, 6), 1000)


def infer(counts, bounds=None):
    counts = counts if isinstance(counts, dict) else dict.fromkeys(counts, 10)
    return infer_scale(list(counts), list(counts.values()), bounds)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 4, 5], Scale(1, 5, 5)),
        ([1, 5], Scale(1, 5, 5)),
        ({5: 3000}, Scale(1, 5, 5)),
        ([3, 3.5, 4], Scale(0.5, 5, 10)),
        ([0, 1], Scale(0, 1, 2)),
        ([-1, 0, 1], Scale(-1, 1, 3)),
        ({1: 90, 2: 80}, Scale(1, 2, 2)),
        ([1, 2, 9], Scale(1, 10, 10)),
        (range(101), Scale(0, 100, 101)),
        ([0, 25, 50, 75, 100], Scale(0, 100, 5)),
        (np.linspace(-9.95, 9.9, 1986), Scale(-10, 10, None)),
        ([200, 300, 400, 500, 600], Scale(200, 600, 5)),
        ({0: 12} | dict.fromkeys(range(1, 11), 10_000), Scale(0, 10, 11)),
        ({1: 2, 3: 500, 4: 500, 5: 500}, Scale(1, 5, 5)),
        (STARS | {11 / 3: 2}, Scale(1, 5, 5)),
    ],
)
def test_infers_the_smallest_common_scale(values, expected):
    assert infer(values) == expected


@pytest.mark.parametrize("stray", [{99: 1}, {-1: 3}, {99: 900}, {-1: 900}, {44: 2, 45: 1}])
def test_stray_values_are_named(stray):
    with pytest.raises(InputError, match=rf"\({next(iter(stray))}.*scale=.1:5.*missing="):
        infer(STARS | stray)
    assert infer(STARS | stray, (1, 5)) == Scale(1, 5, 5)


def test_mostly_zero_asks_what_zero_means():
    counts = {0: 700} | dict.fromkeys(range(1, 11), 30)
    with pytest.raises(InputError, match=r"70%.*missing=0.*scale=.0:10"):
        infer(counts)
    assert infer(counts, (0, 10)) == Scale(0, 10, 11)


def infer_from(ratings):
    return infer_scale(*np.unique(ratings, return_counts=True))


def question(counts):
    with pytest.raises(InputError) as raised:
        infer(counts) if isinstance(counts, dict) else infer_from(counts)
    return raised.value.with_flags()


def u_shaped(top, n=2000, seed=0):
    return np.random.default_rng(seed).beta(0.4, 0.4, n) * top


@pytest.mark.parametrize(("top", "stray"), [(10, 10.01), (10, -0.01), (100, 100.3), (1, 1 + 1e-7)])
def test_a_hair_past_an_end_is_no_other_scale(top, stray):
    scale = infer_from([*u_shaped(top).round(2), stray])
    assert (scale.low, scale.high) == (0, top)


@pytest.mark.parametrize(
    ("low", "top", "stray"),
    [
        (0, 10, 11),
        (0, 10, 10.5),
        (0, 10, -0.5),
        (1, 5, 6),
        (1, 5, 5.5),
        (0, 100, 105),
        (0, 100, -1),
    ],
)
def test_one_value_just_past_an_end_is_named(low, top, stray):
    ratings = [*(low + u_shaped(top - low)).round(), stray]
    assert f"--scale {low}:{top} to reject them, --missing {stray} " in question(ratings)


def test_one_half_star_makes_no_scale_of_halves():
    assert infer(STARS | {3.5: 1}) == Scale(1, 5, 5)


@pytest.mark.parametrize("top", [7, 12, 13, 20, 30, 50])
def test_scales_that_are_not_common_keep_their_ends(top):
    assert infer_from(u_shaped(top).round()) == Scale(0, top, top + 1)


@pytest.mark.parametrize(("mean", "top"), [(11, 20), (27, 50)])
def test_marks_that_stop_short_get_the_next_round_top(mean, top):
    marks = np.random.default_rng(0).normal(mean, top / 7, 500).round().clip(2, top - 1)
    assert infer_from(marks) == Scale(0, top, top + 1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.geometric(0.3, 500),
        lambda rng: rng.geometric(0.15, 3000).clip(1, 20),
        lambda rng: rng.zipf(2, 3000),
        lambda rng: rng.lognormal(1.5, 2, 3000).round(1),
        lambda rng: rng.integers(1, 478, 3000),
        lambda rng: rng.lognormal(5, 2, 3000).round() * (rng.random(3000) < 0.4),
    ],
)
def test_counts_are_not_taken_for_ratings(draw, seed):
    assert "pass --counts" in question(draw(np.random.default_rng(seed)))


@pytest.mark.parametrize(
    ("counts", "cure"),
    [
        ({1: 1100, 6: 550, 7: 1, 9: 100}, '--values "1=1,6=0"'),
        ({0: 40, 1: 1100, 2: 5, 5: 5, 6: 550, 9: 200}, '--values "1=1,6=0"'),
        (STARS | {8: 300, 9: 20}, "--missing 8,9."),
        (STARS | {-8: 300, -9: 200}, "--missing -9 -8 "),
        (dict.fromkeys(range(11), 100) | {77: 30, 88: 90, 99: 20}, "--missing 77 88 99 "),
        (dict.fromkeys(range(0, 101, 5), 100) | {-9: 90, 998: 40}, "--missing -9 998 "),
    ],
)
def test_codes_are_not_taken_for_ratings(counts, cure):
    assert cure in question(counts)


@pytest.mark.parametrize(
    "counts",
    [
        {0: 1300, 1: 14, 2: 16, 3: 150, 4: 420, 5: 490},
        {0: 600, 1: 14, 2: 60, 3: 250, 4: 420, 5: 390},
        {0: 5000} | dict.fromkeys(range(20, 101), 10),
        {0: 5000} | dict.fromkeys([-2, -1, 1, 2], 200),
    ],
)
def test_zeros_that_dominate_any_scale_need_a_decision(counts):
    assert "pass --missing 0." in question(counts)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({0: 900, 1: 100}, Scale(0, 1, 2)),
        ({1: 300, 2: 90, 9: 70, 10: 400}, Scale(1, 10, 10)),
        ({1: 300, 8: 90, 9: 70, 10: 400}, Scale(1, 10, 10)),
        ({1: 900, 2: 50, 3: 20, 4: 10, 5: 20}, Scale(1, 5, 5)),
        ({0: 400, 1: 100, 2: 30, 3: 30, 4: 100, 5: 350}, Scale(0, 5, 6)),
        ({-1: 1, 0: 40, 1: 160}, Scale(-1, 1, 3)),
        ({1: 2000} | dict.fromkeys(range(2, 10), 60) | {10: 200}, Scale(1, 10, 10)),
        ({0: 3, 15: 1, 30: 2}, Scale(0, 100, 21)),
    ],
)
def test_lopsided_or_few_ratings_raise_no_question(counts, expected):
    assert infer(counts) == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ends", [(0, 1), (-1, 1), (1, 5), (1, 7), (0, 10), (-10, 10), (0, 100)])
def test_softened_ratings_keep_their_scale(ends, seed):
    rng, (low, high) = np.random.default_rng(seed), ends
    ratings = (low + u_shaped(high - low, seed=seed)).round()
    pull = rng.random(len(ratings)) * (rng.random(len(ratings)) < 0.5)
    scale = infer_from(ratings + pull * ((low + high) / 2 - ratings))
    assert (scale.low, scale.high) == ends
