import numpy as np
import pytest

from polarspark.errors import InputError
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.scale import Scale, parse_bounds

STARS = dict.fromkeys(range(1, 6), 1000)


def infer(counts, bounds=None):
    counts = counts if isinstance(counts, dict) else dict.fromkeys(counts, 10)
    return infer_scale(list(counts), list(counts.values()), bounds)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 4, 5], Scale(1, 5, 5)),
        ([1, 5], Scale(1, 5, 5)),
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


def test_edges_go_inwards_and_the_midpoint_is_split():
    histogram = Scale(0, 100, 101).histogram([0, 10, 50, 90, 100, np.nan])
    assert histogram.tolist() == [1, 1, 0, 0, 0.5, 0.5, 0, 0, 1, 1]
    assert Scale(1, 5, 5).histogram([1.5, 3, 4.5, 4.7]).tolist() == [0, 1, 1, 1, 1]
    assert Scale(0, 1, 2).histogram([0, 0.5]).tolist() == [1.5, 0.5]


@pytest.mark.parametrize("levels", [4, 5, 7, 10, 11, 21, 101])
@pytest.mark.parametrize(("shift", "stretch"), [(-3, 1), (0.1, 0.3), (7, 2), (0, -1)])
def test_histogram_ignores_the_unit(levels, shift, stretch):
    ratings = np.random.default_rng(levels).integers(0, levels, 2000)
    moved = ratings * stretch + shift
    scale = infer_scale(*np.unique(moved, return_counts=True), (moved.min(), moved.max()))
    expected = Scale(0, levels - 1, levels).histogram(ratings)
    assert scale.histogram(moved).tolist() == expected[:: int(np.sign(stretch))].tolist()


@pytest.mark.parametrize("text", ["5", "5:1", "a:b", "1:inf", "1:2:3", "nan:1"])
def test_bad_bounds(text):
    with pytest.raises(InputError, match="MIN"):
        parse_bounds(text)


def test_round_trip_and_limit():
    assert parse_bounds("-10:10") == (-10, 10)
    assert Scale.from_dict(Scale(0.5, 5, 10).to_dict()) == Scale(0.5, 5, 10)
    with pytest.raises(InputError, match="1,001 levels"):
        Scale(0, 5000, 5001)
