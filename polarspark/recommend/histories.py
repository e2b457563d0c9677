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
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy import sparse

from polarspark.engine import runtime
from polarspark.engine.array_sums import sum_of_arrays
from polarspark.engine.holding import Held, hold
from polarspark.engine.packed_tables import coded
from polarspark.errors import InputError
from polarspark.io.ratings.packed import Ratings
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import user_text
from polarspark.kernels.ids import as_text, hash_ids
from polarspark.kernels.recommend.counts import count_weights, counts_of
from polarspark.kernels.recommend.softening_rule import Softening
from polarspark.kernels.sparse import from_binary_rows, to_binary_rows, with_data
from polarspark.kernels.users import Users, overlay, row_sums, values_at
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.item_totals import (
    catalogue_from,
    catalogue_of,
    centred_ratings,
    totals_by_item,
    with_unrated,
)
from polarspark.scale import Scale

_COLUMNS = ["user_id", "key", "number", "items", "ratings"]


class SoftenedRatings(Ratings):
    """Ratings with the rule that softened them. A model that is fitted on them keeps the rule, and
    applies it to the ratings that it is given later.
    """

    softening: Softening


@dataclass(frozen=True)
class Histories:
    """`frame` has user_id, key (a hash of it), number (from 0, in order of key), items, ratings.

    With a `softening`, those are the softened ratings, and `originals` has the given ones.
    With a `typical_count`, they are the weights of counts.
    """

    frame: DataFrame
    catalogue: Catalogue
    scale: Scale | None
    n_users: int
    release: Callable[[], object] = lambda: None
    softening: Softening | None = None
    originals: DataFrame | None = None
    typical_count: float | None = None

    @property
    def n_ratings(self) -> int:
        return int(self.catalogue.counts.sum())

    @property
    def user_type(self) -> T.DataType:
        return self.frame.schema["user_id"].dataType

    @property
    def unsoftened(self) -> Histories:
        if self.originals is None:
            return self
        return replace(self, frame=self.originals, softening=None, originals=None)

    def softened(self, softening: Softening | None) -> Histories:
        """The original ratings under this softening, which is applied whenever they are read."""
        given = self.unsoftened
        if softening is None:
            return given
        width = len(self.catalogue)
        shared = runtime.share(
            self.frame.sparkSession, (softening, softening.items(self.catalogue.ids))
        )

        def soften(batch: pa.RecordBatch) -> sparse.csr_matrix:
            rule, items = shared.value
            users = rule.users(batch["user_id"])
            return rule.apply_centred(users_of(batch, width).ratings, users, items)

        frame = _with_ratings(given.frame, soften)
        return replace(given, frame=frame, softening=softening, originals=given.frame)

    def of(self, wanted: DataFrame) -> DataFrame:
        """`wanted`, which has user_id, with each user's key, items and ratings; null if unknown."""
        own = self.frame.select(user_text().alias("_user"), "key", "items", "ratings")
        return wanted.join(own, user_text() == F.col("_user"), "left").drop("_user")

    def total(self, summand: Callable[[Users], np.ndarray]) -> np.ndarray:
        """The sum of `summand` over all blocks of users: one pass."""
        spark, width = self.frame.sparkSession, len(self.catalogue)
        shared = runtime.share(spark, summand)

        def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[np.ndarray]:
            return (shared.value(users_of(batch, width)) for batch in batches if len(batch))

        total = sum_of_arrays(self.frame.select("key", "items", "ratings"), add_up)
        shared.destroy()
        return total

    def updated(self, new: Histories) -> tuple[Histories, int]:
        """These users and those of `new`, whose ratings win; and how many ratings that changed.

        `new` has the same items, and maybe more after them. The catalogue is not counted again.
        Counts, such as plays, add up.
        """
        typical = self.typical_count
        width, id_type = len(new.catalogue), _common_type(self.user_type, new.user_type)
        older, newer = (
            each.unsoftened.frame.select(
                user_text().alias("_user"), "user_id", *_COLUMNS[3:], "key"
            )
            for each in (self, new)
        )
        newer = newer.toDF("_user", "new_id", "new_items", "new_ratings", "new_key")
        both = older.join(newer, "_user", "full").select(
            F.coalesce(*(F.col(name).cast(id_type) for name in ("user_id", "new_id"))).alias("id"),
            F.coalesce("key", "new_key").alias("key"),
            *("_user", "items", "ratings", "new_items", "new_ratings"),
        )

        def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                added = from_binary_rows(batch["new_items"], batch["new_ratings"], width)
                known = from_binary_rows(batch["items"], batch["ratings"], width)
                earlier = values_at(known, added)
                if typical:
                    counts = counts_of(added.data, typical) + np.nan_to_num(
                        counts_of(earlier, typical)
                    )
                    added = with_data(added, count_weights(counts, typical))
                changes = row_sums(added, added.data != earlier).astype(np.int64)
                columns = [batch["id"], batch["key"], batch["number"]]
                columns += [*to_binary_rows(overlay(added, known)), changes]
                yield pa.record_batch(columns, [*_COLUMNS, "changes"])

        held = hold(_in_buckets(both).mapInArrow(merge, _schema(id_type).add("changes", "long")))
        changes = held.frame.agg(F.sum("changes")).collect()[0][0]
        return self._with_rows(held, new.catalogue), changes

    def without(self, users: DataFrame) -> Histories:
        """All but the users of a table. The catalogue is not counted again."""
        rows = self.unsoftened.frame.withColumn("_user", user_text())
        kept = rows.join(users.select(user_text().alias("_user")), "_user", "left_anti")
        held = hold(_in_buckets(kept).select(*_COLUMNS))
        if held.frame.isEmpty():
            raise InputError("These are all of the model's users. Delete the model instead.")
        return self._with_rows(held, self.catalogue)

    def _with_rows(self, held: Held, catalogue: Catalogue) -> Histories:
        given = _numbered(held, catalogue, self.scale, self.typical_count)
        return given.softened(self.softening)

    def recounted(self) -> Histories:
        """With a catalogue that counts the ratings as they are now. Items keep their numbers."""
        totals = self.total(_item_totals)
        return replace(self, catalogue=catalogue_from(self.catalogue.ids, totals))

    def on_catalogue(self, catalogue: Catalogue) -> Histories:
        """With the items numbered as in another catalogue, which has all the rated ones."""
        width, new_width = len(self.catalogue), len(catalogue)
        numbers = catalogue.numbers(self.catalogue.ids).astype(np.int32)
        shared = runtime.share(self.frame.sparkSession, numbers)

        def renumber(batch: pa.RecordBatch) -> sparse.csr_matrix:
            old = users_of(batch, width).ratings
            cells = old.data, shared.value[old.indices], old.indptr
            return sparse.csr_matrix(cells, (len(batch), new_width)).sorted_indices()

        held = hold(_with_ratings(self.unsoftened.frame, renumber))
        given = replace(
            self.unsoftened, frame=held.frame, catalogue=catalogue, release=held.release
        )
        return given.softened(self.softening)


def pack(ratings: DataFrame, *, new_items: DataFrame | None = None) -> Histories:
    """Pack ratings on their own catalogue, to which `new_items` may add unrated items."""
    checked = _with_users(as_ratings(ratings))
    catalogue = catalogue_of(checked.packed)
    if new_items is not None:
        catalogue = with_unrated(catalogue, new_items)
    return _pack(checked, catalogue, checked.scale, checked.packed.typical_count)


def pack_like(known: Histories, ratings: DataFrame, *, adds_items: bool = False) -> Histories:
    """Pack more ratings for `known.updated`. Those of other items are dropped, or add the items."""
    checked, catalogue = ratings_like(known, ratings), known.catalogue
    if adds_items:
        catalogue = catalogue.extended(catalogue_of(checked.packed).ids)
    return _pack(checked, catalogue, known.scale, known.typical_count)


def ratings_like(known: Histories, ratings: DataFrame) -> Ratings:
    """More ratings, checked to be of the kind and on the scale of the known ones."""
    if known.softening and "original_rating" in ratings.columns:  # never soften twice
        ratings = ratings.drop("rating").withColumnRenamed("original_rating", "rating")
    checked = _with_users(as_ratings(ratings, known.scale, counts=bool(known.typical_count)))
    if (checked.scale is None) != (known.scale is None):
        raise InputError(
            "The model was fitted on ratings, and these are clicks. Name their ratings with "
            "--columns rating=NAME."
            if known.scale
            else "The model was fitted on clicks, and these are ratings. To count each as a "
            "click, leave the ratings out, with --columns rating=none."
        )
    return checked.packed.rows()  # plain rows, even if they were softened


def users_of(batch: pa.RecordBatch, width: int) -> Users:
    """A batch of histories as the kernels take it. An unknown user has no ratings."""
    keys = batch["key"].fill_null(0).to_numpy().view(np.uint64)
    return Users(from_binary_rows(batch["items"], batch["ratings"], width), keys)


def _item_totals(users: Users) -> np.ndarray:
    return totals_by_item(users.ratings.indices, users.ratings.data, users.ratings.shape[1])


def _with_users(ratings: Ratings) -> Ratings:
    if "user_id" not in ratings.columns:
        raise InputError("Recommending needs users, and these ratings have no user_id column.")
    return ratings


def _pack(
    ratings: Ratings, catalogue: Catalogue, scale: Scale | None, typical_count: float | None
) -> Histories:
    softening = ratings.softening if isinstance(ratings, SoftenedRatings) else None
    shared, has_originals = runtime.share(ratings.sparkSession, catalogue), softening is not None
    schema = _schema(ratings.packed.schema["user_id"].dataType)
    schema = schema.add("originals", "binary") if has_originals else schema
    names = schema.names

    def gather(tables: Iterator[tuple[int, pa.Table]]) -> Iterator[pa.RecordBatch]:
        for bucket, table in tables:
            ids, keys, rows = _by_user(table, shared.value)
            given = with_data(rows, centred_ratings(table, scale, typical_count)[rows.data])
            columns = [ids, keys.view(np.int64), np.arange(len(ids)) + (bucket << 32)]
            columns += to_binary_rows(given)
            if has_originals:
                originals = centred_ratings(table, scale, column="original_rating")[rows.data]
                columns.append(to_binary_rows(with_data(rows, originals))[1])
            yield pa.record_batch(columns, names)

    held = hold(ratings.packed.map(gather, schema))
    return _numbered(held, catalogue, scale, typical_count, softening)


def _by_user(
    table: pa.Table, catalogue: Catalogue
) -> tuple[pa.Array, np.ndarray, sparse.csr_matrix]:
    """The users' ids and keys in order of key; and users by items, holding the table's rows."""
    (users, ids), (items, item_ids) = coded(table, "user_id"), coded(table, "item_id")
    keys, by = hash_ids(ids), [("key", "ascending"), ("text", "ascending")]
    order = pc.sort_indices(pa.table({"key": keys, "text": as_text(ids)}), by).to_numpy()
    users, items = np.argsort(order).astype(np.int32)[users], catalogue.numbers(item_ids)[items]
    rows = np.arange(len(table), dtype=np.int32)
    if items.min() < 0:  # ratings of items that the model does not know
        users, rows, items = users[items >= 0], rows[items >= 0], items[items >= 0]
    cells = sparse.csr_matrix((rows, (users, items)), (len(ids), len(catalogue)))
    return ids.take(order), keys[order], cells


def _in_buckets(rows: DataFrame) -> DataFrame:
    """Rows with key and _user, numbered for `_numbered`. A key's first byte is its bucket."""
    bucket = F.shiftright("key", 56).bitwiseAND(255)
    place = F.row_number().over(Window.partitionBy(bucket).orderBy("key", "_user")) - 1
    return rows.withColumn("number", F.shiftleft(bucket, 32) + place)


def _numbered(
    held: Held,
    catalogue: Catalogue,
    scale: Scale | None,
    typical_count: float | None,
    softening: Softening | None = None,
) -> Histories:
    """From rows whose `number` has a bucket in its upper half, and a place in that below."""
    bucket = F.shiftright("number", 32).cast("int")
    counted = held.frame.groupBy(bucket).count().collect()
    sizes = np.bincount([row[0] for row in counted], [row[1] for row in counted]).astype(int)
    starts = F.expr(f"array({', '.join(map(str, np.cumsum(sizes) - sizes))})")
    number = F.element_at(starts, bucket + 1) + F.col("number").bitwiseAND(2**32 - 1)
    rows = held.frame.withColumn("number", number)
    originals = rows.select(*_COLUMNS[:-1], "originals").toDF(*_COLUMNS) if softening else None
    frame, n_users = rows.select(*_COLUMNS), int(sizes.sum())
    return Histories(
        frame, catalogue, scale, n_users, held.release, softening, originals, typical_count
    )


def _with_ratings(
    frame: DataFrame, ratings_of: Callable[[pa.RecordBatch], sparse.csr_matrix]
) -> DataFrame:
    """The same users with other ratings."""

    def change(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            columns = [*batch.columns[:3], *to_binary_rows(ratings_of(batch))]
            yield pa.RecordBatch.from_arrays(columns, _COLUMNS)

    return frame.mapInArrow(change, _schema(frame.schema["user_id"].dataType))


def _schema(id_type: T.DataType) -> T.StructType:
    types = [id_type, T.LongType(), T.LongType(), T.BinaryType(), T.BinaryType()]
    return T.StructType(list(map(T.StructField, _COLUMNS, types)))


def _common_type(first: T.DataType, second: T.DataType) -> T.DataType:
    if first == second:
        return first
    are_whole = isinstance(first, T.IntegralType) and isinstance(second, T.IntegralType)
    return T.LongType() if are_whole else T.StringType()
