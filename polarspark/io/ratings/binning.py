"""Ratings to histograms, in one aggregation whose result no row order can change."""

import math

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.ratings.packed import counted
from polarspark.io.scaled import scale_of, with_scale
from polarspark.scale import Scale

HISTOGRAM_COLUMNS = ("item_id", "n_ratings", "mean", "histogram", "gap")


def _aggregates(scale: Scale, weight: Column) -> list[Column]:
    """n_ratings, mean, histogram and gap of the column `rating`. A row counts `weight` times."""
    rating = F.col("rating")

    def total(where: Column, value: Column = weight) -> Column:
        return F.sum(F.when(where, value).otherwise(0))

    # Sums are of nine-digit integers: those of floats would depend on their order.
    origin = math.floor(scale.low)
    unit = 10.0 ** math.floor(9 - math.log10(scale.high - origin))
    amount = F.rint((rating - origin) * unit).cast("long") * weight
    n = F.sum(weight)
    above = [
        total(rating > low) if low == high else (total(rating > low) + total(rating > high)) / 2
        for low, high in scale.cuts
    ]
    bins = [upper - lower for upper, lower in zip([n, *above], [*above, F.lit(0)], strict=True)]
    liked, disliked = (
        F.try_divide(total(side, amount), total(side))
        for side in (
            rating > scale.midpoint + scale.tolerance,
            rating < scale.midpoint - scale.tolerance,
        )
    )
    return [
        n.cast("long").alias("n_ratings"),
        with_scale(F.sum(amount) / n / unit + origin, "mean", scale),
        F.array(*bins).cast("array<double>").alias("histogram"),
        F.coalesce((liked - disliked) / (unit * scale.span), F.lit(0.0)).alias("gap"),
    ]


def bin_ratings(ratings: DataFrame) -> DataFrame:
    """Columns: item_id, n_ratings, mean, histogram, gap. Takes what `read_ratings` returns.

    Where there is a column `n_alike`, each row stands for that many ratings.
    """
    ratings = counted(ratings)
    weight = F.col("n_alike") if "n_alike" in ratings.columns else F.lit(1)
    aggregates = _aggregates(required_scale(ratings, "rating"), weight)
    return ratings.groupBy("item_id").agg(*aggregates).select(*HISTOGRAM_COLUMNS)


def required_scale(frame: DataFrame, column: str) -> Scale:
    if scale := scale_of(frame, column):
        return scale
    raise InputError(
        f"Detection needs ratings, and the only columns found are {', '.join(frame.columns)}. "
        "If one of them holds ratings, say which with --columns rating=NAME."
    )
