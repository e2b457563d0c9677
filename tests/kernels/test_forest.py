import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from polarspark.kernels.polarization.forest import Forest

ROWS = np.random.default_rng(0).normal(size=(6000, 4)).round(1)  # many rows lie on thresholds
TARGET = ROWS[:, 0] * ROWS[:, 1] + ROWS[:, 2]


@pytest.fixture(scope="module")
def regressor():
    return RandomForestRegressor(7, random_state=0).fit(ROWS[:400], TARGET[:400])


def test_regressor_equals_scikit_learn(regressor):
    forest = Forest.from_arrays(Forest.from_sklearn(regressor).to_arrays(), n_features=4)
    np.testing.assert_allclose(forest.predict(ROWS), regressor.predict(ROWS), atol=1e-12)
    assert forest.predict(ROWS[:0]).shape == (0,)


def test_classifier_equals_scikit_learn():
    model = RandomForestClassifier(7, min_samples_leaf=3, class_weight="balanced", random_state=0)
    model.fit(ROWS[:400], TARGET[:400] > 1)
    expected = model.predict_proba(ROWS)[:, 1]
    np.testing.assert_allclose(Forest.from_sklearn(model).predict(ROWS), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [("left", 0), ("left", 10**9), ("feature", 4), ("roots", -1), ("value", np.nan)],
)
def test_unsound_arrays_are_refused(regressor, name, value):
    arrays = Forest.from_sklearn(regressor).to_arrays()
    arrays[name][0] = value
    with pytest.raises(ValueError, match="trees"):
        Forest.from_arrays(arrays, n_features=4)
