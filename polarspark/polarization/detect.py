"""Ratings to histograms to scores: which items divide people."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.io.ratings.binning import HISTOGRAM_COLUMNS, bin_ratings
from polarspark.io.ratings.histograms import as_histograms, scale_or_bins
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import on_scale, scale_of
from polarspark.kernels.polarization.features import fold_weights, segment_features
from polarspark.kernels.polarization.measures import Norms, rival_measures
from polarspark.kernels.polarization.resampling import score_interval
from polarspark.kernels.polarization.shapes import name_shapes
from polarspark.options.detection import Measure, ScoreOptions
from polarspark.polarization.batches import as_matrix, with_kernel_columns
from polarspark.polarization.classifier import THRESHOLD, Classifier, load_classifier
from polarspark.scale import AnyScale, Scale

_DEFAULT = ScoreOptions.defaults()


def detect_polarization(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    classifier: AnyPath | Classifier | None = None,
    seed: int = _DEFAULT.seed,
    min_ratings: int = _DEFAULT.min_ratings,
    shapes: bool = _DEFAULT.shapes,
    resamples: int = _DEFAULT.resamples,
    measures: Sequence[Measure] | Measure = _DEFAULT.measures,
    feature_columns: bool = _DEFAULT.feature_columns,
) -> DataFrame:
    """Score how polarized each item's ratings are.

    Args:
        ratings: item_id and rating, and user_id if there are users.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        classifier: a model from `train_classifier`, or its folder. Default: the bundled one.
        seed: the same seed gives the same result.
        min_ratings: ratings that an item needs to be flagged as polarized. Every item gets a score.
        shapes: add each item's shape: U, J, bell or flat.
        resamples: add a 90% interval for the score, from this many resamples.
        measures: measures from the literature to add as columns.
        feature_columns: add the default features as columns, to see why an item got its score.

    Returns:
        item_id, n_ratings, mean, histogram, gap, polarization (0 to 1) and polarized; then, as
        asked for: shape; polarization_low and polarization_high; the measures; the features.

    Example:
        polarspark.detect_polarization(ratings).where("polarized").show()
    """
    options = ScoreOptions.among(locals() | {"classifier": None})
    return _score(bin_ratings(as_ratings(ratings, scale)), classifier, options)


def score_histograms(
    histograms: DataFrame,
    *,
    scale: AnyScale = None,
    classifier: AnyPath | Classifier | None = None,
    seed: int = _DEFAULT.seed,
    min_ratings: int = _DEFAULT.min_ratings,
    shapes: bool = _DEFAULT.shapes,
    resamples: int = _DEFAULT.resamples,
    measures: Sequence[Measure] | Measure = _DEFAULT.measures,
    feature_columns: bool = _DEFAULT.feature_columns,
) -> DataFrame:
    """Score how polarized each item is, from its counts per level.

    Args:
        histograms: what `read_histograms` returns, or a table of counts per level.
        scale: the rating scale, where `histograms` does not state it.
        classifier: a model from `train_classifier`, or its folder. Default: the bundled one.
        seed: the same seed gives the same result.
        min_ratings: ratings that an item needs to be flagged as polarized. Every item gets a score.
        shapes: add each item's shape: U, J, bell or flat.
        resamples: add a 90% interval for the score, from this many resamples.
        measures: measures from the literature to add as columns.
        feature_columns: add the default features as columns, to see why an item got its score.

    Returns:
        The columns of `detect_polarization`.

    Example:
        items = polarspark.score_histograms(polarspark.read_histograms(spark, "stars.csv"))
    """
    options = ScoreOptions.among(locals() | {"classifier": None})
    return _score(as_histograms(histograms, scale), classifier, options)


def _score(
    histograms: DataFrame, classifier: AnyPath | Classifier | None, chosen: ScoreOptions
) -> DataFrame:
    spark, items = histograms.sparkSession, histograms.select(*HISTOGRAM_COLUMNS)
    if chosen.measures and scale_of(histograms) is None:
        raise InputError("--measures needs the scale of these histograms. Pass --scale MIN:MAX.")
    scale = scale_or_bins(histograms)
    model = runtime.share(spark, load_classifier(classifier, spark))
    measures = [name for name in rival_measures(scale) if {name, "all"} & set(chosen.measures)]
    norms = None
    if "abisheva" in measures:
        items = runtime.materialize(items)
        norms = _abisheva_norms(items, scale)
    resamples, seed, shapes = chosen.resamples, chosen.seed, chosen.shapes

    def score(batch: pa.RecordBatch) -> dict[str, np.ndarray]:
        counts, rivals = as_matrix(batch["histogram"]), rival_measures(scale, norms)
        scores = model.value.score(counts)
        columns = {"polarization": scores} | {name: rivals[name](counts) for name in measures}
        if shapes:
            columns["shape"] = name_shapes(counts)
        if resamples:
            low, high = score_interval(counts, model.value.score, resamples, seed).T
            columns["polarization_low"] = np.minimum(low, scores)
            columns["polarization_high"] = np.maximum(high, scores)
        return columns

    interval = ["polarization_low", "polarization_high"] if resamples else []
    extras: dict[str, T.DataType] = {"shape": T.StringType()} if shapes else {}
    extras |= dict.fromkeys([*interval, *measures], T.DoubleType())
    scored = with_kernel_columns(items, score, {"polarization": T.DoubleType(), **extras})
    is_polarized = (F.col("polarization") >= THRESHOLD) & (F.col("n_ratings") >= chosen.min_ratings)
    selected = scored.select(
        "item_id",
        "n_ratings",
        "mean",
        "histogram",
        "gap",
        "polarization",
        is_polarized.alias("polarized"),
        *extras,
        *(_features(scale) if chosen.feature_columns else ()),
    )
    return on_scale(selected, scale_of(histograms))


def _features(scale: Scale) -> list[Column]:
    """The default features of the column `histogram`, by the formulas that the classifier uses."""
    segments = [_weighted_count(weights) for weights in fold_weights(scale.n_bins).T]
    features = segment_features(segments, F.least, F.greatest)
    return [column.alias(name) for name, column in features.items()]


def _weighted_count(weights: np.ndarray) -> Column:
    terms = (
        F.col("histogram")[at] * weight for at, weight in enumerate(weights.tolist()) if weight
    )
    return reduce(add, terms, F.lit(0.0))


def _abisheva_norms(items: DataFrame, scale: Scale) -> Norms:
    """This measure compares an item with all the others, which no single batch holds."""
    is_low = np.arange(scale.n_bins) < scale.n_bins // 2
    logs = items.select(
        F.log(_weighted_count(is_low * 1.0)).alias("low"),
        F.log(_weighted_count(is_low[::-1] * 1.0)).alias("high"),
    ).dropna()
    moments = logs.agg(*(f(side) for side in logs.columns for f in (F.avg, F.stddev_pop)))
    low, low_spread, high, high_spread = (round(each or 0.0, 9) for each in moments.collect()[0])
    return (low, low_spread), (high, high_spread)
