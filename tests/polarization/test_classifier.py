from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detect_families import N_BINS, held_out
from benchmarks.detect_quality import aucs, read
from polarspark.errors import InputError
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.kernels.polarization.forest import Forest
from polarspark.kernels.polarization.jumps import score_jumps
from polarspark.kernels.polarization.resampling import score_interval
from polarspark.polarization.classifier import KIND, load_classifier
from polarspark.polarization.rebuild import fit_on_simulated
from polarspark.polarization.simulated import training_set
from polarspark.scale import Scale
from polarspark.storage.model_files import save_model

score = load_classifier().score


@pytest.mark.parametrize("counts", [[380, 70, 30, 20, 20, 20, 30, 40, 50, 340], [50, 50]])
def test_two_camps_score_high(counts):
    assert score(counts) > 0.95


@pytest.mark.parametrize(
    "counts",
    [
        *([n] * levels for n in (20, 10_000) for levels in (3, 4, 5, 7, 10, 11)),
        [1, 0, 0, 0, 2],
        [1, 1],
        [0, 0, 0, 0, 0],
        [8, 4, 8, 20, 60],
        [97, 3],
    ],
)
def test_flat_few_and_one_sided_score_low(counts):
    assert score(counts) < 0.35


def test_25_ratings_with_an_empty_middle():
    world = np.random.default_rng(0).multinomial(25, [1 / 8] * 4 + [0, 0] + [1 / 8] * 4, 500)
    assert score(world).mean() >= 0.9


@pytest.mark.parametrize("n_bins", N_BINS)
def test_beats_every_rival_on_families_it_never_saw(n_bins):
    results = aucs(*held_out(150, n_bins, seed=1, fewest=10), Scale(1, n_bins, n_bins))
    ours = results.pop("classifier")
    assert ours >= 0.98
    assert ours > max(results.values())


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    levels=st.sampled_from([2, 3, 4, 5, 7, 10, 11, 21, 101]),
    shift=st.floats(-100, 100),
    stretch=st.floats(0.1, 50) | st.floats(-50, -0.1),
    seed=st.integers(0, 1000),
)
def test_shifting_stretching_and_mirroring_change_nothing(levels, shift, stretch, seed):
    rng = np.random.default_rng(seed)
    ratings = np.round(rng.beta(*rng.uniform(0.3, 3, 2), rng.integers(1, 200)) * (levels - 1))
    moved = Scale(*sorted([shift, shift + stretch * (levels - 1)]), levels)
    expected = score(Scale(0, levels - 1, levels).histogram(ratings))
    assert score(moved.histogram(ratings * stretch + shift)) == expected


@pytest.mark.parametrize("counts", [[60, 40], [40, 25, 35], [30, 15, 20, 35], [9, 5, 3, 4, 8]])
@pytest.mark.parametrize("stretch", [2, 4, 5, 10, 0.3])
def test_stretching_changes_nothing_when_levels_are_inferred(counts, stretch):
    values = np.arange(len(counts)) * stretch
    scale = infer_scale(values, counts, (0, values[-1]))
    assert score(scale.histogram(values.repeat(counts))) == score(counts)


def test_interval_is_close_to_a_plain_bootstrap_and_narrows_with_ratings():
    counts = np.array(
        [[1, 0, 0, 0, 2], [15, 9, 7, 9, 14], [150_000, 90_000, 70_000, 90_000, 140_000]]
    )
    intervals = score_interval(counts * 1.0, score, resamples=200, seed=0)
    draws = np.random.default_rng(0).dirichlet(counts[1] + 0.5, 5000) * 1000
    np.testing.assert_allclose(intervals[1], np.quantile(score(draws), [0.05, 0.95]), atol=0.05)
    widths = np.ptp(intervals, axis=1)
    assert widths[0] > 0.7
    assert widths[2] < 0.05
    np.testing.assert_allclose(
        score_interval(counts[::-1, ::-1] * 1.0, score, 200, 0), intervals[::-1]
    )


def test_jumps_see_a_wave_behind_a_long_history_but_not_chance():
    liked, wave = np.array([[20.0, 30, 200, 2000, 3000]]), np.array([[150.0, 2, 0, 1, 3]])
    assert score(liked + wave) < 0.1
    assert score_jumps(liked, wave, score) > 0.8
    assert score_jumps(liked, wave / 30, score) == 0
    steady = np.random.default_rng(0).multinomial(30, [0.2] * 5, (2, 3000)) * 1.0
    assert (score_jumps(*steady, score) > 0).sum() <= 1


def test_the_rebuild_is_seeded_and_equals_scikit_learn():
    first, second = fit_on_simulated(size=3000), fit_on_simulated(size=3000)
    rows, _ = training_set(3000, seed=1)
    np.testing.assert_allclose(Forest.from_sklearn(first).predict(rows), second.predict(rows))


def test_the_bundled_forest_fits_todays_features_and_labels():
    rows, labels = training_set(5000, seed=1)
    scores = load_classifier().forest.predict(rows)
    assert abs(scores.mean() - labels.mean()) < 0.005
    has_many_ratings = rows[:, -1] < 0.02
    assert np.abs(scores - labels)[has_many_ratings].mean() < 0.02


def test_format_1_still_opens():
    stored = load_classifier(Path(__file__).parents[1] / "fixtures" / "classifier-v1")
    assert stored.score([[40, 8, 4, 8, 40], [2, 8, 30, 45, 15]]) == pytest.approx(
        [0.999875, 0.0], abs=1e-6
    )


def test_a_model_of_unknown_features_is_refused_by_name(tmp_path):
    arrays = load_classifier().forest.to_arrays()
    save_model(None, tmp_path / "odd", KIND, {"features": "set2", "discount_few": False}, arrays)
    with pytest.raises(InputError, match="odd is damaged"):
        load_classifier(tmp_path / "odd")


@pytest.mark.parametrize(
    ("path", "most"),
    [
        ("movielens-small/ratings.csv", 0.02),
        ("goodbooks/histograms.csv", 0.02),
        ("jester/ratings.csv.gz", 0.05),
    ],
)
def test_little_is_flagged_where_little_divides(shared_data, path, most):
    _, counts, _ = read(shared_data / path)
    assert (score(counts[counts.sum(axis=1) >= 50]) >= 0.5).mean() < most
