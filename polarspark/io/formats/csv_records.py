"""Lines of delimited text to records and cells.

Arrow's CSV reader splits what is well formed. It would let one stray quote swallow the rows after
it, so where there is one, Python's reader takes a record at a time and only that line is lost.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from polarspark.io.formats import csv_layout
from polarspark.io.formats.csv_layout import Layout
from polarspark.io.formats.decoding import BAD_BYTES, UNDECODABLE, contains
from polarspark.io.formats.pieces import Piece, next_line
from polarspark.io.table import cells

WRONG_WIDTH = "more fields than the header"
OPEN_QUOTE = "a quote that is not closed"
TOTALS = "skipped row of totals"

_TOTALS = re.compile(r'(?i)"?((grand )?totals?|sum|average|mean):?"? *[,;|\t]')
_MAX_BLANK_END = 100
_MAX_RECORD_LINES = 10_000
_MAX_QUOTED_BYTES = 4 * 2**20
_DIALECTS: tuple[dict[str, Any], ...] = ({}, {"escapechar": "\\", "doublequote": False})
# An odd run of quotes between text and a separator can only close a cell. Then comes the rest of
# its record, whose quoted cells may hold line breaks.
_CLOSES_RECORD = re.compile(
    rb'(?<=[^\s"\\,;|:])"(?:"")*+(?=[,;|:\t\r\n])'
    rb'(?:[^"\n]++|(?<=[,;|:\t ])"(?:[^"\\]++|""|\\[^"])*+")*+\n'
)


def next_record(data: Any, offset: int) -> int:
    """A `Cut` that is never inside a quoted cell, found without reading from the file's start."""
    while (quote := data.find(b'"', offset, offset + _MAX_QUOTED_BYTES)) >= 0:
        if closed := _CLOSES_RECORD.match(data, quote):
            return closed.end()
        offset = quote + 1
    return next_line(data, offset + 1)


class Records(NamedTuple):
    written: pa.Array
    line_indices: np.ndarray
    quoted_cells: pa.Array | None = None  # none if no record has a quote

    def cells(self, layout: Layout) -> pa.Array:
        """A list for each record; null if its quote is not closed."""
        if self.quoted_cells is not None:
            return self.quoted_cells
        lines = self.written
        if layout.separator == " ":
            lines = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), " +", " ")
        most = len(layout.names) - 1 if layout.last_takes_rest else None
        return pc.split_pattern(lines, layout.separator, max_splits=most)


def split(piece: Piece, layout: Layout, verbatim: set[str]) -> Iterator[pa.Table]:
    """Tables of the layout's fields, `reason` and `place`. Those not in `verbatim` are trimmed."""
    skip = layout.skip if piece.starts_file else 0
    found = (each for each in records_in(piece.lines, layout, skip) if len(each.written))
    for records, following in pairwise(chain(found, [None])):
        assert records is not None
        table = select(records, piece, layout, verbatim)
        is_end = following is None and piece.is_whole_file
        yield _with_totals_skipped(table, records) if is_end and len(table) else table


def _with_totals_skipped(table: pa.Table, records: Records) -> pa.Table:
    """A spreadsheet's last row may be the sums or means of its columns."""
    last_lines = records.written[-_MAX_BLANK_END:].to_pylist()
    if not _TOTALS.match(next((each for each in last_lines[::-1] if each.strip(' \t,;|"')), "")):
        return table
    reason = pc.if_else(np.arange(len(table)) == len(table) - 1, TOTALS, table["reason"])
    return table.set_column(table.column_names.index("reason"), "reason", reason)


def records_in(chunks: Iterable[pa.Array], layout: Layout, skip: int) -> Iterator[Records]:
    waiting, done = pa.array([], pa.string()), skip
    for chunk in chunks:
        lines = pa.concat_arrays([waiting, chunk]) if len(waiting) else chunk[skip:]
        skip = max(skip - len(chunk), 0)
        records, used = (
            _unquoted(lines)
            or _well_quoted(lines, layout)
            or _one_by_one(lines.to_pylist(), layout, more=True)
        )
        yield records._replace(line_indices=records.line_indices + done)
        waiting, done = lines[used:], done + used
    if len(waiting):
        records, _ = _one_by_one(waiting.to_pylist(), layout, more=False)
        yield records._replace(line_indices=records.line_indices + done)


def _unquoted(lines: pa.Array) -> tuple[Records, int] | None:
    if len(lines) and contains(lines, '"'):
        return None
    return Records(lines, np.arange(len(lines))), len(lines)


def _split_by_arrow(written: pa.Array, layout: Layout, wanted: Iterable[int]) -> pa.Table | None:
    """The wanted columns, if every record is of the header's width."""
    if len(layout.separator) > 1 or layout.separator == " ":
        return None
    names = list(map(str, range(len(layout.names))))
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(written)], written), "\n")[0].as_buffer()
    types = {names[at]: pa.string() for at in wanted}
    try:
        table = arrow_csv.read_csv(
            text,
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=types, include_columns=list(types), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == len(written) else None


def _well_quoted(lines: pa.Array, layout: Layout) -> tuple[Records, int] | None:
    """Records and the lines that they take, if all follow RFC 4180 and the header's width."""
    is_outside = np.cumsum(pc.count_substring(lines, '"').to_numpy()) % 2 == 0
    starts = np.r_[0, np.flatnonzero(is_outside) + 1].astype(np.int32)
    written = pc.binary_join(pa.ListArray.from_arrays(starts, lines), "\n")
    mark = f"\\x{ord(layout.separator[0]):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\n{mark}]*)'
    if not pc.all(pc.match_substring_regex(written, f"^{cell}(?:{mark}{cell})*$")).as_py():
        return None
    is_filled = cells.mask(pc.not_equal(written, ""))
    written = written.filter(pa.array(is_filled))
    width = len(layout.names)
    if (table := _split_by_arrow(written, layout, range(width))) is None:
        return None
    by_column = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    by_row = by_column.take(np.arange(len(by_column)).reshape(width, -1).T.ravel())
    fields = pa.ListArray.from_arrays(np.arange(0, len(by_row) + 1, width, dtype=np.int32), by_row)
    return Records(written, starts[:-1][is_filled].astype(np.int64), fields), starts[-1]


def _one_by_one(lines: list[str], layout: Layout, *, more: bool) -> tuple[Records, int]:
    """Records and the lines that they take: not those of one that `more` input may finish."""
    records, written, indices, at = [], [], [], 0
    last = len(layout.names) - 1
    while at < len(lines):
        record: list[str] | None = lines[at].split(layout.separator)
        used = 1
        if '"' in lines[at] or layout.separator == " ":
            record, used = _quoted_record(lines, at, layout)
            if not used and more and len(lines) - at < _MAX_RECORD_LINES:
                break
        if record and layout.last_takes_rest:
            record[last:] = [layout.separator.join(record[last:])]
        used = max(used, 1)
        records.append(record)
        written.append("\n".join(lines[at : at + used]))
        indices.append(at)
        at += used
    fields = pa.array(records, pa.list_(pa.string()))
    return Records(pa.array(written, pa.string()), np.array(indices, np.int64), fields), at


def _quoted_record(lines: list[str], at: int, layout: Layout) -> tuple[list[str] | None, int]:
    """A record and how many lines it takes, 0 if they ran out. A stray quote spoils one line."""
    width, ran_out = len(layout.names), False
    for dialect in _DIALECTS:  # quotes doubled, as most write them; or escaped, as Spark does
        following = (lines[i] + "\n" for i in range(at, min(len(lines), at + _MAX_RECORD_LINES)))
        reader = csv_layout.reader(following, layout.separator, strict=True, **dialect)
        try:
            record = next(reader)
        except csv.Error as error:
            ran_out |= "end of data" in str(error)
        else:
            if not any(record[width:]) and (reader.line_num == 1 or len(record) >= width):
                return record, reader.line_num
        if not any('\\"' in line for line in lines[at : at + reader.line_num]):
            break
    as_typed = lines[at].split(layout.separator, width - 1 if layout.last_takes_rest else -1)
    is_prose = not ran_out and len(as_typed) == width and lines[at].count('"') % 2 == 0
    lenient = csv_layout.cells_of(lines[at], layout.separator)
    if is_prose:  # "Jaws" again; or "Jaws" , with a space after its quote
        padded = all(re.fullmatch(r'\s*("[^"]*"|[^"]*)\s*', cell) for cell in as_typed)
        return (lenient if padded else as_typed), 1
    return (lenient if len(lenient) > width else None), 0 if ran_out else 1


def select(records: Records, piece: Piece, layout: Layout, verbatim: set[str]) -> pa.Table:
    """Pick the layout's fields. Blank rows and repeated headers are no rows."""
    written = records.written
    is_padded = any(contains(written, space) for space in set(" \t\n\xa0") - {layout.separator})
    picked = None if is_padded else _pick_from_even_rows(records, layout)
    columns, reason, keep = picked or _pick(records, layout, verbatim, is_padded)
    if contains(written, BAD_BYTES):
        reason = pc.if_else(pc.match_substring(written, BAD_BYTES), UNDECODABLE, reason)
    if layout.header and len(layout.names) > 1 and contains(written, layout.header):
        keep &= ~cells.mask(pc.equal(pc.utf8_ltrim(written, "\ufeff"), layout.header))
    table = pa.table({**columns, "reason": reason, "place": piece.places(records.line_indices)})
    return table if keep.all() else table.filter(keep)


_Picked = tuple[dict[str, pa.Array], pa.Array, np.ndarray]  # fields, reasons, which rows are filled


def _pick_from_even_rows(records: Records, layout: Layout) -> _Picked | None:
    """The quick way, for what most large files are: no quotes, and no row short, long or blank."""
    if records.quoted_cells is not None or not layout.positions:
        return None
    lengths = pc.binary_length(records.written).to_numpy()
    table = _split_by_arrow(records.written, layout, layout.positions.values())
    if table is None or (lengths < len(layout.names)).any():
        return None
    columns = dict(zip(layout.positions, table.columns, strict=True))
    return columns, pa.nulls(len(table), pa.string()), np.ones(len(table), bool)


def _pick(records: Records, layout: Layout, verbatim: set[str], is_padded: bool) -> _Picked:
    fields = records.cells(layout)
    values = fields.flatten()
    lengths = pc.list_value_length(fields).fill_null(0).to_numpy()
    starts = np.cumsum(lengths) - lengths
    trimmed = pc.utf8_trim_whitespace(values) if is_padded else values
    filled = np.r_[0, np.cumsum(pc.binary_length(trimmed).to_numpy() > 0, dtype=np.int32)]
    ends = starts + lengths
    too_wide = filled[ends] > filled[np.minimum(starts + len(layout.names), ends)]
    open_quote = cells.mask(fields.is_null())
    columns = {}
    for name, position in layout.positions.items():
        # In a row that is too wide, any cell may belong to a column that nobody asked for.
        absent = (lengths <= position) | too_wide
        index = pa.array(starts + position, mask=absent if absent.any() else None)
        columns[name] = (values if name in verbatim else trimmed).take(index)
    reason = pa.nulls(len(fields), pa.string())
    if too_wide.any() or open_quote.any():
        reason = pc.if_else(too_wide, WRONG_WIDTH, pc.if_else(open_quote, OPEN_QUOTE, reason))
    return columns, reason, (filled[ends] > filled[starts]) | open_quote
