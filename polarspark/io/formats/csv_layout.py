"""How delimited text is laid out: its separator, its header, and which columns are meant."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from polarspark.errors import InputError
from polarspark.io.table.columns import TableSpec, find_columns, match_columns

SEPARATORS = ("\t", "::", ";", ",", "|", " ")

_NO_SEPARATOR = "\x1f"
_MAX_TITLE_LINES = 50
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_NO_WORDS = re.compile(r"|[01]|\d{4}(\.0)?|\d+[-/.]\w+[-/.]\d+.*|https?://.*|NULL")

csv.field_size_limit(max(csv.field_size_limit(), 2**26))


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]
    header: str | None  # the header's line as written
    skip: int  # lines before the first row
    positions: dict[str, int]
    last_takes_rest: bool = False  # the last column is a title whose separators are not quoted


def sniff(
    lines: Sequence[str],
    spec: TableSpec,
    choices: dict[str, str],
    where: str,
    separators: Sequence[str] = SEPARATORS,
    has_header: bool = False,
) -> Layout:
    """The layout under which a header names most fields or, failing that, rows are steadiest."""
    head = [(i, line) for i, line in enumerate(lines[:300]) if line.strip(' \t,;|"')]
    if not head:
        raise InputError(f"{where} is empty. Name a file that holds rows.")
    if sum(line.count("\0") for _, line in head[:5]) > 2:
        raise InputError(f"{where} is not text in a known encoding. Check it, or give --encoding.")
    by_name = {field: name for field, name in choices.items() if not name.isdecimal()}
    may_lack_header = bool(spec.positions) or len(by_name) < len(choices)
    best: tuple[float, ...] = ()
    for separator in separators:
        rows = [(i, cells_of(line, separator)) for i, line in head]
        width, steady = Counter(len(row) for _, row in rows).most_common(1)[0]
        first = next((i for i, row in rows if len(row) == width and _filled(row) > 1), head[0][0])
        first = head[0][0] if has_header else first
        # Where any name is welcome, a full first row is the header, whatever a later cell says.
        is_settled = may_lack_header or (spec.others and all(dict(rows)[first][1:]))
        for i, row in rows[: 1 if has_header else _MAX_TITLE_LINES]:
            row = [_RECBOLE_TYPE.sub("", cell) if ":" in cell else cell for cell in row]
            # A title that happens to say "ratings" is not a header, and nor is a later row.
            fits = _filled(row) > 1 or width == 1 or i == first
            named = len(find_columns(spec, row, by_name)) if fits else 0
            if separator == " " and (len(row) != width or steady < 0.9 * len(rows)):
                continue
            if i == first or (named and (i < first or named > 1 or not is_settled)):
                evenness = steady / len(rows) * (width > 1)
                rank = (named, len(row) > 1, separator != " ", evenness, len(row), -i)
                if rank > best:
                    best, chosen = rank, (separator, i, row, [r for j, r in rows if j > i])
    separator, line, names, later = chosen
    if len(names) == 1:
        separator = _NO_SEPARATOR
    later = [row for row in later if len(row) == len(names)]
    named_fields = set(find_columns(spec, names, by_name))
    if not (spec.positions or spec.others):  # an account called "user" does not make a header
        named_fields &= {field.name for field in spec.fields if field.required}
    if named_fields or has_header or not _is_data(names, later, spec):
        positions = match_columns(spec, names, choices, where)
        return Layout(separator, tuple(names), lines[line], line + 1, positions)
    return _without_header(separator, [names, *later], spec, choices, where)


def _without_header(
    separator: str, rows: list[list[str]], spec: TableSpec, choices: dict[str, str], where: str
) -> Layout:
    columns = {str(n): cells for n, cells in enumerate(zip(*rows, strict=True), 1)}
    names = tuple(columns)
    for field in spec.fields:
        if field.required and field.name not in (*spec.positions, *choices):
            wordiest = max(names, key=lambda name: len(" ".join(set(columns[name])).split()))
            raise InputError(
                f"{where} has no header. Say which column is the {field.key} by its position "
                f"from 1, as in --columns {field.key}={wordiest if field.kind == 'text' else 1}."
            )
    # A title or a genre is not a year, a date or a link, which published tables put between them.
    descriptive = [each.name for each in spec.fields if each.kind == "text" and not each.required]
    unseen, usual = iter(names), {}
    for position in spec.positions:
        fitting = (each for each in unseen if position not in descriptive or _words(columns[each]))
        if (name := next(fitting, None)) and name not in choices.values():
            usual[position] = name  # swapping two columns should not need the others spelled out
    positions = match_columns(spec, names, usual | choices, where)
    return Layout(separator, names, None, 0, positions, positions.get("title") == len(names) - 1)


def _words(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return sum(not _NO_WORDS.fullmatch(cell) for cell in filled) > len(filled) / 2


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def cells_of(line: str, separator: str) -> list[str]:
    row: list[str] = next(reader([line], separator, strict=False), [])
    return [cell.strip() for cell in row]


def reader(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    delimiter = separator if len(separator) == 1 else _NO_SEPARATOR  # csv takes one character
    lines = (line.replace(separator, delimiter) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _is_data(row: list[str], below: list[list[str]], spec: TableSpec) -> bool:
    """Whether a first row looks like those below it, and not like their names."""
    if spec.others:  # these columns may be named by numbers, but not by the same one twice
        return spec.others_kind == "text" and len(set(filter(None, row))) < _filled(row)

    def has_digit(cell: str) -> bool:
        return bool(re.search(r"\d", cell))

    numeric = [
        i for i in range(len(row)) if sum(has_digit(other[i]) for other in below) > len(below) / 2
    ]
    looks_alike = sum(has_digit(row[i]) for i in numeric) > len(numeric) / 2
    if not spec.positions:
        return looks_alike or any(re.search(r"\s#\w", cell) for cell in row)
    return len(row) > 1 and (looks_alike or not numeric)
