"""The polarization classifier: a feature set and a random forest. Needs no Spark."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.kernels.polarization.features import extract_features
from polarspark.kernels.polarization.forest import Forest
from polarspark.scale import Scale
from polarspark.storage.model_files import load_model, save_model, unpack_model

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

KIND = "polarization classifier"
THRESHOLD = 0.5


def evidence(n_ratings: np.ndarray) -> np.ndarray:
    """How far so many ratings can convince: 0.18 for three, 0.5 for five, 0.99 for 25."""
    return n_ratings**3 / (n_ratings**3 + 5.0**3)


@dataclass(frozen=True)
class Classifier:
    """`discount_few` is for a forest that was not taught to doubt a handful of ratings."""

    forest: Forest
    features: str = "default"
    discount_few: bool = False

    def score(self, histograms: ArrayLike, scale: Scale | None = None) -> np.ndarray:
        """The chance that each item is polarized, from a row of counts per item."""
        counts = np.atleast_2d(np.asarray(histograms, dtype=float))
        if scale and counts.shape[1] != scale.n_bins:
            raise InputError(
                f"Histograms on {scale} have {scale.n_bins} bins: see Scale.histogram."
            )
        scores = self.forest.predict(extract_features(counts, self.features))
        return scores * evidence(counts.sum(axis=1)) if self.discount_few else scores

    def save(self, path: AnyPath, spark: SparkSession | None = None) -> None:
        """Write a folder that `--classifier` loads. A path that is not local needs `spark`."""
        settings = {"features": self.features, "discount_few": self.discount_few}
        save_model(spark, path, KIND, settings, self.forest.to_arrays(), compress=True)


def load_classifier(
    path: AnyPath | Classifier | None = None, spark: SparkSession | None = None
) -> Classifier:
    """Load a polarization classifier. It scores histograms without Spark.

    Args:
        path: the folder that `train-classifier` or `Classifier.save` wrote. Without one, the
            bundled classifier is returned.
        spark: a session, needed only for a path that is not local.

    Returns:
        A `Classifier`, whose `score` takes a row of counts for each item.

    Example:
        polarspark.load_classifier().score([[40, 8, 4, 8, 40]])
    """
    if path is None or isinstance(path, Classifier):
        return path or _bundled()
    stored = load_model(spark, path, KIND)
    return _build(str(path), stored.settings, stored.arrays)


@cache
def _bundled() -> Classifier:
    folder = files(__package__) / "bundled"
    contents = ((folder / name).read_bytes() for name in ("model.json", "arrays.npz"))
    return _build("in the package", *unpack_model("in the package", KIND, *contents))


def _build(name: str, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Classifier:
    try:
        n_features = extract_features(np.ones((1, 5)), settings["features"]).shape[1]
        forest = Forest.from_arrays(arrays, n_features)
        return Classifier(forest, settings["features"], bool(settings["discount_few"]))
    except (KeyError, TypeError, ValueError):
        raise InputError(f"The model {name} is damaged. Copy it again, or train it anew.") from None
