"""Open any supported input as a stream of Arrow tables with the same raw columns."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark import runtime
from polarspark.errors import InputError
from polarspark.io import byte_ranges, delimited, json_records, netflix, text
from polarspark.io.columns import TableSpec, match_columns, parse_choices
from polarspark.io.sources import HEAD_BYTES, Source, find_source
from polarspark.options.base import ReadOptions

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
    sample_times: Callable[[str], list[str | None]]
    id_types: dict[str, T.DataType] = field(default_factory=dict)  # where they are not text
    notes: dict[str, Any] = field(default_factory=dict)
    local: tuple[Path, ...] = ()

    def size_bytes(self) -> int | None:
        """Roughly what it would take as plain text, if that can be told."""
        if self.local:
            return sum(map(byte_ranges.plain_size, self.local))
        stored = runtime.estimated_bytes(self.frame)
        return stored and 4 * stored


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
        opened = _open_json(source, head, spec, choices)
    elif "rating" in spec.positions and (options.format == "netflix" or netflix.is_netflix(head)):
        opened = _open_netflix(source, encoding)
    else:
        opened = _open_delimited(source, head, spec, choices)
    detect = options.encoding is None and len(source.files) > 1
    parse_piece = opened.parse_piece

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for piece in text.pieces(batches, encoding, detect=detect):
            yield from map(_flag_undecodable, parse_piece(piece))

    def sample_times(name: str) -> list[str | None]:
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
        sample_times,
        opened.id_types,
        notes,
        source.local,
    )


@dataclass(frozen=True)
class _TextFormat:
    parse_piece: Callable[[text.Piece], Iterator[pa.Table]]
    parse_head: Callable[[Iterator[pa.Array]], Iterator[pa.Table]]
    columns: dict[str, str]
    names: tuple[str, ...]
    notes: dict[str, Any]
    whole_files: bool = False
    id_types: dict[str, T.DataType] = field(default_factory=dict)
    boundary: str = byte_ranges.ANY_LINE


def _flag_undecodable(table: pa.Table) -> pa.Table:
    rows = table["row"].combine_chunks()
    if not text.contains(rows, text.BAD_BYTES):
        return table
    reason = pc.if_else(pc.match_substring(rows, text.BAD_BYTES), text.UNDECODABLE, table["reason"])
    return table.set_column(table.column_names.index("reason"), "reason", reason)


def _open_delimited(
    source: Source, head: list[str], spec: TableSpec, choices: dict[str, str]
) -> _TextFormat:
    if len(head) == 1 and len(source.head) >= HEAD_BYTES:
        raise InputError(f"The first line of {source.name} is over 1 MiB long. Is it a table?")
    layout = delimited.sniff(head, spec, choices, source.name)
    verbatim = {each.name for each in spec.fields if each.kind == "text"} & {"text"}
    several, where = len(source.files) > 1, f"A file of {source.name}"

    def parse_lines(lines: Iterator[pa.Array], own: delimited.Layout) -> Iterator[pa.Table]:
        return delimited.split(chain([next(lines)[own.skip :]], lines), own, verbatim)

    def parse_piece(piece: text.Piece) -> Iterator[pa.Table]:
        if not piece.starts_file:
            return delimited.split(piece.lines, layout, verbatim)
        first = next(piece.lines, pa.array([], pa.string()))
        own = layout
        if several and layout.header:
            own = _own_layout(first[:300].to_pylist(), layout, spec, choices, where)
            if not piece.is_whole_file and replace(own, skip=0) != replace(layout, skip=0):
                raise InputError(
                    f"{where} starts with {own.header!r}, another with {layout.header!r}. Give large files the same header."
                )
        return parse_lines(chain([first], piece.lines), own)

    columns = {name: layout.names[at] for name, at in layout.positions.items()}
    notes = {"format": "csv", "separator": layout.separator, "header": layout.header is not None}
    # Spark may split a file between two lines of one quoted text.
    has_prose = bool(verbatim & set(columns)) or any(line.count('"') % 2 for line in head)
    numbers_rows = spec.others_kind == "text" and spec.others is not None
    return _TextFormat(
        parse_piece,
        lambda lines: parse_lines(lines, layout),
        columns,
        layout.names,
        notes,
        whole_files=has_prose or numbers_rows,
    )


def _own_layout(
    lines: list[str], first: delimited.Layout, spec: TableSpec, choices: dict[str, str], where: str
) -> delimited.Layout:
    """One file's layout among several: its columns may be in another order, or lack a header."""
    if lines[:1] == [first.header]:
        return replace(first, skip=1)
    if not any(map(str.strip, lines)):
        return first
    own = delimited.sniff(lines, spec, choices, where)
    if own.header is None and len(own.names) == len(first.names):
        return replace(first, skip=0)
    others = [(name, at) for name, at in first.positions.items() if name.startswith("other_")]
    if own.positions.keys() != first.positions.keys() or any(
        own.names[own.positions[name]] != first.names[at] for name, at in others
    ):
        raise InputError(
            f"{where} has the columns {', '.join(own.names[:9])}, and another "
            f"{', '.join(first.names[:9])}. Name only the files that belong together."
        )
    return own


def _open_netflix(source: Source, encoding: str) -> _TextFormat:
    splits_blocks = not source.local and not encoding.startswith("utf-16")
    carried = netflix.films_carried_in(source) if splits_blocks else None
    names = ("item_id", *netflix.FIELDS)
    return _TextFormat(
        lambda piece: netflix.parse_piece(piece, carried),
        lambda lines: netflix.parse(lines, None),
        {name: name for name in names},
        names,
        {"format": "netflix"},
        boundary=netflix.FILM_LINE,
    )


def _open_json(
    source: Source, head: list[str], spec: TableSpec, choices: dict[str, str]
) -> _TextFormat:
    records, is_array = json_records.head_records(head), json_records.is_array(head)
    if not records:
        raise InputError(f"{source.name} starts with no whole JSON record. Write one on each line.")
    names = tuple(dict.fromkeys(key for record in records for key in record))
    keys = {
        name: names[at] for name, at in match_columns(spec, names, choices, source.name).items()
    }
    longs = {
        each.name
        for each in spec.fields
        if each.kind == "id" and each.name in keys
        if all(json_records.is_long(record.get(keys[each.name]) or 0) for record in records)
    }

    def parse_piece(piece: text.Piece) -> Iterator[pa.Table]:
        lines = json_records.array_as_lines(piece.lines) if is_array else piece.lines
        return json_records.parse(lines, keys, longs)

    def parse_head(_: Iterator[pa.Array]) -> Iterator[pa.Table]:
        cells = {n: [json_records.as_text(r.get(key)) for r in records] for n, key in keys.items()}
        yield pa.table(cells)

    id_types: dict[str, T.DataType] = dict.fromkeys(longs, T.LongType())
    return _TextFormat(parse_piece, parse_head, keys, names, {"format": "json"}, is_array, id_types)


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
        for table in rechunk(pa.Table.from_batches([batch]) for batch in batches):
            yield table.append_column("reason", pa.nulls(len(table), pa.string()))

    def sample_times(column: str) -> list[str | None]:
        if not isinstance(types[column], T.StringType):
            return []
        return [row[0] for row in selected.select(column).dropna().limit(5000).collect()]

    columns = {each: names[at] for each, at in positions.items()}
    id_types = {each: types[each] for each in positions if kinds.get(each) == "id"}
    return RawTable(name, selected, parse, columns, names, sample_times, id_types)


def _for_arrow(column: Column, data_type: T.DataType, kind: str) -> Column:
    if kind == "id" or isinstance(data_type, T.StringType):
        return column
    if isinstance(data_type, T.ArrayType):
        return F.array_join(column.cast("array<string>"), "|")
    if kind != "text" and isinstance(data_type, T.NumericType | T.BooleanType):
        return column.cast("double")
    is_time = isinstance(data_type, T.DateType | T.TimestampType | T.TimestampNTZType)
    return column.cast("timestamp" if kind == "time" and is_time else "string")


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
