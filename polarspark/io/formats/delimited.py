"""Delimited text: finding the separator and header, and splitting lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.errors import InputError
from polarspark.io.formats.text import contains
from polarspark.io.table import cells
from polarspark.io.table.columns import TableSpec, find_columns, match_columns

SEPARATORS = ("\t", "::", ";", ",", "|", " ")
WRONG_WIDTH = "more fields than the header"
OPEN_QUOTE = "a quote that is not closed"

_NO_SEPARATOR = "\x1f"
_MAX_TITLE_LINES = 50
_MAX_RECORD_LINES = 10_000
_DIALECTS: tuple[dict[str, Any], ...] = ({}, {"escapechar": "\\", "doublequote": False})

csv.field_size_limit(max(csv.field_size_limit(), 2**26))


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]
    header: str | None  # the header's line as written
    skip: int  # lines before the first row
    positions: dict[str, int]


def sniff(lines: Sequence[str], spec: TableSpec, choices: dict[str, str], where: str) -> Layout:
    """The layout under which a header names most fields or, failing that, rows are steadiest."""
    head = [(i, line) for i, line in enumerate(lines[:300]) if line.strip(' \t,;|"')]
    if not head:
        raise InputError(f"{where} is empty. Name a file that holds rows.")
    if sum(line.count("\0") for _, line in head[:5]) > 2:
        raise InputError(f"{where} is not text in a known encoding. Check it, or give --encoding.")
    by_name = {field: name for field, name in choices.items() if not name.isdecimal()}
    best: tuple[float, ...] = ()
    for separator in SEPARATORS:
        rows = [(i, _cells(line, separator)) for i, line in head]
        width, steady = Counter(len(row) for _, row in rows).most_common(1)[0]
        first = next((i for i, row in rows if len(row) == width and _filled(row) > 1), head[0][0])
        for i, row in rows[:_MAX_TITLE_LINES]:
            # A title that happens to say "ratings" is not a header, and nor is a later row.
            fits = _filled(row) > 1 or width == 1 or i == first
            named = len(find_columns(spec, row, by_name)) if fits else 0
            if separator == " " and (len(row) != width or steady < 0.9 * len(rows)):
                continue
            if i == first or (named and (i < first or named > 1 or not spec.positions)):
                evenness = steady / len(rows) * (width > 1)
                rank = (named, len(row) > 1, separator != " ", evenness, len(row), -i)
                if rank > best:
                    best, chosen = rank, (separator, i, row, [r for j, r in rows if j > i])
    separator, line, names, later = chosen
    if len(names) == 1:
        separator = _NO_SEPARATOR
    if best[0] or not _is_data(names, later, spec):
        positions = match_columns(spec, names, choices, where)
        return Layout(separator, tuple(names), lines[line], line + 1, positions)
    names = [str(n + 1) for n in range(len(names))]
    taken = set(choices.values())
    usual = {field: name for field, name in zip(spec.positions, names, strict=False)}  # noqa: C416
    if taken:  # swapping two columns should not need the others spelled out
        usual = {field: name for field, name in usual.items() if name not in taken}
    positions = match_columns(spec, names, usual | choices, where)
    return Layout(separator, tuple(names), None, 0, positions)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _cells(line: str, separator: str) -> list[str]:
    row: list[str] = next(_reader([line], separator, strict=False), [])
    return [cell.strip() for cell in row]


def _reader(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    delimiter = separator if len(separator) == 1 else _NO_SEPARATOR  # csv takes one character
    lines = (line.replace(separator, delimiter) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _is_data(row: list[str], later: list[list[str]], spec: TableSpec) -> bool:
    """Whether a first row looks like those below it, and not like their names."""
    if spec.others:  # these columns may be named by numbers, but not by the same one twice
        return spec.others_kind == "text" and len(set(filter(None, row))) < _filled(row)

    def has_digit(cell: str) -> bool:
        return bool(re.search(r"\d", cell))

    below = [other for other in later if len(other) == len(row)]
    numeric = [
        i for i in range(len(row)) if sum(has_digit(other[i]) for other in below) > len(below) / 2
    ]
    looks_alike = sum(has_digit(row[i]) for i in numeric) > len(numeric) / 2
    return bool(spec.positions) and len(row) > 1 and (looks_alike or not numeric)


def split(chunks: Iterable[pa.Array], layout: Layout, verbatim: set[str]) -> Iterator[pa.Table]:
    """Tables of the layout's fields, `reason` and `row`. Fields not in `verbatim` are trimmed."""
    waiting: list[str] = []
    for lines in chunks:
        if not waiting and (simple := _without_quotes(lines, layout.separator)) is not None:
            yield select(pc.split_pattern(simple, layout.separator), lines, layout, verbatim)
        else:
            fields, rows, waiting = _records(waiting + lines.to_pylist(), layout, more=True)
            yield select(fields, rows, layout, verbatim)
    if waiting:
        yield select(*_records(waiting, layout, more=False)[:2], layout, verbatim)


def _without_quotes(lines: pa.Array, separator: str) -> pa.Array | None:
    """The lines unquoted, if that cannot change how they split: the quick way for most files."""
    if separator == " ":
        lines = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), " +", " ")
    if not contains(lines, '"'):
        return lines
    mark = f"\\x{ord(separator[0]):02x}"
    cell = f'(?:"[^"{mark}]*"|[^"{mark}]*)'
    if pc.all(pc.match_substring_regex(lines, f"^{cell}(?:{mark}{cell})*$")).as_py():
        return pc.replace_substring(lines, '"', "")
    return None


def _records(
    lines: list[str], layout: Layout, *, more: bool
) -> tuple[pa.Array, pa.Array, list[str]]:
    """Quoted records, which may span lines; and the lines of one that `more` input may finish."""
    records, rows, at = [], [], 0
    while at < len(lines):
        record: list[str] | None = lines[at].split(layout.separator)
        used = 1
        if '"' in lines[at]:
            record, used = _quoted_record(lines, at, layout)
            if not used and more and len(lines) - at < _MAX_RECORD_LINES:
                break
        used = max(used, 1)
        records.append(record)
        rows.append("\n".join(lines[at : at + used]))
        at += used
    return pa.array(records, pa.list_(pa.string())), pa.array(rows, pa.string()), lines[at:]


def _quoted_record(lines: list[str], at: int, layout: Layout) -> tuple[list[str] | None, int]:
    """A record and how many lines it takes, 0 if they ran out. A stray quote spoils one line."""
    width, ran_out = len(layout.names), False
    for dialect in _DIALECTS:  # quotes doubled, as most write them; or escaped, as Spark does
        following = (lines[i] + "\n" for i in range(at, min(len(lines), at + _MAX_RECORD_LINES)))
        reader = _reader(following, layout.separator, strict=True, **dialect)
        try:
            record = next(reader)
        except csv.Error as error:
            ran_out |= "end of data" in str(error)
        else:
            if not any(record[width:]) and (reader.line_num == 1 or len(record) >= width):
                return record, reader.line_num
        if not any('\\"' in line for line in lines[at : at + reader.line_num]):
            break
    as_typed = lines[at].split(layout.separator)
    is_prose = not ran_out and len(as_typed) == width and lines[at].count('"') % 2 == 0
    lenient = _cells(lines[at], layout.separator)
    if is_prose:  # "Jaws" again; or "Jaws" , with a space after its quote
        padded = all(re.fullmatch(r'\s*("[^"]*"|[^"]*)\s*', cell) for cell in as_typed)
        return (lenient if padded else as_typed), 1
    return (lenient if len(lenient) > width else None), 0 if ran_out else 1


def select(fields: pa.Array, rows: pa.Array, layout: Layout, verbatim: set[str]) -> pa.Table:
    """Pick the layout's fields from lists of cells. Blank rows and repeated headers are no rows."""
    values = fields.flatten()
    lengths = pc.list_value_length(fields).fill_null(0).to_numpy()
    starts = np.cumsum(lengths) - lengths
    is_padded = any(contains(rows, space) for space in {" ", "\t", "\xa0"} - {layout.separator})
    trimmed = pc.utf8_trim_whitespace(values) if is_padded else values
    filled = np.r_[0, np.cumsum(pc.binary_length(trimmed).to_numpy() > 0, dtype=np.int32)]
    ends, width = starts + lengths, len(layout.names)
    too_wide = filled[ends] > filled[np.minimum(starts + width, ends)]
    open_quote = cells.mask(fields.is_null())
    columns = {}
    for name, position in layout.positions.items():
        absent = lengths <= position
        index = pa.array(starts + position, mask=absent if absent.any() else None)
        columns[name] = (values if name in verbatim else trimmed).take(index)
    reason = pa.nulls(len(rows), pa.string())
    if too_wide.any() or open_quote.any():
        reason = pc.if_else(too_wide, WRONG_WIDTH, pc.if_else(open_quote, OPEN_QUOTE, reason))
    table = pa.table({**columns, "reason": reason, "row": rows})
    keep = (filled[ends] > filled[starts]) | open_quote
    if layout.header and width > 1 and contains(rows, layout.header):
        keep &= ~cells.mask(pc.equal(pc.utf8_ltrim(rows, "\ufeff"), layout.header))
    return table if keep.all() else table.filter(keep)
