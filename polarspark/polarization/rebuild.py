"""Rebuild the bundled classifier: `python -m polarspark.polarization.rebuild`."""

import shutil
from pathlib import Path

from sklearn.ensemble import RandomForestRegressor

from polarspark.kernels.polarization.forest import Forest
from polarspark.polarization.classifier import Classifier
from polarspark.polarization.simulated import training_set


def fit_on_simulated(size: int = 1_200_000, seed: int = 0) -> RandomForestRegressor:
    """Regression on graded labels is classification in which each example counts for both sides."""
    forest = RandomForestRegressor(
        n_estimators=16,  # Few, since plenty of examples leave little noise to average away.
        max_depth=12,
        min_samples_leaf=25,
        max_features=6,
        max_samples=0.4,
        random_state=seed,
    )
    return forest.fit(*training_set(size, seed))


if __name__ == "__main__":
    classifier = Classifier(Forest.from_sklearn(fit_on_simulated()))
    folder = Path(__file__).with_name("bundled")
    shutil.rmtree(folder, ignore_errors=True)
    classifier.save(folder)
