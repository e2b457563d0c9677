"""Dictionary-encoded Arrow tables that travel through Spark as single binary cells."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import buckets

BATCH_ROWS = 100_000


def coded(table: pa.Table, name: str) -> tuple[np.ndarray, pa.Array]:
    """Each row's code, and the values that the codes stand for."""
    column = table[name].combine_chunks()
    column = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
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


def summed(tables: Iterable[pa.Table], keys: list[str]) -> Iterator[pa.RecordBatch]:
    """A task's tables added up by their first columns, so that fewer rows cross to the JVM."""
    if held := list(tables):
        whole, amounts = pa.concat_tables(held), held[0].column_names[len(keys) :]
        sums = whole.group_by(keys, use_threads=False).aggregate([(n, "sum") for n in amounts])
        in_order = sums.select([*keys, *(f"{name}_sum" for name in amounts)])
        yield from in_order.rename_columns(whole.column_names).to_batches()


def as_rows(parts: DataFrame, schema: T.StructType | str) -> DataFrame:
    """The rows of the tables in the columns of `parts`, those of one row side by side."""

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in side_by_side(batches):
            yield from decoded(table).to_batches(BATCH_ROWS)

    return parts.mapInArrow(unpack, schema)


def side_by_side(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    for cells in (row for batch in batches for row in zip(*batch.columns, strict=True)):
        if tables := [buckets.from_bytes(cell) for cell in cells if cell.is_valid]:
            yield pa.table({name: table[name] for table in tables for name in table.column_names})
