"""The formats `spss` and `stata`, whose columns are codes that carry labels."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from polarspark.io.formats import delimited
from polarspark.io.formats.base import RawTable, Request
from polarspark.io.formats.files import File
from polarspark.io.formats.sources import Source
from polarspark.io.table.columns import find_columns

# Stata has no way to declare a code as missing, and many an SPSS file does not bother to.
_NO_ANSWER = re.compile(
    r"[-\d. ]*(refus(ed|al)|do(n.?t| not) know|dk|no answer|not (answered|asked|applicable)"
    r"|inap(plicable)?|n/a|missing|skipped|prefer not to (say|answer))\b",
    re.IGNORECASE,
)
_FIRST_ROWS = 2000


def is_spss(source: Source, _: Request) -> bool:
    return source.head.startswith((b"$FL2", b"$FL3"))


def is_stata(source: Source, _: Request) -> bool:
    """Before Stata 13, a file starts with its version, its byte order, a 1 and a 0."""
    return bool(re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", source.head))


def open_labelled(source: Source, request: Request, format: str) -> RawTable:
    to_csv = partial(_as_csv, format=format, request=replace(request, nesting=None))
    raw = delimited.open_converted(source, request, to_csv, has_header=True)
    first = source.on_driver(source.files[0])
    _, about = _read(first, first.seekable(), format, request, metadataonly=True)
    wordings = {name: label for name, label in about.column_names_to_labels.items() if label}
    return replace(raw, wordings=wordings)


def _read(file: File, data: Any, format: str, request: Request, **which: Any) -> tuple[Any, Any]:
    import pyreadstat

    read = pyreadstat.read_sav if format == "spss" else pyreadstat.read_dta
    if isinstance(data, io.BytesIO):
        data.seek(0)
    try:
        return read(data, encoding=request.options.encoding, **which)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise file.unreadable(error) from None


def _as_csv(file: File, format: str, request: Request) -> Iterator[bytes]:
    """In two chunks, since the driver needs only the first. Declared missing codes are empty."""
    data = file.seekable()
    for which in ({"row_limit": _FIRST_ROWS}, {"row_offset": _FIRST_ROWS}):
        frame, about = _read(file, data, format, request, **which)
        names = list(frame.columns)
        found = find_columns(request.spec, names, request.choices)
        named = {
            names[at] for field, at in found.items() if request.kind_of(field) in ("id", "text")
        }
        columns = [
            _cells(frame[name], about.variable_value_labels.get(name, {}), name in named, request)
            for name in names
        ]
        text = io.BytesIO()
        options = arrow_csv.WriteOptions(include_header="row_limit" in which)
        arrow_csv.write_csv(pa.table(columns, names), text, options)
        yield text.getvalue()
        if len(frame) < _FIRST_ROWS:
            return


def _cells(column: pd.Series, labels: dict[Any, str], is_name: bool, request: Request) -> pa.Array:
    """A rating is its code, unless --values speaks of its labels. A name is its label."""
    if no_answer := [code for code, label in labels.items() if _NO_ANSWER.match(label)]:
        column = column.mask(column.isin(no_answer))
    cells = pa.array(column, from_pandas=True)
    if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
        cells = cells.cast(pa.int64(), safe=False)  # or a long id would get an exponent
    mapped = str(getattr(request.options, "values", None) or "").casefold()
    words = {label.casefold() for label in labels.values() if re.search(r"[^\W\d]", label)}
    is_mapped = any(re.search(rf"(^|,)\s*{re.escape(word)}\s*=", mapped) for word in words)
    if (is_mapped or is_name) and len(set(labels.values())) == len(labels) > 0:
        labelled = pa.array(column.map(labels), pa.string(), from_pandas=True)
        return pc.coalesce(labelled, cells.cast(pa.string()))
    return cells
