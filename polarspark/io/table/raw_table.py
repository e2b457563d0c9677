"""Open any supported input as a stream of Arrow tables with the same raw columns."""

import os

from pyspark.sql import DataFrame, SparkSession

from polarspark.io.formats import registry, spark_tables
from polarspark.io.formats.base import Nesting, RawTable, Request, rechunk
from polarspark.io.formats.sources import Source
from polarspark.io.table.columns import TableSpec, parse_choices
from polarspark.options.reading import ReadOptions

__all__ = ["Input", "RawTable", "open_table", "rechunk"]

Input = str | os.PathLike[str] | DataFrame


def open_table(
    spark: SparkSession,
    data: Input,
    spec: TableSpec,
    options: ReadOptions,
    nesting: Nesting | None = None,
) -> RawTable:
    choices = parse_choices(spec, options.columns)
    if not isinstance(data, str | os.PathLike):
        request = Request("The DataFrame", spec, choices, options, nesting)
        return spark_tables.open_frame(data, request)
    source = Source(spark, os.fspath(data), spec.what, options.encoding)
    return registry.open_source(source, Request(source.name, spec, choices, options, nesting))
