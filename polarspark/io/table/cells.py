"""Cells as people write them, turned into ids, numbers and times, an Arrow array at a time.

Each function returns the values and, beside them, a mask of the cells that it could not read.
"""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.errors import InputError
from polarspark.io.formats.decoding import contains

Converted = tuple[pa.Array, np.ndarray]
TIME_TYPE = pa.timestamp("us", "UTC")
TOTALS_LABEL = r"(?i)^((grand )?totals?|sum|mean|average|median):?$"
ROW_OF_TOTALS = "skipped row of totals"

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_NO_VALUE = r"^(?i:|na|n/a|#n/a|nan|null|none|nat|\\n|-|–|—|\?|\.)$"
_NO_TIME = _NO_VALUE + "|^(0000|0001|9999)-"
_MOST_MICROS = 9e15  # from 1970: about the years 1685 to 2255, which pandas can hold
_GROUPED = "^[0-9]{1,3}([,. '’\xa0\u202f][0-9]{3})+$"
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%m %d, %Y")
_DATES_EITHER_WAY = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y")
_SERIAL, _SERIAL_OF_1970 = "spreadsheet", 25_569  # a date as a count of days
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def mask(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or holds one of the usual signs for that."""
    return bool(re.fullmatch(_NO_VALUE, cell.strip()))


def is_grouped(cell: str) -> bool:
    """Whether a cell could be a whole number in groups of three digits, as 1,234 could."""
    return bool(re.fullmatch(_GROUPED, cell))


def _is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def _all_read(values: pa.Array) -> Converted:
    return values, np.zeros(len(values), bool)


def _null_where(condition: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(condition, pa.scalar(None, values.type), values)


def texts(cells: pa.Array) -> Converted:
    return _all_read(cells)


def ids(cells: pa.Array) -> Converted:
    """Empty ids become null. One that a spreadsheet rounded (9.78E+12) no longer names anything."""
    if pa.types.is_floating(cells.type):
        return _all_read(_null_where(pc.is_nan(cells), cells))
    if not _is_text(cells):
        return _all_read(cells)
    empty = pc.equal(pc.binary_length(cells), 0)
    values = _null_where(empty, cells) if pc.any(empty).as_py() else cells
    if not contains(cells.cast(pa.string()), "E+"):
        return _all_read(values)
    return values, mask(pc.match_substring_regex(cells, r"^\d([.,]\d+)?E\+\d+$"))


def numbers(cells: pa.Array) -> Converted:
    """Doubles; a decimal comma is understood, and NaN and the usual blanks become null."""
    try:
        values, unreadable = _all_read(cells.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        distinct = pc.dictionary_encode(cells)
        text = pc.utf8_trim_whitespace(distinct.dictionary)
        text = pc.replace_substring(pc.replace_substring(text, "−", "-"), ",", ".")
        valid = pc.match_substring_regex(text, _NUMBER)
        bad = pc.invert(pc.or_(valid, pc.match_substring_regex(text, _NO_VALUE)))
        values = _null_where(pc.invert(valid), text).cast(pa.float64()).take(distinct.indices)
        unreadable = mask(bad.take(distinct.indices))
    missing = pc.is_nan(values)
    return _null_where(missing, values) if pc.any(missing).as_py() else values, unreadable


def shares(cells: pa.Array) -> Converted:
    """As `numbers`, but 30% is 0.3."""
    if not _is_text(cells):
        return numbers(cells)
    values, unreadable = numbers(pc.utf8_rtrim(cells, "%"))
    return pc.if_else(pc.ends_with(cells, "%"), pc.divide(values, 100), values), unreadable


def counts(cells: pa.Array) -> Converted:
    """As `numbers`, but 1,234 and 1.234 are both 1234: a count has no decimals."""
    if _is_text(cells):
        digits = pc.replace_substring_regex(cells, r"\D", "")
        cells = pc.if_else(pc.match_substring_regex(cells, _GROUPED), digits, cells)
    return numbers(cells)


def times(cells: pa.Array, time_format: str | None) -> Converted:
    """UTC times from text in `time_format` or, without one, from a count since 1970.

    A time that only stands for "none", such as one in the year 1 or 9999, becomes null.
    """
    if pa.types.is_timestamp(cells.type):
        micros = cells.cast(TIME_TYPE).cast(pa.int64()).to_numpy(zero_copy_only=False)
        return _all_read(_null_where(pa.array(~_is_real(micros)), cells.cast(TIME_TYPE)))
    if time_format in (None, _SERIAL) or not _is_text(cells):
        return _counted_times(cells, is_serial=time_format == _SERIAL)
    distinct = pc.dictionary_encode(cells)
    blank = pc.match_substring_regex(distinct.dictionary, _NO_TIME)
    text = _null_where(blank, distinct.dictionary).to_pandas()
    parsed = pa.array(_parse(text, str(time_format)), from_pandas=True).cast(TIME_TYPE, safe=False)
    bad = pc.and_not(parsed.is_null(), blank)
    return times(parsed, None)[0].take(distinct.indices), mask(bad.take(distinct.indices))


def _is_real(micros: np.ndarray) -> np.ndarray:
    return np.abs(micros) < _MOST_MICROS


def _counted_times(cells: pa.Array, *, is_serial: bool) -> Converted:
    values, unreadable = numbers(cells)
    count = values.to_numpy(zero_copy_only=False)
    count = (count - _SERIAL_OF_1970) * 86400 if is_serial else count
    size = np.abs(count)  # seconds, milliseconds, microseconds or nanoseconds
    if size.max(initial=0) * 1e6 < _MOST_MICROS:  # all are seconds, as in most files
        return pa.array((count * 1e6).astype(np.int64), TIME_TYPE), unreadable
    micros = count * np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1], 1e-3)
    unreadable = unreadable | (np.abs(micros) >= 2.5e17)
    is_real = _is_real(micros)
    micros = np.where(is_real, micros, 0).astype(np.int64)
    return pa.array(micros, mask=~is_real).cast(TIME_TYPE), unreadable


def _parse(text: pd.Series, time_format: str) -> pd.Series:
    # Before version 2, pandas has no names for these two and does both by default.
    unnamed = time_format in ("ISO8601", "mixed") and pd.__version__.startswith("1.")
    with warnings.catch_warnings(action="ignore"):
        try:
            return pd.to_datetime(
                text, format=None if unnamed else time_format, errors="coerce", utc=True
            )
        except ValueError as error:
            raise InputError(f"--time-format is not valid ({error}). Try %d/%m/%Y.") from None


def detect_time_format(sample: Sequence[str | None]) -> str | None:
    """The format that reads most of a sample of times; None for numbers."""
    cells = pa.array(sample, pa.string()).drop_null()
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, _NO_TIME)))
    if not len(cells):
        return None
    values, unreadable = numbers(cells)
    if unreadable.mean() < 0.5:
        days = values.drop_null().to_numpy()
        return _SERIAL if ((days > _SERIAL_OF_1970) & (days < 60_000)).all() else None
    text = cells.unique().to_pandas()
    if text.str.match(r"\d{4}-\d\d-\d\d").mean() >= 0.5:
        return "ISO8601"
    if text.str.contains("[A-Za-z]{3}").mean() >= 0.5:  # a month by name is never in doubt
        return "mixed"
    formats = (date + clock for date in _DATES + _DATES_EITHER_WAY for clock in _CLOCKS)
    fitting = (each for each in formats if _parse(text[:20], each).notna().any())
    readings = {each: _parse(text, each) for each in fitting}
    most = max((reading.count() for reading in readings.values()), default=0)
    best = [each for each, reading in readings.items() if reading.count() == most]
    if best and all(readings[each].equals(readings[best[0]]) for each in best):
        return best[0]
    problem = "could be day first or month first" if best else "are in no format that is known"
    raise InputError(
        f"Times such as {text[0]!r} {problem}. Give --time-format, as in "
        f"'{best[0] if best else '%d/%m/%Y'}', or leave them out with --columns time=none."
    )
