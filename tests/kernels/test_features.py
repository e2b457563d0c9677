import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from polarspark.kernels.polarization.features import (
    DEFAULT_FEATURES,
    FEATURE_SETS,
    default_features,
    extract_features,
    fold,
    side_features,
)
from polarspark.kernels.polarization.gaussians import fit_mixture, gaussian_features
from polarspark.kernels.polarization.shapes import name_shapes

TWO_BELLS = np.array([[30, 90, 120, 50, 10, 5, 40, 150, 200, 60]], dtype=float)


@pytest.mark.parametrize(
    ("counts", "segments"),
    [
        ([6, 4], [6, 0, 0, 0, 4]),
        ([1, 2, 3], [1, 0, 2, 0, 3]),
        ([10, 20, 30, 40], [8, 14, 20, 26, 32]),
        (range(10), [1, 5, 9, 13, 17]),
    ],
)
def test_folding(counts, segments):
    np.testing.assert_allclose(fold(np.array([counts], dtype=float))[:, 0], segments)


def test_default_features_on_paper():
    # Smoothed, these counts are the shares 0.3, 0.1, 0.1, 0.1 and 0.4.
    values = default_features(np.array([[2.5, 0.5, 0.5, 0.5, 3.5]]))[0]
    assert dict(zip(DEFAULT_FEATURES, values, strict=True)) == pytest.approx(
        {
            "smaller_side": 0.4,
            "smaller_end": 0.3,
            "centre": 0.1,
            "spread": 0.74,
            "dissent": 0.4 * 0.74**0.5,
            "valley": 0.2,
            "relative_valley": 2 / 3,
            "rim": 12 / 35 - 0.1,
            "relative_rim": 1 - 3.5 / 12,
            "noise": 7.5**-0.5,
        }
    )


def test_feature_set_one_on_paper():
    counts = np.array([[3, 0, 0, 1, 0, 0, 2, 0, 0, 4]], dtype=float)
    np.testing.assert_allclose(side_features(counts)[0], [0.4, 1.75, 0, 5.5, 0.6, 9])


def test_two_gaussians_equal_scikit_learn():
    ratings = np.linspace(0, 1, 10).repeat(TWO_BELLS[0].astype(int))[:, None]
    model = GaussianMixture(2, reg_covar=1 / 81 / 12, tol=1e-12, means_init=[[0.1], [0.9]])
    model.fit(ratings)
    ours = fit_mixture(TWO_BELLS, 2, tolerance=1e-12)
    for mine, theirs in zip(ours, (model.weights_, model.means_, model.covariances_), strict=False):
        np.testing.assert_allclose(mine.ravel(), theirs.ravel(), atol=1e-6)
    peaks = model.weights_ / np.sqrt(2 * np.pi * model.covariances_.ravel())
    expected = [2, np.ptp(model.means_), np.ptp(peaks), 1]
    np.testing.assert_allclose(gaussian_features(TWO_BELLS)[0], expected, atol=0.02)


def test_one_bell_needs_one_gaussian():
    assert gaussian_features(np.array([[0, 1, 8, 25, 40, 25, 8, 1, 0, 0.0]]))[0, 0] == 1


@pytest.mark.parametrize("feature_set", FEATURE_SETS)
@pytest.mark.parametrize("n_bins", [2, 3, 5, 11])
def test_features_are_finite_and_ignore_the_batch(feature_set, n_bins):
    counts = np.random.default_rng(n_bins).poisson(0.7, (30, n_bins)) ** 5.0
    counts[0] = 0
    together = extract_features(counts, feature_set)
    alone = np.vstack([extract_features(row[None], feature_set) for row in counts])
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, alone, atol=1e-8)


def test_shapes():
    counts = [[40, 8, 4, 8, 40], [8, 4, 8, 20, 60], [2, 8, 30, 45, 15], [21, 19, 22, 18, 20]]
    for view in (np.array(counts), np.array(counts)[:, ::-1]):
        assert name_shapes(view).tolist() == ["U", "J", "bell", "flat"]
    assert name_shapes(np.array([[50, 50], [95, 5], [0, 1]])).tolist() == ["U", "J", "J"]
    assert name_shapes(np.array([[33, 34, 33]])).tolist() == ["flat"]


def test_a_shape_follows_the_bars_that_a_reader_sees():
    heaped = [76, 39, 4, 29, 47, 70, 52, 12, 59, 38]  # folded, its middle would be tallest
    near_the_end = [6, 5, 1, 8, 28, 39, 56, 20, 103, 93]
    late_peak = [0, 0, 1, 2, 5, 10, 20, 40, 60, 30]
    counts = np.array([heaped, near_the_end, late_peak])
    for view in (counts, counts[:, ::-1]):
        assert name_shapes(view).tolist() == ["J", "J", "bell"]


@pytest.mark.parametrize("n_bins", range(2, 12))
def test_no_bell_has_its_tallest_bar_at_an_end(n_bins):
    counts = np.random.default_rng(n_bins).poisson(2, (2000, n_bins)) ** 2
    bells = counts[name_shapes(counts) == "bell"]
    assert (bells[:, [0, -1]].max(axis=1) < bells.max(axis=1)).all()
