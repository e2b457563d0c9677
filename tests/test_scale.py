import numpy as np
import pytest

from polarspark.errors import InputError
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.scale import Scale, parse_bounds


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
