"""Read any input as typed columns, given a `TableSpec`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.io.formats.base import Parser, RawTable
from polarspark.io.formats.decoding import BAD_BYTES
from polarspark.io.table import cells, row_counts
from polarspark.io.table.columns import Field, TableSpec
from polarspark.io.table.raw_table import Input, open_table
from polarspark.io.table.row_counts import Loaded
from polarspark.options.reading import ReadOptions

_SPARK_TYPES = {
    "id": T.StringType(),
    "text": T.StringType(),
    "number": T.DoubleType(),
    "share": T.DoubleType(),
    "count": T.DoubleType(),
    "time": T.TimestampType(),
}
_UNREADABLE = {
    "id": "was rounded by a spreadsheet",
    "number": "is not a number",
    "share": "is not a number",
    "count": "is not a count",
    "time": "is not a time",
}


@dataclass(frozen=True)
class TypedTable:
    """In a task, `parse` turns batches of `frame` into tables of `schema`, `reason` and `row`.

    `row` has the cells, as they were written, of a row that is already rejected. Inputs whose
    rows have a number add `place`.
    """

    name: str
    frame: DataFrame
    parse: Parser
    schema: T.StructType
    notes: dict[str, Any]


def typed(raw: RawTable, spec: TableSpec, options: ReadOptions) -> TypedTable:
    known = {field.name: field for field in spec.fields}
    fields = [field for field in spec.fields if field.name in raw.columns] + [
        Field(name, name, spec.others_kind, may_be_empty=True)
        for name in raw.columns
        if name not in known
    ]
    converters: dict[str, Callable[[pa.Array], cells.Converted]] = {}
    for field in fields:
        if field.kind == "time":
            style = options.time_format or cells.detect_time_format(raw.sample(field.name))
            converters[field.name] = partial(cells.times, time_format=style)
        else:
            converters[field.name] = getattr(cells, f"{field.kind}s")
    schema = T.StructType(
        [T.StructField(f.name, raw.id_types.get(f.name, _SPARK_TYPES[f.kind])) for f in fields]
    )
    parse_raw = raw.parse

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        return (_convert(table, fields, converters) for table in parse_raw(batches) if len(table))

    notes = raw.notes | {"columns": raw.columns, "unused_columns": _unused(raw)}
    return TypedTable(raw.name, raw.frame, parse, schema, notes)


def _unused(raw: RawTable) -> list[str]:
    used = set(raw.columns.values())
    return [name for name in raw.names if name and name not in used][:50]


def _convert(
    table: pa.Table,
    fields: list[Field],
    converters: dict[str, Callable[[pa.Array], cells.Converted]],
) -> pa.Table:
    reason, columns = table["reason"].combine_chunks(), {}
    for field in fields:
        values, unreadable = converters[field.name](table[field.name].combine_chunks())
        columns[field.name] = values
        if unreadable.any():
            reason = reject(reason, unreadable, f"{field.name} {_UNREADABLE[field.kind]}")
    for field in fields:
        values = columns[field.name]
        if values.null_count and not field.may_be_empty:
            reason = reject(reason, cells.mask(values.is_null()), row_counts.empty(field.name))
        if field.kind in ("number", "share", "count"):
            reason = reject(reason, cells.mask(pc.is_inf(values)), row_counts.INFINITE)
    row = pa.nulls(len(table), pa.string())
    if reason.null_count < len(reason):
        bad = reason.is_valid()
        row = pc.replace_with_mask(row, bad, describe(table.select(list(columns)).filter(bad)))
    place = {"place": table["place"]} if "place" in table.column_names else {}
    return pa.table(columns | {"reason": reason, "row": row} | place)


def reject(reason: pa.Array, where: np.ndarray, why: str) -> pa.Array:
    """Give rows a reason, unless they have one."""
    return pc.coalesce(reason, pc.if_else(where, why, None)) if where.any() else reason


def describe(table: pa.Table) -> pa.Array:
    """The cells of each row, joined by commas."""
    texts = [
        pa.array([value and value.hex() for value in column.to_pylist()], pa.string())
        if pa.types.is_binary(column.type)
        else column.combine_chunks().cast(pa.string())
        for column in table.columns
    ]
    return pc.binary_join_element_wise(*texts, ",", null_handling="replace")


def kept_rows(table: pa.Table) -> pa.Array:
    """The `row` of each reject, as in "ratings.csv, line 12: ann,7,four"; null for a good row.

    It holds only the cells that were read: the rest of a line may be anyone's name or address.
    """
    rejected = table["reason"].combine_chunks().is_valid()
    bad = table.filter(rejected)
    rows = bad["row"].combine_chunks()
    if rows.null_count:
        fields = [name for name in bad.column_names if name not in ("reason", "row", "place")]
        rows = pc.coalesce(rows, describe(bad.select(fields)))
    rows = pc.utf8_slice_codeunits(rows, 0, row_counts.MAX_ROW_CHARS)
    rows = pc.replace_substring(rows, BAD_BYTES, "\ufffd")
    if "place" in bad.column_names:
        prefix, number = (
            part.cast(pa.string()) for part in bad["place"].combine_chunks().flatten()
        )
        place = pc.binary_join_element_wise(prefix, number, " ")
        placed = pc.binary_join_element_wise(place, rows, ": ", null_handling="skip")
        has_cells = pc.not_equal(pc.ascii_trim(rows, ","), "")
        rows = pc.coalesce(pc.if_else(has_cells, placed, place), rows)
    return pc.replace_with_mask(pa.nulls(len(table), pa.string()), rejected, rows)


def table_rows(table: TypedTable) -> DataFrame:
    """Every row, lazily: the fields, `reason` (null for a good row) and `row`."""
    parse, names = table.parse, [*table.schema.names, "reason"]
    extra = [T.StructField("reason", T.StringType()), T.StructField("row", T.StringType())]

    def to_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in parse(batches):
            yield from rows.select(names).append_column("row", kept_rows(rows)).to_batches()

    return table.frame.mapInArrow(to_batches, T.StructType([*table.schema, *extra]))


def read_table(
    spark: SparkSession,
    data: Input,
    spec: TableSpec,
    options: ReadOptions,
    refine: Callable[[DataFrame], DataFrame] = lambda rows: rows,
) -> Loaded:
    """The fields of `spec` that the input has. `refine` may set `reason` and `row` on more rows.

    The note `columns` maps each field, other_0 and so on included, to its name in the input.
    """
    table = typed(open_table(spark, data, spec, options), spec, options)
    with runtime.workspace():
        rows = runtime.materialize(refine(table_rows(table)))
        return row_counts.account(table.name, rows, table.notes, options.max_unreadable)
