"""The items that a model knows, numbered in the order of the hotlist."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, LongType, StructField, StructType

from polarspark.engine import runtime
from polarspark.engine.packed_tables import coded, numbers
from polarspark.errors import InputError
from polarspark.io.ratings.packed import PackedRatings
from polarspark.kernels.ids import as_text
from polarspark.scale import Scale

_TICKS = 2**20  # ratings are summed as whole ticks, so that no sum depends on the rows' order
_PRIOR_RATINGS = 5


@dataclass(frozen=True)
class Catalogue:
    """`likes` sums the positive part of an item's centred ratings, and `sums` all of them."""

    ids: pa.Array
    id_type: DataType
    counts: np.ndarray
    likes: np.ndarray
    sums: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def texts(self) -> pa.Array:
        return as_text(self.ids)

    @property
    def n_rated(self) -> int:
        return int(np.count_nonzero(self.counts))

    @property
    def means(self) -> np.ndarray:
        """Centred mean ratings, pulled toward the mean of all where there are few."""
        overall = self.sums.sum() / self.counts.sum()
        return (self.sums + _PRIOR_RATINGS * overall) / (self.counts + _PRIOR_RATINGS)

    def numbers(self, ids: pa.Array) -> np.ndarray:
        """Each id's number, or -1. Ids of another type match by their text."""
        given, own = (ids, self.ids) if ids.type == self.ids.type else (as_text(ids), self.texts)
        return pc.index_in(given, value_set=own).fill_null(-1).to_numpy()

    def extended(self, items: DataFrame) -> Catalogue:
        """With the unrated items of a table added at the end."""
        as_own = F.expr(f"try_cast(item_id AS {self.id_type.simpleString()})")
        fitting = items.where(as_own.cast("string") == F.col("item_id").cast("string"))
        ids = runtime.collect(fitting.select(as_own).distinct()).column(0).combine_chunks()
        new = ids.filter(pa.array(self.numbers(ids) < 0))
        new = new.take(pc.sort_indices(as_text(new)))
        totals = (np.pad(each, (0, len(new))) for each in (self.counts, self.likes, self.sums))
        return Catalogue(pa.concat_arrays([self.ids, new]), self.id_type, *totals)


def centred(ratings: Any, scale: Scale) -> Any:
    """From -1 to 1; for an array or a Spark column."""
    return (ratings - scale.midpoint) / (scale.span / 2)


def centred_ratings(table: pa.Table, scale: Scale | None) -> np.ndarray:
    """Of a packed table. Without ratings, every row is a like."""
    values = centred(numbers(table, "rating"), scale) if scale else np.ones(len(table))
    return values.astype(np.float32)


def catalogue_of(ratings: PackedRatings, scale: Scale | None) -> Catalogue:
    names, id_type = ["count", "likes", "sum"], ratings.schema["item_id"].dataType

    def add_up(tables: Iterator[tuple[int, pa.Table]]) -> Iterator[pa.RecordBatch]:
        for _, table in tables:
            (items, ids), ticks = (
                coded(table, "item_id"),
                np.rint(centred_ratings(table, scale) * _TICKS),
            )
            totals = (np.bincount(items, w, len(ids)) for w in (None, ticks.clip(0), ticks))
            yield pa.record_batch(
                [ids, *(each.astype(np.int64) for each in totals)], ["id", *names]
            )

    schema = StructType([StructField("id", id_type), *(StructField(n, LongType()) for n in names)])
    by_item = ratings.map(add_up, schema).groupBy("id")
    table = runtime.collect(by_item.agg(*(F.sum(name).alias(name) for name in names)))
    table = table.append_column("text", as_text(table["id"].combine_chunks()))
    table = table.sort_by([("likes", "descending"), ("sum", "descending"), ("text", "ascending")])
    counts, likes, sums = (table[name].to_numpy() for name in names)
    return Catalogue(table["id"].combine_chunks(), id_type, counts, likes / _TICKS, sums / _TICKS)


def recent_likes(
    ratings: DataFrame, scale: Scale | None, catalogue: Catalogue, half_life: float
) -> np.ndarray:
    """As `likes`, with each rating halved for every `half_life` days before the latest."""
    if "timestamp" not in ratings.columns:
        raise InputError("--half-life needs times. Say which column with --columns time=NAME.")
    seconds = F.col("timestamp").cast("double")
    latest = ratings.agg(F.max(seconds)).collect()[0][0]
    decay = F.pow(F.lit(0.5), (F.lit(latest).cast("double") - seconds) / (86400 * half_life))
    like = F.greatest(centred(F.col("rating"), scale), F.lit(0.0)) if scale else F.lit(1.0)
    liked = (like * decay).cast("decimal(28,18)")
    table = runtime.collect(ratings.groupBy("item_id").agg(F.sum(liked).cast("double")))
    likes = np.zeros(len(catalogue))
    likes[catalogue.numbers(table.column(0).combine_chunks())] = table.column(1).fill_null(0)
    return likes
