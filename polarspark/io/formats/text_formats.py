"""Each format of text, as what it takes to parse a piece of a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T

from polarspark.errors import InputError
from polarspark.io.formats import byte_ranges, delimited, json_records, netflix, text
from polarspark.io.formats.sources import HEAD_BYTES, Source
from polarspark.io.table.columns import TableSpec, match_columns


@dataclass(frozen=True)
class TextFormat:
    parse_piece: Callable[[text.Piece], Iterator[pa.Table]]
    parse_head: Callable[[Iterator[pa.Array]], Iterator[pa.Table]]
    columns: dict[str, str]
    names: tuple[str, ...]
    notes: dict[str, Any]
    whole_files: bool = False
    id_types: dict[str, T.DataType] = field(default_factory=dict)
    boundary: str = byte_ranges.ANY_LINE


def open_delimited(
    source: Source, head: list[str], spec: TableSpec, choices: dict[str, str]
) -> TextFormat:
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
                    f"{where} starts with {own.header!r}, another with {layout.header!r}. "
                    "Give large files the same header."
                )
        return parse_lines(chain([first], piece.lines), own)

    columns = {name: layout.names[at] for name, at in layout.positions.items()}
    notes = {"format": "csv", "separator": layout.separator, "header": layout.header is not None}
    # Spark may split a file between two lines of one quoted text.
    has_prose = bool(verbatim & set(columns)) or any(line.count('"') % 2 for line in head)
    numbers_rows = spec.others_kind == "text" and spec.others is not None
    return TextFormat(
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


def open_netflix(source: Source, encoding: str) -> TextFormat:
    splits_blocks = not source.local and not encoding.startswith("utf-16")
    carried = netflix.films_carried_in(source) if splits_blocks else None
    names = ("item_id", *netflix.FIELDS)
    return TextFormat(
        lambda piece: netflix.parse_piece(piece, carried),
        lambda lines: netflix.parse(lines, None),
        {name: name for name in names},
        names,
        {"format": "netflix"},
        boundary=netflix.FILM_LINE,
    )


def open_json(
    source: Source, head: list[str], spec: TableSpec, choices: dict[str, str]
) -> TextFormat:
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
        cells = {
            n: [json_records.cell_text(r.get(key)) for r in records] for n, key in keys.items()
        }
        yield pa.table(cells)

    id_types: dict[str, T.DataType] = dict.fromkeys(longs, T.LongType())
    return TextFormat(parse_piece, parse_head, keys, names, {"format": "json"}, is_array, id_types)
