"""Ratings packed once into a row a user: the form in which every model reads them.

Item numbers and centred ratings are two binary columns. Arrow lays a batch of those out exactly as
a CSR matrix is, so a task reads them without copying.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy import sparse

from polarspark.engine import runtime
from polarspark.engine.array_sums import sum_of_arrays
from polarspark.engine.holding import hold
from polarspark.engine.packed_tables import coded
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import user_text
from polarspark.kernels.ids import as_text, hash_ids
from polarspark.kernels.sparse import from_binary_rows, to_binary_rows
from polarspark.kernels.users import Users, overlay
from polarspark.recommend.catalogue import Catalogue, catalogue_of, centred_ratings
from polarspark.scale import Scale


@dataclass(frozen=True)
class Histories:
    """`frame` has user_id, key (a hash of it), number (from 0, in order of key), items, ratings."""

    frame: DataFrame
    catalogue: Catalogue
    scale: Scale | None
    n_users: int
    release: Callable[[], object] = lambda: None

    @property
    def n_ratings(self) -> int:
        return int(self.catalogue.counts.sum())

    @property
    def user_type(self) -> T.DataType:
        return self.frame.schema["user_id"].dataType

    def of(self, wanted: DataFrame) -> DataFrame:
        """`wanted`, which has user_id, with each user's key, items and ratings; null if unknown."""
        own = self.frame.select(user_text().alias("_user"), "key", "items", "ratings")
        return wanted.join(own, user_text() == F.col("_user"), "left").drop("_user")

    def updated(self, new: Histories) -> Histories:
        """All these users and those of `new`, which is on the same catalogue. Its ratings win."""
        width, id_type = len(self.catalogue), _common_type(self.user_type, new.user_type)
        older = self.frame.select(user_text().alias("_user"), "user_id", "key", "items", "ratings")
        newer = new.frame.select(user_text(), "user_id", "key", "items", "ratings").toDF(
            "_user", "new_id", "new_key", "new_items", "new_ratings"
        )
        both = older.join(newer, "_user", "full").select(
            F.coalesce(*(F.col(name).cast(id_type) for name in ("user_id", "new_id"))).alias("id"),
            F.coalesce("key", "new_key").alias("key"),
            *("_user", "items", "ratings", "new_items", "new_ratings"),
        )
        # The key's first byte, unsigned, is a bucket as `pack` has them.
        bucket = F.shiftright("key", 56).bitwiseAND(255)
        place = F.row_number().over(Window.partitionBy(bucket).orderBy("key", "_user")) - 1
        numbered = both.withColumn("number", F.shiftleft(bucket, 32) + place)

        def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                ratings = overlay(
                    from_binary_rows(batch["new_items"], batch["new_ratings"], width),
                    from_binary_rows(batch["items"], batch["ratings"], width),
                )
                columns = [batch["id"], batch["key"], batch["number"], *to_binary_rows(ratings)]
                yield pa.RecordBatch.from_arrays(columns, _COLUMNS)

        return _held(numbered.mapInArrow(merge, _schema(id_type)), self.catalogue, self.scale)

    def total(self, summand: Callable[[Users], np.ndarray]) -> np.ndarray:
        """The sum of `summand` over all blocks of users: one pass."""
        spark, width = self.frame.sparkSession, len(self.catalogue)
        shared = runtime.share(spark, summand)

        def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[np.ndarray]:
            return (shared.value(users_of(batch, width)) for batch in batches if len(batch))

        total = sum_of_arrays(self.frame.select("key", "items", "ratings"), add_up)
        shared.destroy()
        return total


_COLUMNS = ["user_id", "key", "number", "items", "ratings"]


def pack(
    ratings: DataFrame, *, like: Histories | None = None, new_items: DataFrame | None = None
) -> Histories:
    """Pack ratings, on their own catalogue and scale or on those of `like`."""
    form = as_ratings(ratings, like.scale if like else None).packed
    scale = like.scale if like and like.scale and form.scale else form.scale
    if "user_id" not in form.schema.names:
        raise InputError("Recommending needs users, and these ratings have no user_id column.")
    catalogue = like.catalogue if like else catalogue_of(form, scale)
    if new_items is not None:
        catalogue = catalogue.extended(new_items)
    shared = runtime.share(ratings.sparkSession, catalogue)

    def gather(tables: Iterator[tuple[int, pa.Table]]) -> Iterator[pa.RecordBatch]:
        for bucket, table in tables:
            ids, users = _by_user(table, shared.value, scale)
            numbers = pa.array(np.arange(len(ids)) + (bucket << 32))
            columns = [
                ids,
                pa.array(users.keys.view(np.int64)),
                numbers,
                *to_binary_rows(users.ratings),
            ]
            yield pa.RecordBatch.from_arrays(columns, _COLUMNS)

    return _held(form.map(gather, _schema(form.schema["user_id"].dataType)), catalogue, scale)


def _held(rows: DataFrame, catalogue: Catalogue, scale: Scale | None) -> Histories:
    """From rows whose `number` has a bucket in its upper half, and a place in that below."""
    held = hold(rows)
    bucket = F.shiftright("number", 32).cast("int")
    counted = held.frame.groupBy(bucket).count().collect()
    sizes = np.bincount([row[0] for row in counted], [row[1] for row in counted]).astype(int)
    starts = F.expr(f"array({', '.join(map(str, np.cumsum(sizes) - sizes))})")
    number = F.element_at(starts, bucket + 1) + F.col("number").bitwiseAND(2**32 - 1)
    frame = held.frame.withColumn("number", number)
    return Histories(frame, catalogue, scale, int(sizes.sum()), held.release)


def _schema(id_type: T.DataType) -> T.StructType:
    types = [id_type, T.LongType(), T.LongType(), T.BinaryType(), T.BinaryType()]
    return T.StructType(list(map(T.StructField, _COLUMNS, types)))


def _common_type(first: T.DataType, second: T.DataType) -> T.DataType:
    if first == second:
        return first
    are_whole = isinstance(first, T.IntegralType) and isinstance(second, T.IntegralType)
    return T.LongType() if are_whole else T.StringType()


def _by_user(table: pa.Table, catalogue: Catalogue, scale: Scale | None) -> tuple[pa.Array, Users]:
    (users, ids), (items, item_ids) = coded(table, "user_id"), coded(table, "item_id")
    keys, by = hash_ids(ids), [("key", "ascending"), ("text", "ascending")]
    order = pc.sort_indices(pa.table({"key": keys, "text": as_text(ids)}), by).to_numpy()
    users, items = np.argsort(order).astype(np.int32)[users], catalogue.numbers(item_ids)[items]
    values = centred_ratings(table, scale)
    if items.min() < 0:  # ratings of items that the model does not know
        users, values, items = users[items >= 0], values[items >= 0], items[items >= 0]
    ratings = sparse.csr_matrix((values, (users, items)), (len(ids), len(catalogue)))
    return ids.take(order), Users(ratings, keys[order])


def users_of(batch: pa.RecordBatch, width: int) -> Users:
    """A batch of histories as the kernels take it. An unknown user has no ratings."""
    keys = batch["key"].fill_null(0).to_numpy().view(np.uint64)
    return Users(from_binary_rows(batch["items"], batch["ratings"], width), keys)
