"""Ratings packed once into a row a user: the form in which every model reads them.

Item numbers and centred ratings are two binary columns. Arrow lays a batch of those out exactly as
a CSR matrix is, so a task reads them without copying.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.errors import InputError
from polarspark.io.ratings.packed import coded
from polarspark.io.ratings.reader import packed_ratings
from polarspark.io.small_tables import user_text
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

    def updated(self, ratings: DataFrame) -> Histories:
        """The users of `ratings`, with what is known of them already. The new ratings win."""
        new = pack(ratings, like=self)
        renamed = new.frame.toDF("user_id", "new_key", "number", "new_items", "new_ratings")
        width = len(self.catalogue)

        def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                newer = _matrix(batch["new_items"], batch["new_ratings"], width)
                both = overlay(newer, _matrix(batch["items"], batch["ratings"], width))
                columns = [batch["user_id"], batch["new_key"], batch["number"], *_packed(both)]
                yield pa.RecordBatch.from_arrays(columns, _COLUMNS)

        return replace(new, frame=self.of(renamed).mapInArrow(merge, new.frame.schema))

    def beside(self, others: Histories) -> Histories:
        """These users, and those of `others` who are not among them; for looking users up."""
        own, rest = (each.frame.withColumn("user_id", user_text()) for each in (self, others))
        return replace(self, frame=own.union(rest.join(own, "user_id", "left_anti")))

    def total(self, summand: Callable[[Users], np.ndarray]) -> np.ndarray:
        """The sum of `summand` over all blocks of users: one pass."""
        width, shared = len(self.catalogue), runtime.share(self.frame.sparkSession, summand)

        def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            parts = (shared.value(users_of(batch, width)) for batch in batches if len(batch))
            if (first := next(parts, None)) is not None:
                whole = sum(parts, first)
                cells = {"shape": [list(whole.shape)], "values": [whole.astype(float).tobytes()]}
                yield pa.RecordBatch.from_pydict(cells)

        packed = self.frame.select("key", "items", "ratings")
        sums = runtime.collect(packed.mapInArrow(add_up, "shape array<long>, values binary"))
        shared.destroy()
        total = sum(np.frombuffer(cell.as_buffer()) for cell in sums["values"])
        return np.reshape(total, sums["shape"][0].as_py())


_COLUMNS = ["user_id", "key", "number", "items", "ratings"]


def pack(
    ratings: DataFrame, *, like: Histories | None = None, new_items: DataFrame | None = None
) -> Histories:
    """Pack ratings, on their own catalogue and scale or on those of `like`."""
    form, scale = packed_ratings(ratings, like.scale if like else None)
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
            columns = [ids, pa.array(users.keys.view(np.int64)), numbers, *_packed(users.ratings)]
            yield pa.RecordBatch.from_arrays(columns, _COLUMNS)

    types = [form.schema["user_id"].dataType, *[T.LongType()] * 2, *[T.BinaryType()] * 2]
    schema = T.StructType(list(map(T.StructField, _COLUMNS, types)))
    frame = runtime.materialize(form.map(gather, schema))
    bucket = F.shiftright("number", 32).cast("int")
    counted = frame.groupBy(bucket).count().collect()
    sizes = np.bincount([row[0] for row in counted], [row[1] for row in counted]).astype(int)
    starts = F.expr(f"array({', '.join(map(str, np.cumsum(sizes) - sizes))})")
    number = F.element_at(starts, bucket + 1) + F.col("number").bitwiseAND(2**32 - 1)
    return Histories(frame.withColumn("number", number), catalogue, scale, int(sizes.sum()))


def _by_user(table: pa.Table, catalogue: Catalogue, scale: Scale | None) -> tuple[pa.Array, Users]:
    (users, ids), (items, item_ids) = coded(table, "user_id"), coded(table, "item_id")
    keys, by = buckets.hash_ids(ids), [("key", "ascending"), ("text", "ascending")]
    order = pc.sort_indices(pa.table({"key": keys, "text": buckets.as_text(ids)}), by).to_numpy()
    users, items = np.argsort(order).astype(np.int32)[users], catalogue.numbers(item_ids)[items]
    values = centred_ratings(table, scale)
    if items.min() < 0:  # ratings of items that the model does not know
        users, values, items = users[items >= 0], values[items >= 0], items[items >= 0]
    ratings = sparse.csr_matrix((values, (users, items)), (len(ids), len(catalogue)))
    return ids.take(order), Users(ratings, keys[order])


def _packed(ratings: sparse.csr_matrix) -> list[pa.Array]:
    offsets = pa.py_buffer(ratings.indptr.astype(np.int32) * np.int32(4))
    return [
        pa.Array.from_buffers(pa.binary(), ratings.shape[0], [None, offsets, pa.py_buffer(cells)])
        for cells in (ratings.indices.astype(np.int32), ratings.data.astype(np.float32))
    ]


def _matrix(items: pa.Array, ratings: pa.Array, width: int) -> sparse.csr_matrix:
    (indices, ends), (values, _) = _unpacked(items, np.int32), _unpacked(ratings, np.float32)
    return sparse.csr_matrix((values, indices, ends), (len(items), width))


def _unpacked(column: pa.Array, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, data = column.cast(pa.binary()).buffers()
    ends = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1] // 4
    cells: np.ndarray = np.frombuffer(data or b"", dtype, ends[-1])
    return cells[ends[0] :], ends - ends[0]


def users_of(batch: pa.RecordBatch, width: int) -> Users:
    """A batch of histories as the kernels take it. An unknown user has no ratings."""
    keys = batch["key"].fill_null(0).to_numpy().view(np.uint64)
    return Users(_matrix(batch["items"], batch["ratings"], width), keys)
