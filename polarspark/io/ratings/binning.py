"""Ratings to histograms, in one aggregation whose result no row order can change."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine.packed_tables import coded, summed
from polarspark.io.ratings.packed import Ratings, Tables
from polarspark.io.scaled import on_scale, required_scale
from polarspark.scale import Scale

HISTOGRAM_COLUMNS = ("item_id", "n_ratings", "mean", "histogram", "gap")
_PAIR = ["item_id", "rating"]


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
        total(side, amount) / F.nullif(total(side), F.lit(0))
        for side in (
            rating > scale.midpoint + scale.tolerance,
            rating < scale.midpoint - scale.tolerance,
        )
    )
    return [
        n.cast("long").alias("n_ratings"),
        (F.sum(amount) / n / unit + origin).alias("mean"),
        F.array(*bins).cast("array<double>").alias("histogram"),
        F.coalesce((liked - disliked) / (unit * scale.span), F.lit(0.0)).alias("gap"),
    ]


def bin_ratings(ratings: Ratings) -> DataFrame:
    """Columns: item_id, n_ratings, mean, histogram, gap."""
    scale, own = required_scale(ratings), ratings.packed.schema
    schema = T.StructType([own["item_id"], own["rating"]]).add("n_alike", "long")
    counts = ratings.packed.map(lambda tables: summed(_count_alike(tables), _PAIR), schema)
    return bin_counts(counts, scale)


def bin_counts(counts: DataFrame, scale: Scale) -> DataFrame:
    """`bin_ratings` for rows of item_id and rating that each stand for `n_alike` ratings."""
    items = counts.groupBy("item_id").agg(*_aggregates(scale, F.col("n_alike")))
    return on_scale(items.select(*HISTOGRAM_COLUMNS), scale)


def _count_alike(tables: Tables) -> Iterator[pa.Table]:
    for _, table in tables:
        (items, ids), (levels, values) = (coded(table, name) for name in _PAIR)
        pairs, counts = np.unique(items.astype(np.int64) * len(values) + levels, return_counts=True)
        columns = [ids.take(pairs // len(values)), values.take(pairs % len(values)), counts]
        yield pa.table(columns, [*_PAIR, "n_alike"])
