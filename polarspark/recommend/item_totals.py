"""Add up each item's ratings into a catalogue."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import LongType, StructField, StructType

from polarspark.engine import runtime
from polarspark.engine.packed_tables import coded, numbers, summed
from polarspark.io.ratings.packed import PackedRatings
from polarspark.kernels.recommend.centring import centred
from polarspark.kernels.recommend.counts import count_weights
from polarspark.recommend.catalogue import Catalogue
from polarspark.scale import Scale

_TICKS = 2**20  # ratings are summed as whole ticks, so that no sum depends on the rows' order


def centred_ratings(
    table: pa.Table, scale: Scale | None, typical_count: float | None = None, column: str = "rating"
) -> np.ndarray:
    """Of a packed table. Without ratings, every row is a like, and a high count a strong one."""
    if typical_count:
        return count_weights(numbers(table, "count"), typical_count)
    values = centred(numbers(table, column), scale) if scale else np.ones(len(table))
    return values.astype(np.float32)


def totals_by_item(items: np.ndarray, ratings: np.ndarray, n_items: int) -> np.ndarray:
    """Three rows: each item's count, and in ticks its likes and the sum of its centred ratings."""
    ticks = np.rint(ratings * _TICKS)
    return np.stack([np.bincount(items, each, n_items) for each in (None, ticks.clip(0), ticks)])


def catalogue_from(ids: pa.Array, totals: np.ndarray) -> Catalogue:
    counts, likes, sums = totals
    return Catalogue(ids, counts.astype(np.int64), likes / _TICKS, sums / _TICKS)


def catalogue_of(ratings: PackedRatings) -> Catalogue:
    scale, typical = ratings.scale, ratings.typical_count
    names, id_type = ["count", "likes", "sum"], ratings.schema["item_id"].dataType

    def add_up(tables: Iterator[tuple[int, pa.Table]]) -> Iterator[pa.Table]:
        for _, table in tables:
            items, ids = coded(table, "item_id")
            totals = totals_by_item(items, centred_ratings(table, scale, typical), len(ids))
            yield pa.table([ids, *totals.astype(np.int64)], ["id", *names])

    schema = StructType([StructField("id", id_type), *(StructField(n, LongType()) for n in names)])
    by_item = ratings.map(lambda tables: summed(add_up(tables), ["id"]), schema).groupBy("id")
    table = runtime.collect(by_item.agg(*(F.sum(name).alias(name) for name in names)))
    totals = np.stack([table[name].to_numpy() for name in names])
    catalogue = catalogue_from(table["id"].combine_chunks(), totals)
    return catalogue.take(catalogue.hotlist_order())


def with_unrated(catalogue: Catalogue, items: DataFrame) -> Catalogue:
    """With the other items of a table at the end, but for ids that are not of the same type."""
    as_own = F.expr(f"try_cast(item_id AS {catalogue.id_type.simpleString()})")
    fitting = items.where(as_own.cast("string") == F.col("item_id").cast("string"))
    ids = runtime.collect(fitting.select(as_own).distinct()).column(0).combine_chunks()
    return catalogue.extended(ids)
