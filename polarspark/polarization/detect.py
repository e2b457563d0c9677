"""Ratings to histograms to scores: which items divide people."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.io.ratings.binning import HISTOGRAM_COLUMNS, bin_ratings, required_scale
from polarspark.io.ratings.histograms import as_histograms
from polarspark.io.ratings.reader import as_ratings, read_ratings
from polarspark.io.scaled import with_scale
from polarspark.kernels.polarization.features import fold_weights, segment_features
from polarspark.kernels.polarization.measures import Norms, rival_measures
from polarspark.kernels.polarization.resampling import score_interval
from polarspark.kernels.polarization.shapes import name_shapes
from polarspark.options.detection import ScoreOptions
from polarspark.polarization.batches import as_matrix, with_kernel_columns
from polarspark.polarization.classifier import THRESHOLD, Classifier, load_classifier
from polarspark.scale import Scale


def detect_polarization(
    ratings: DataFrame, *, scale: str | tuple[float, float] | None = None, **options: Any
) -> DataFrame:
    """Score each item in one pass over its ratings. Options are those of `score_histograms`.

    Columns: item_id, n_ratings, mean, histogram, gap, polarization, polarized.
    """
    spark = ratings.sparkSession
    clean = read_ratings(spark, ratings, scale=scale) if scale else as_ratings(ratings)
    return score_histograms(bin_ratings(clean), **options)


def score_histograms(
    histograms: DataFrame, *, classifier: AnyPath | Classifier | None = None, **options: Any
) -> DataFrame:
    """Score what `read_histograms` returns, or a table of counts per level; see `ScoreOptions`.

    Columns: item_id, n_ratings, mean, histogram, gap, polarization, polarized; then, as asked
    for: shape; polarization_low and polarization_high; the measures; the features.
    """
    chosen, spark = ScoreOptions.checked(options), histograms.sparkSession
    items = as_histograms(histograms).select(*HISTOGRAM_COLUMNS)
    scale = required_scale(items, "mean")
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
    return scored.select(
        "item_id",
        "n_ratings",
        with_scale(F.col("mean"), "mean", scale),
        "histogram",
        "gap",
        "polarization",
        is_polarized.alias("polarized"),
        *extras,
        *(feature_columns(scale) if chosen.feature_columns else ()),
    )


def feature_columns(scale: Scale) -> list[Column]:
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
