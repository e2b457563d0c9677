"""The format `csv`: text with any of the usual separators, with or without a header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa

from polarspark.errors import InputError
from polarspark.io.formats import csv_layout, csv_records, pieces
from polarspark.io.formats.base import HEAD_ROWS, RawTable, Request
from polarspark.io.formats.csv_layout import Layout
from polarspark.io.formats.decoding import HEAD_BYTES
from polarspark.io.formats.files import File
from polarspark.io.formats.pieces import Piece
from polarspark.io.formats.sources import Source

_NOT_TEXT = {
    (0, b"\xfd7zXZ"): "compressed with xz. Give it a name that ends in .xz",
    (0, b"\x1f\x8b"): "compressed with gzip. Give it a name that ends in .gz",
    (0, b"SQLite format 3"): "a SQLite database. Export the table as CSV",
    (0, b"7z\xbc\xaf"): "a 7z archive. Unpack it",
    (257, b"ustar"): "a tar archive. Unpack it",
}


def open_csv(source: Source, request: Request, *, has_header: bool = False) -> RawTable:
    for (offset, magic), what in _NOT_TEXT.items():
        if source.head.startswith(magic, offset) and b"\0" in source.head:
            raise InputError(f"{source.name} is {what}.")
    lines, spec = source.head_lines, request.spec
    if len(lines) == 1 and len(source.head) >= HEAD_BYTES:
        raise InputError(f"The first line of {source.name} is over 1 MiB long. Is it a table?")
    sniff = partial(
        csv_layout.sniff,
        spec=spec,
        choices=request.choices,
        separators=[","] if source.to_csv else csv_layout.SEPARATORS,
        has_header=has_header,
    )
    several = len(source.files) > 1
    layout = sniff(lines, where=str(source.files[0]) if several else source.name)
    verbatim = {"text"} & layout.positions.keys()
    text = pieces.open_text(
        source,
        # Rows without a name are numbered, which takes one task.
        None if spec.others and spec.others_kind == "text" else csv_records.next_record,
        spark_may_split=not (verbatim or any(line.count('"') % 2 for line in lines)),
    )
    pieces_in, first_name = text.pieces_in, source.files[0].name

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for piece in pieces_in(batches):
            own = layout
            if several and (piece.starts_file or piece.head):
                piece, own = _own_layout(piece, layout, first_name, sniff)
            yield from csv_records.split(piece, own, verbatim)

    def sample(name: str) -> list[str | None]:
        tables = csv_records.split(Piece(iter([pa.array(lines)])), layout, verbatim)
        return [cell for table in tables for cell in table[name].to_pylist()]

    def head() -> list[list[str | None]]:
        found = csv_records.records_in([pa.array(lines[:HEAD_ROWS])], layout, layout.skip)
        split = (row for records in found for row in records.cells(layout).to_pylist())
        rows = ([cell.strip() for cell in row or ()] for row in split)
        width = len(layout.names)
        return [[*row, *[None] * width][:width] for row in rows if any(row)]

    columns = {name: layout.names[at] for name, at in layout.positions.items()}
    notes = {"separator": layout.separator, "header": layout.header is not None}
    return RawTable(
        source.name,
        text.frame,
        parse,
        columns,
        layout.names,
        sample,
        head,
        notes=notes | text.notes,
        known_size=text.known_size,
    )


def open_converted(
    source: Source,
    request: Request,
    to_csv: Callable[[File], Iterator[bytes]],
    *,
    has_header: bool = False,
) -> RawTable:
    """A format that is turned into CSV, so that headers and cells follow one set of rules."""
    converted = replace(source, given_encoding="utf-8", to_csv=to_csv)
    raw = open_csv(converted, request, has_header=has_header)
    notes = {key: note for key, note in raw.notes.items() if key not in ("separator", "encoding")}
    return replace(raw, notes=notes)


def _own_layout(
    piece: Piece, first: Layout, first_name: str, sniff: Callable[..., Layout]
) -> tuple[Piece, Layout]:
    """One file's layout among several: its columns may be in another order, or lack a header."""
    if piece.head:
        lines: Sequence[str] = piece.head()[:300]
    else:
        chunk = next(piece.lines, pa.array([], pa.string()))
        piece, lines = replace(piece, lines=chain([chunk], piece.lines)), chunk[:300].to_pylist()
    if not first.header or not any(map(str.strip, lines)):
        return piece, first
    if lines[0] == first.header:
        return piece, replace(first, skip=1)
    own = sniff(lines, where=piece.name)
    if own.header is None and len(own.names) == len(first.names):
        return piece, replace(first, skip=0)
    others = [(name, at) for name, at in first.positions.items() if name.startswith("other_")]
    if own.positions.keys() != first.positions.keys() or any(
        own.names[own.positions[name]] != first.names[at] for name, at in others
    ):
        raise InputError(
            f"{piece.name} has the columns {', '.join(own.names[:9])}, and {first_name} "
            f"{', '.join(first.names[:9])}. Name only the files that belong together; for one in "
            f"an archive, write data.zip/{first_name}."
        )
    is_split_by_spark = piece.key and not piece.is_whole_file  # its other pieces see no header
    if is_split_by_spark and replace(own, skip=0) != replace(first, skip=0):
        raise InputError(
            f"{piece.name} starts with {own.header!r}, and {first_name} with {first.header!r}. "
            "Give large files the same header."
        )
    return piece, own
