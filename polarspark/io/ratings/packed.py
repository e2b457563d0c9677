"""Ratings as the reader leaves them: an Arrow table for each bucket of users.

Turning these into Spark rows and back costs more than all the arithmetic on them. So the very
DataFrame that a reader or `depolarize` returned is known to stand for its packed form, and a call
that is handed that object works on the tables. Any other DataFrame is packed first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import buckets, runtime
from polarspark.io.table.raw_table import Parser, as_tables

Adjust = Callable[[pa.Table], np.ndarray]
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Packed:
    """`parts` has bucket, and as binary the tables `ratings` (ids and rating) and `times`.

    `adjustment`, called on the driver, gives a function from such a table to its new ratings.
    """

    parts: DataFrame
    schema: T.StructType
    adjustment: Callable[[], Adjust] | None = None

    def kept(self) -> Packed:
        """Ready for several passes within the current workspace."""
        adjustment = self.adjustment and cache(self.adjustment)
        return replace(self, parts=runtime.materialize(self.parts), adjustment=adjustment)

    def map(
        self,
        function: Callable[[Iterator[tuple[int, pa.Table]]], Iterator[pa.RecordBatch]],
        schema: T.StructType | str,
    ) -> DataFrame:
        """Run `function` in each task, over its buckets and their dictionary-encoded tables."""
        adjust = self.adjustment and self.adjustment()

        def tables(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.Table]]:
            for bucket, cell in (
                row for batch in batches for row in zip(*batch.columns, strict=True)
            ):
                table = buckets.from_bytes(cell)
                if adjust:
                    table = table.drop_columns(["rating"]).append_column("rating", [adjust(table)])
                yield bucket.as_py(), table

        filled = self.parts.where(F.col("ratings").isNotNull()).select("bucket", "ratings")
        return filled.mapInArrow(lambda batches: function(tables(batches)), schema)


_PACKED: WeakKeyDictionary[DataFrame, Packed] = WeakKeyDictionary()


def remember(frame: DataFrame, packed: Packed) -> DataFrame:
    _PACKED[frame] = packed
    return frame


def packed_form(frame: DataFrame) -> Packed | None:
    return _PACKED.get(frame)


def counted(ratings: DataFrame) -> DataFrame:
    """Fewer rows with the same histograms: if they are packed, item_id, rating and n_alike."""
    packed = packed_form(ratings)
    if packed is None or packed.adjustment or "rating" not in ratings.columns:
        return ratings

    def count(tables: Iterator[tuple[int, pa.Table]]) -> Iterator[pa.RecordBatch]:
        keys, totals = ["item_id", "rating"], []
        for _, table in tables:
            (items, ids), (levels, values) = (coded(table, name) for name in keys)
            pairs, counts = np.unique(
                items.astype(np.int64) * len(values) + levels, return_counts=True
            )
            columns = [ids.take(pairs // len(values)), values.take(pairs % len(values)), counts]
            totals.append(pa.table(columns, [*keys, "n"]))
        if totals:
            summed = (
                pa.concat_tables(totals).group_by(keys, use_threads=False).aggregate([("n", "sum")])
            )
            yield from (
                summed.select([*keys, "n_sum"]).rename_columns([*keys, "n_alike"]).to_batches()
            )

    schema = T.StructType([ratings.schema["item_id"], ratings.schema["rating"]]).add(
        "n_alike", "long"
    )
    return packed.map(count, schema)


def coded(table: pa.Table, name: str) -> tuple[np.ndarray, pa.Array]:
    """A dictionary-encoded column: each row's code, and the values that the codes stand for."""
    column = table[name].combine_chunks()
    return column.indices.to_numpy(), column.dictionary


def numbers(table: pa.Table, name: str) -> np.ndarray:
    """A numeric column, whether it is encoded or not."""
    if not pa.types.is_dictionary(table[name].type):
        return table[name].to_numpy()
    codes, values = coded(table, name)
    return values.to_numpy().take(codes)


def encoded(table: pa.Table) -> pa.Table:
    """Ids and ratings as dictionaries with the narrowest codes: some five bytes a rating."""
    columns = {}
    for name in table.column_names:
        column = table[name].combine_chunks()
        if name != "timestamp":
            column = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
            size = len(column.dictionary)
            codes = pa.int8() if size < 2**7 else pa.int16() if size < 2**15 else pa.int32()
            column = column.cast(pa.dictionary(codes, column.type.value_type))
        columns[name] = column
    return pa.table(columns)


def joined(tables: list[pa.Table]) -> pa.Table:
    """Encoded tables as one, with one dictionary a column."""
    wide = pa.schema(
        (f.name, pa.dictionary(pa.int32(), f.type.value_type))
        if pa.types.is_dictionary(f.type)
        else f
        for f in tables[0].schema
    )
    return (
        pa.concat_tables(table.cast(wide) for table in tables).unify_dictionaries().combine_chunks()
    )


def decoded(table: pa.Table) -> pa.Table:
    return table.cast(
        pa.schema((f.name, getattr(f.type, "value_type", f.type)) for f in table.schema)
    )


def as_rows(parts: DataFrame, schema: T.StructType | str) -> DataFrame:
    """The rows of the tables in the columns of `parts`, those of one row side by side."""

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _side_by_side(batches):
            yield from decoded(table).to_batches(_BATCH_ROWS)

    return parts.mapInArrow(unpack, schema)


def streamed(ratings: DataFrame, *columns: str) -> tuple[DataFrame, Parser]:
    """The cheapest way to get `columns` into a task: a DataFrame, and what makes tables of it."""
    packed = packed_form(ratings)
    if packed is None or packed.adjustment:
        return ratings.select(*columns), partial(as_tables, rows=buckets.SCATTER_ROWS)
    cells = sorted({"times" if name == "timestamp" else "ratings" for name in columns})
    return packed.parts.select(cells), lambda batches: (
        decoded(table.select(columns)) for table in _side_by_side(batches)
    )


def _side_by_side(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    for cells in (row for batch in batches for row in zip(*batch.columns, strict=True)):
        if tables := [buckets.from_bytes(cell) for cell in cells if cell.is_valid]:
            yield pa.table({name: table[name] for table in tables for name in table.column_names})
