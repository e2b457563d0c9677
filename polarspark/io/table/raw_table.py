"""Open any supported input as a stream of Arrow tables with the same raw columns."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.formats import byte_ranges, json_records, netflix, text, text_formats
from polarspark.io.formats.sources import find_source
from polarspark.io.table.columns import TableSpec, match_columns, parse_choices
from polarspark.options.reading import ReadOptions

Input = str | os.PathLike[str] | DataFrame
Parser = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.Table]]
_CHUNK_ROWS = 250_000


@dataclass(frozen=True)
class RawTable:
    """In a task, `parse` turns batches of `frame` into tables of `columns` and `reason`.

    Text inputs add `row`, the record as it was written.
    """

    name: str
    frame: DataFrame
    parse: Parser
    columns: dict[str, str]  # each field that was found, and its name in the input
    names: tuple[str, ...]  # all the input's columns
    sample: Callable[[str], list[str | None]]  # the first cells of a field
    id_types: dict[str, T.DataType] = field(default_factory=dict)  # where they are not text
    notes: dict[str, Any] = field(default_factory=dict)
    local: tuple[Path, ...] = ()

    def size_bytes(self) -> int | None:
        """Roughly what it would take as plain text, if that can be told."""
        if self.local:
            return sum(map(byte_ranges.plain_size, self.local))
        size = 4 * runtime.estimated_bytes(self.frame)
        return size if size > 2**28 else None  # a small estimate may be of a small part


def open_table(spark: SparkSession, data: Input, spec: TableSpec, options: ReadOptions) -> RawTable:
    choices = parse_choices(spec, options.columns)
    if not isinstance(data, str | os.PathLike):
        return _open_frame(data, "The DataFrame", spec, choices)
    source = find_source(spark, data, options.format)
    if source.format != "text":
        raw = _open_frame(source.load(), source.name, spec, choices)
        return replace(raw, notes={"format": source.format})
    encoding = options.encoding or text.detect_encoding(source.head)
    head = text.head_lines(source, encoding)
    if options.format == "json" or json_records.is_json(head):
        opened = text_formats.open_json(source, head, spec, choices)
    elif "rating" in spec.positions and (options.format == "netflix" or netflix.is_netflix(head)):
        opened = text_formats.open_netflix(source, encoding)
    else:
        opened = text_formats.open_delimited(source, head, spec, choices)
    detect = options.encoding is None and len(source.files) > 1
    parse_piece = opened.parse_piece

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for piece in text.pieces(batches, encoding, detect=detect):
            yield from map(_flag_undecodable, parse_piece(piece))

    def sample(name: str) -> list[str | None]:
        lines = iter([pa.array(head, pa.string())])
        return [cell for table in opened.parse_head(lines) for cell in table[name].to_pylist()]

    whole_files = opened.whole_files or encoding.startswith(("utf-16", "utf-32"))
    frame = text.raw_lines(source, whole_files=whole_files, boundary=opened.boundary)
    notes = opened.notes | {"encoding": encoding, "files": len(source.files)}
    return RawTable(
        source.name,
        frame,
        parse,
        opened.columns,
        opened.names,
        sample,
        opened.id_types,
        notes,
        source.local,
    )


def _flag_undecodable(table: pa.Table) -> pa.Table:
    rows = table["row"].combine_chunks()
    if not text.contains(rows, text.BAD_BYTES):
        return table
    reason = pc.if_else(pc.match_substring(rows, text.BAD_BYTES), text.UNDECODABLE, table["reason"])
    return table.set_column(table.column_names.index("reason"), "reason", reason)


def _open_frame(frame: DataFrame, name: str, spec: TableSpec, choices: dict[str, str]) -> RawTable:
    names = tuple(frame.columns)
    positions = match_columns(spec, names, choices, name)
    kinds = {each.name: each.kind for each in spec.fields}
    types = {field: frame.schema[at].dataType for field, at in positions.items()}
    for each, data_type in types.items():
        if isinstance(data_type, T.StructType | T.MapType) or (
            isinstance(data_type, T.ArrayType) and kinds.get(each) != "text"
        ):
            raise InputError(f"{name} holds {data_type.simpleString()} as {each}. Flatten it.")
    numbered = frame.toDF(*(f"c{at}" for at in range(len(names))))
    selected = numbered.select(
        [
            _for_arrow(F.col(f"c{at}"), types[each], kinds.get(each, spec.others_kind)).alias(each)
            for each, at in positions.items()
        ]
    )

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for table in as_tables(batches):
            yield table.append_column("reason", pa.nulls(len(table), pa.string()))

    def sample(column: str) -> list[str | None]:
        if kinds.get(column) == "time" and not isinstance(types[column], T.StringType):
            return []  # only text has a format to find
        cells = selected.select(F.col(column).cast("string")).dropna().limit(5000)
        return [row[0] for row in cells.collect()]

    columns = {each: names[at] for each, at in positions.items()}
    id_types = {each: types[each] for each in positions if kinds.get(each) == "id"}
    return RawTable(name, selected, parse, columns, names, sample, id_types)


def _for_arrow(column: Column, data_type: T.DataType, kind: str) -> Column:
    if kind == "id" or isinstance(data_type, T.StringType):
        return column
    if isinstance(data_type, T.ArrayType):
        return F.array_join(column.cast("array<string>"), "|")
    if kind != "text" and isinstance(data_type, T.NumericType | T.BooleanType):
        return column.cast("double")
    is_time = isinstance(data_type, T.DateType | T.TimestampType | T.TimestampNTZType)
    return column.cast("timestamp" if kind == "time" and is_time else "string")


def as_tables(batches: Iterable[pa.RecordBatch], rows: int = _CHUNK_ROWS) -> Iterator[pa.Table]:
    return rechunk((pa.Table.from_batches([batch]) for batch in batches), rows)


def rechunk(tables: Iterable[pa.Table], rows: int = _CHUNK_ROWS) -> Iterator[pa.Table]:
    """Join small tables, so that the work on each is worth its overhead."""
    held: list[pa.Table] = []
    count = size = 0
    for table in tables:
        held.append(table)
        count, size = count + len(table), size + table.nbytes
        if count >= rows or size >= 2**27:
            yield pa.concat_tables(held).combine_chunks()
            held, count, size = [], 0, 0
    if count:
        yield pa.concat_tables(held).combine_chunks()
