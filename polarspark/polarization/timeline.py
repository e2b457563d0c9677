"""Polarization over time: the score by period, running measures, and jumps."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark import runtime
from polarspark.errors import InputError
from polarspark.io.binning import histogram_aggregates, required_scale
from polarspark.io.locations import AnyPath
from polarspark.io.ratings import as_ratings
from polarspark.kernels.jumps import score_jumps
from polarspark.options.detection import TimelineOptions
from polarspark.polarization.batches import as_matrix, with_kernel_columns
from polarspark.polarization.classifier import Classifier, load_classifier
from polarspark.scale import Scale

_DAYS = {"day": 1, "week": 7, "month": 30.5, "quarter": 91.5, "year": 366}
_MAX_PERIODS = 60
_POWERS = (1, 2, 3, 4)


def polarization_over_time(
    ratings: DataFrame, *, classifier: AnyPath | Classifier | None = None, **options: Any
) -> DataFrame:
    """A row for each item and period in which it was rated; see `TimelineOptions`.

    Columns: item_id, period (its first day), n_ratings, histogram, polarization; over all
    ratings up to the period's end: running_n_ratings, running_polarization, running_mean,
    running_variance, running_deviation, running_kurtosis; and jump, jumped. Ratings without a
    time are left out.
    """
    chosen, spark = TimelineOptions.checked(options), ratings.sparkSession
    ratings = as_ratings(ratings)
    scale = required_scale(ratings, "rating")
    if "timestamp" not in ratings.columns:
        raise InputError("A timeline needs times. Say which column has them: --columns time=NAME.")
    model = runtime.share(spark, load_classifier(classifier, spark))
    timed = ratings.select("item_id", "rating", F.unix_micros("timestamp").alias("time"))
    timed = timed.where(F.col("time").isNotNull())
    period = _fitting_period(timed) if chosen.period == "auto" else chosen.period

    def score(batch: pa.RecordBatch) -> dict[str, np.ndarray]:
        own, so_far = as_matrix(batch["histogram"]), as_matrix(batch["running_histogram"])
        return {
            "polarization": model.value.score(own),
            "running_polarization": model.value.score(so_far),
            "jump": score_jumps(so_far - own, own, model.value.score),
        }

    scores = dict.fromkeys(("polarization", "running_polarization", "jump"), T.DoubleType())
    scored = with_kernel_columns(_running_sums(timed, period, scale), score, scores)
    is_rated_enough = F.col("running_n_ratings") >= chosen.min_ratings
    has_jumped = (F.col("jump") > 0) & (F.col("jump") >= chosen.min_jump) & is_rated_enough
    return scored.select(
        "item_id",
        "period",
        "n_ratings",
        "histogram",
        "polarization",
        "running_n_ratings",
        "running_polarization",
        *_running_measures(scale),
        "jump",
        has_jumped.alias("jumped"),
    )


def _fitting_period(timed: DataFrame) -> str:
    days = timed.agg((F.max("time") - F.min("time")) / 86_400e6).collect()[0][0] or 0
    return next((name for name, step in _DAYS.items() if days / step < _MAX_PERIODS), "year")


def _running_sums(timed: DataFrame, period: str, scale: Scale) -> DataFrame:
    """Per item and period: its histogram, and sums over all ratings up to its end."""
    centred = scale.to_unit(F.col("rating")) - 0.5
    # Ratings of the same instant do not see each other, so no order among them is needed.
    before = (
        Window.partitionBy("item_id").orderBy("time").rangeBetween(Window.unboundedPreceding, -1)
    )
    surprise = F.coalesce(F.abs(centred - F.avg(centred).over(before)), F.lit(0.0))
    day = F.date_from_unix_date(F.floor(F.col("time") / 86_400e6).cast("int"))
    start = day if period == "day" else F.trunc(day, period)
    sums = {f"power_{power}": centred**power for power in _POWERS} | {"surprise": F.col("surprise")}
    periods = (
        timed.select("item_id", "rating", start.alias("period"), surprise.alias("surprise"))
        .groupBy("item_id", "period")
        .agg(
            *histogram_aggregates(scale), *(F.sum(term).alias(name) for name, term in sums.items())
        )
    )
    so_far = Window.partitionBy("item_id").orderBy("period")
    bins = (F.sum(F.col("histogram")[at]).over(so_far) for at in range(scale.n_bins))
    return periods.select(
        "item_id",
        "period",
        "n_ratings",
        "histogram",
        F.sum("n_ratings").over(so_far).alias("running_n_ratings"),
        F.array(*bins).alias("running_histogram"),
        *(F.sum(name).over(so_far).alias(name) for name in sums),
    )


def _running_measures(scale: Scale) -> list[Column]:
    """Matakos and Tsaparas' mean, variance, mean deviation and excess kurtosis."""
    n = F.col("running_n_ratings")
    mean, square, cube, fourth = (F.col(f"power_{power}") / n for power in _POWERS)
    variance = F.greatest(square - mean**2, F.lit(0.0))
    moment = fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4
    measures = {
        "running_mean": scale.from_unit(mean + 0.5),
        "running_variance": variance * scale.span**2,
        "running_deviation": F.col("surprise") / n * scale.span,
        "running_kurtosis": F.when(variance > 1e-7, moment / variance**2 - 3),
    }
    # The last digits of a sum of floats depend on its order.
    return [(F.rint(value * 1e6) / 1e6).alias(name) for name, value in measures.items()]
