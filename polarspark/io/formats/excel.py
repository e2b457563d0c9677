"""The format `excel`: a sheet of an xlsx, xls, xlsb or ods workbook."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import islice
from typing import Any

from polarspark.errors import InputError
from polarspark.io.formats import delimited
from polarspark.io.formats.base import RawTable, Request
from polarspark.io.formats.files import File
from polarspark.io.formats.sources import Source
from polarspark.io.table.columns import find_columns

_HEADER_ROWS = 50
_ROWS_PER_CHUNK = 1000
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits


def is_excel(source: Source, _: Request) -> bool:
    return source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def open_excel(source: Source, request: Request) -> RawTable:
    named = "" if source.files[0].member else source.part
    to_csv = partial(_as_csv, named=named, request=replace(request, nesting=None))
    return delimited.open_converted(source, request, to_csv)


def _as_csv(file: File, named: str, request: Request) -> Iterator[bytes]:
    sheet = _choose_sheet(file, named, request)
    rows = sheet.to_python()
    yield b"\n" * (sheet.start or (0,))[0]  # so that a line's number is its row's
    for start in range(0, len(rows), _ROWS_PER_CHUNK):
        text = io.StringIO()
        chunk = (map(_written, row) for row in rows[start : start + _ROWS_PER_CHUNK])
        csv.writer(text, lineterminator="\n").writerows(chunk)
        yield text.getvalue().encode(errors="replace")


def _choose_sheet(file: File, named: str, request: Request) -> Any:
    """The sheet that is named, the only one, or the only one with the columns that are needed."""
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(b"".join(file.chunks())))
        visible = [
            each.name
            for each in workbook.sheets_metadata
            if each.visible == calamine.SheetVisibleEnum.Visible
        ]
        wanted = [name for name in workbook.sheet_names if name == named] if named else visible
        loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        sheets = [sheet for sheet in loaded if sheet.height]
    except calamine.CalamineError as error:
        raise InputError(
            f"{file} cannot be read as an Excel workbook ({error}). If it is a zip archive, give "
            "it a name that ends in .zip."
        ) from None
    if len(sheets) > 1:
        scores = [_fields_named(sheet, request) for sheet in sheets]
        sheets = [each for each, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(sheets) == 1:
        return sheets[0]
    if not (sheets or named):
        raise InputError(f"{file} is empty. Name a file that holds rows.")
    raise InputError(
        f"{file} has the sheets {', '.join(visible)}. "
        f"Name one that holds rows after the file, as in {file.name}/{visible[0]}."
    )


def _fields_named(sheet: Any, request: Request) -> int:
    rows = (list(map(_written, row)) for row in islice(sheet.iter_rows(), _HEADER_ROWS))
    return max(len(find_columns(request.spec, list(filter(None, row)), {})) for row in rows)


def _written(cell: Any) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, int | float):
        return f"{cell:.15g}" if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    return str(cell)
