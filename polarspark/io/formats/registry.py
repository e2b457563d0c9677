"""Every input format: its name for --format, how it is recognized, and how it is opened."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from polarspark.errors import InputError
from polarspark.io.formats import (
    delimited,
    excel,
    json_records,
    netflix,
    parquet,
    spark_tables,
    spss_stata,
)
from polarspark.io.formats.base import RawTable, Request
from polarspark.io.formats.sources import Source


class Format(NamedTuple):
    recognizes: Callable[[Source, Request], bool]
    open: Callable[[Source, Request], RawTable]


# The first that recognizes an input reads it.
FORMATS = {
    "table": Format(spark_tables.is_table, spark_tables.open_catalog_table),
    "delta": Format(spark_tables.is_delta, spark_tables.open_delta),
    "parquet": Format(parquet.is_parquet, parquet.open_parquet),
    "orc": Format(spark_tables.is_orc, spark_tables.open_orc),
    "excel": Format(excel.is_excel, excel.open_excel),
    "spss": Format(spss_stata.is_spss, partial(spss_stata.open_labelled, format="spss")),
    "stata": Format(spss_stata.is_stata, partial(spss_stata.open_labelled, format="stata")),
    "json": Format(json_records.is_json, json_records.open_json),
    "netflix": Format(netflix.is_netflix, netflix.open_netflix),
    "csv": Format(lambda *_: True, delimited.open_csv),
}
NOT_FORMATS = ("auto", "wide", "histograms")
"""The other values of --format. These leave the file's format to be recognized."""


def open_source(source: Source, request: Request) -> RawTable:
    name: str = request.options.format
    if name in NOT_FORMATS or spark_tables.is_table(source, request):
        name = next(each for each in FORMATS if FORMATS[each].recognizes(source, request))
    elif name == "parquet" and spark_tables.is_delta(source, request):
        name = "delta"
    try:
        raw = FORMATS[name].open(source, request)
    except InputError as error:
        raise InputError(error.args[0] + source.hint_to_name_a_member()) from None
    return replace(raw, notes=raw.notes | {"format": name})
