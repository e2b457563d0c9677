"""The format `json`: a record a line, an array, pretty-printed pages, or an archive's script."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.errors import InputError
from polarspark.io.formats import pieces
from polarspark.io.formats.base import RawTable, Record, RecordShape, Request
from polarspark.io.formats.decoding import BAD_BYTES, UNDECODABLE
from polarspark.io.formats.pieces import Piece
from polarspark.io.formats.sources import Source
from polarspark.io.table.columns import match_columns

NOT_JSON = "not a JSON object"
NOT_WHOLE = "is not a whole number like the others"
REASON = "\0reason"  # the key under which a row says why it is of no use
MAX_DOCUMENT_BYTES = 256 * 2**20
SAMPLE_RECORDS = 1000

Numbered = tuple[int, Record]
"""A record after the index of its line. One that cannot be read has only a REASON."""
Run = tuple[Iterator[Numbered], Callable[[np.ndarray], pa.Array] | None]
"""Records, and what turns their indices into places."""

_SCRIPT = r"window\.[\w.]+\s*="
_JSON = re.compile(rf'\s*({_SCRIPT}|(\[\s*)?\{{\s*["}}])')
_DOCUMENT = re.compile(rf"\s*({_SCRIPT}|\[\s*[{{\]]|\{{[ \t]*\n)")
_BETWEEN_RECORDS = re.compile(rf"(?:[\s,;\[\]]++|{_SCRIPT})*+")
_DECODER = json.JSONDecoder(strict=False)
_ROWS_PER_TABLE = 20_000


def is_json(source: Source, _: Request) -> bool:
    """A stream's first line may be cut, so the next ones count too."""
    lines = [line for line in source.head_lines[:20] if line.strip()]
    whole = [line for line in lines[1:3] if line.startswith('{"') and line.rstrip().endswith("}")]
    return bool(_JSON.match("\n".join(lines)) or whole)


def open_json(source: Source, request: Request) -> RawTable:
    head = records_in(Piece(iter([pa.array(source.head_lines, pa.string())])))
    sample = [record for _, record in islice(head, SAMPLE_RECORDS) if REASON not in record]
    text = pieces.open_text(source, None if _is_document(source.head_lines) else pieces.next_line)
    pieces_in = text.pieces_in

    def runs_in(batches: Iterable[pa.RecordBatch]) -> Iterator[Run]:
        return ((records_in(piece), piece.places) for piece in pieces_in(batches))

    raw = open_records(text.frame, runs_in, sample, request)
    return replace(raw, notes=raw.notes | text.notes, known_size=text.known_size)


def open_records(
    frame: DataFrame,
    runs_in: Callable[[Iterable[pa.RecordBatch]], Iterator[Run]],
    sample: list[Record],
    request: Request,
) -> RawTable:
    """A table of any records, whose fields and types are told from a sample of them."""
    shape = (request.nesting.find_shape if request.nesting else _flat)(sample, request)
    rows = [row for record in sample for row in shape.rows_in(record)]
    ids = {
        name: [row[key] for row in rows if row.get(key) not in (None, "")]
        for name, key in shape.keys.items()
        if request.kind_of(name) == "id"
    }
    longs = {name for name, values in ids.items() if values and all(map(_is_long, values))}
    names = names_in(sample)

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        return chain.from_iterable(tables(run, shape, longs) for run in runs_in(batches))

    return RawTable(
        request.name,
        frame,
        parse,
        shape.keys,
        names,
        lambda name: [_cell_text(row.get(shape.keys[name])) for row in rows],
        lambda: [[_cell_text(record.get(name)) for name in names] for record in sample],
        dict.fromkeys(longs, T.LongType()),
        {"nested": True} if request.nesting else {},
    )


def names_in(records: Iterable[Record]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for record in records for name in record))


def _flat(sample: list[Record], request: Request) -> RecordShape:
    if not sample:
        raise InputError(f"{request.name} starts with no whole JSON record. Write one a line.")
    names = names_in(sample)
    positions = match_columns(request.spec, names, request.choices, request.name)
    return RecordShape({name: names[at] for name, at in positions.items()}, lambda each: (each,))


def _is_document(lines: Sequence[str]) -> bool:
    return bool(_DOCUMENT.match("\n".join(line[:200] for line in lines[:20])))


def records_in(piece: Piece) -> Iterator[Numbered]:
    first = next(piece.lines, pa.array([], pa.string()))
    is_document = piece.is_whole_file and _is_document(first[:20].to_pylist())
    return (_of_document if is_document else of_lines)(chain([first], piece.lines))


def of_lines(chunks: Iterable[pa.Array]) -> Iterator[Numbered]:
    for index, line in enumerate(line for chunk in chunks for line in chunk.to_pylist()):
        if bare := line.strip().strip("\ufeff\0,"):
            try:
                record = _DECODER.decode(bare)
            except (ValueError, RecursionError):
                record = None
            yield index, _checked(record, line)


def _of_document(chunks: Iterable[pa.Array]) -> Iterator[Numbered]:
    """After a broken record, reading goes on at the next one that starts as the first did."""
    parts, size = [], 0
    for chunk in chunks:
        parts.append("\n".join(chunk.to_pylist()))
        if (size := size + chunk.nbytes) > MAX_DOCUMENT_BYTES:
            limit = MAX_DOCUMENT_BYTES // 2**20
            raise InputError(f"A JSON document may take {limit} MiB. Write a record a line.")
    whole, at, index, counted = "\n".join(parts), 0, 0, 0
    opening = re.search(r'\{\s*"[^"]*"', whole)
    while (at := _BETWEEN_RECORDS.match(whole, at).end()) < len(whole):  # type: ignore[union-attr]
        try:
            record, end = _DECODER.raw_decode(whole, at)
        except (ValueError, RecursionError):
            resume = whole.find(opening[0], at + 1) if opening else -1
            record, end = None, resume if resume > 0 else len(whole)
        index, counted = index + whole.count("\n", counted, at), at
        yield index, _checked(record, whole[at:end])
        at = end


def _checked(record: Any, written: str) -> Record:
    if BAD_BYTES in written:
        return {REASON: UNDECODABLE}
    return record if isinstance(record, dict) else {REASON: NOT_JSON}


def tables(run: Run, shape: RecordShape, longs: set[str]) -> Iterator[pa.Table]:
    """Tables of the shape's fields and `reason`; `longs` are the ids written as numbers."""
    records, places = run
    numbered = (
        (index, row)
        for index, record in records
        for row in ((record,) if REASON in record else shape.rows_in(record))
    )
    while batch := list(islice(numbered, _ROWS_PER_TABLE)):
        indices, rows = zip(*batch, strict=True)
        reasons, columns = [row.get(REASON) for row in rows], {}
        for name, key in shape.keys.items():
            values = [row.get(key) for row in rows]
            columns[name] = _longs(values, name, reasons) if name in longs else _strings(values)
        table = pa.table(columns | {"reason": pa.array(reasons, pa.string())})
        yield table.append_column("place", places(np.array(indices))) if places else table


def _is_long(value: Any) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63


def _longs(values: list[Any], name: str, reasons: list[str | None]) -> pa.Array:
    for at, value in enumerate(values):
        if value is None or _is_long(value):
            continue
        values[at] = int(value) if re.fullmatch(r"[1-9][0-9]{0,18}", str(value)) else None
        if not _is_long(values[at]):
            values[at], reasons[at] = None, reasons[at] or f"{name} {NOT_WHOLE}"
    return pa.array(values, pa.int64())


def _strings(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (TypeError, UnicodeError, pa.ArrowInvalid):  # a number, or a lone surrogate
        return pa.array(map(_cell_text, values), pa.string())


def _cell_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return str(int(value))
    text = "|".join(map(str, value)) if isinstance(value, list) else str(value)
    return text.encode(errors="replace").decode()  # JSON can spell a lone surrogate
