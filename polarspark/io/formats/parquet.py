"""The format `parquet`.

The tasks read local files with Arrow, which spares the trip through Spark's rows. They also read
what Spark refuses, such as the nanoseconds that pandas writes.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.formats import byte_ranges, json_records, spark_tables
from polarspark.io.formats.base import HEAD_ROWS, RawTable, Request, places
from polarspark.io.formats.byte_ranges import Range
from polarspark.io.formats.files import File
from polarspark.io.formats.sources import Source

_BATCH_ROWS, _BATCH_CELLS, _BATCH_BYTES = 250_000, 2**22, 2**26
_MAX_SPLIT_COLUMNS = 1000  # each task pays for every column, however few its rows
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(source: Source, _: Request) -> bool:
    return source.head.startswith(b"PAR1") and b"\0" in source.head


def open_parquet(source: Source, request: Request) -> RawTable:
    frame = None
    if not source.is_direct and all(file.is_plain for file in source.files):
        with suppress(Exception):  # Arrow reads it then, or says what is wrong with it
            frame = spark_tables.load_files(source, "parquet")
    if frame is not None:
        return spark_tables.open_frame(frame, request)
    size = 4 * sum(file.size for file in source.files)
    return replace(_open_with_arrow(source, request), known_size=size)


def _open_with_arrow(source: Source, request: Request) -> RawTable:
    schema = _schema(source)
    names, depths = tuple(schema.names), [_depth(each) for each in schema.types]
    frame, ranges_in = byte_ranges.deal(source, may_split=len(names) <= _MAX_SPLIT_COLUMNS)

    def first_rows(wanted: Sequence[str], count: int) -> Iterator[pa.Table]:
        for file in source.files:
            whole = Range(source.on_driver(file), 0, file.size)
            yield from (table for _, table in _read(whole, schema, wanted, count))

    def head_table(count: int) -> pa.Table:
        return next(first_rows(names, count), schema.empty_table())

    if spark_tables.holds_records(names, depths, request):

        def runs_in(batches: Iterable[pa.RecordBatch]) -> Iterator[json_records.Run]:
            for where in ranges_in(batches):
                for _, table in _read(where, schema, names, json_records.SAMPLE_RECORDS):
                    yield enumerate(table.to_pylist()), None

        records = head_table(json_records.SAMPLE_RECORDS).to_pylist()
        return json_records.open_records(frame, runs_in, records, request)

    positions = spark_tables.flat_positions(names, depths, request)
    columns = {field: names[at] for field, at in positions.items()}
    kinds = {field: request.kind_of(field) for field in positions}
    ids = {f: _id_type(schema[at].type) for f, at in positions.items() if kinds[f] == "id"}

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for where in ranges_in(batches):
            for before, table in _read(where, schema, list(columns.values()), _BATCH_ROWS):
                try:
                    read = [
                        column.cast(ids[field]) if field in ids else column
                        for field, column in zip(columns, table.columns, strict=True)
                    ]
                except pa.ArrowException:
                    raise InputError(
                        f"{where.file} has ids of another type than the first file. "
                        "Save all files with the same types."
                    ) from None
                numbers = np.arange(before + 1, before + len(table) + 1)
                place = places(f"{where.file.name}, row", numbers)
                yield spark_tables.cells_table(read, kinds).append_column("place", place)

    def sample(field: str) -> list[str | None]:
        if kinds[field] == "time" and _id_type(schema[positions[field]].type) != pa.string():
            return []  # only text has a format to find
        cells = (
            spark_tables.as_cells(table.column(0), "text").drop_null().to_pylist()
            for table in first_rows([columns[field]], HEAD_ROWS)
        )
        return next(filter(None, cells), [])

    def head() -> list[list[str | None]]:
        table = head_table(spark_tables.head_length(names))
        cells = [
            spark_tables.as_cells(column, "text").to_pylist() if depth < 2 else [None] * len(table)
            for column, depth in zip(table.columns, depths, strict=True)
        ]
        return [list(row) for row in zip(*cells, strict=True)]

    id_types = {field: runtime.spark_type(each) for field, each in ids.items()}
    return RawTable(source.name, frame, parse, columns, names, sample, head, id_types)


def _open_file(file: File) -> pq.ParquetFile:
    try:  # Spark writes times as INT96, whose early and late years overflow nanoseconds
        return pq.ParquetFile(file.seekable(), coerce_int96_timestamp_unit="us")
    except (OSError, pa.ArrowException):
        raise _damaged(file) from None


def _damaged(file: File) -> InputError:
    return InputError(
        f"{file} is damaged, cut short or of another format than the rest, or an executor cannot "
        "see it. Copy it again, or leave it out."
    )


def _partitions(file: File) -> dict[str, str | None]:
    """The columns that a file's folders stand for, as in year=2024."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.folders if "=" in folder)
    return {name: None if value == _NO_PARTITION else value for name, value in pairs}


def _schema(source: Source) -> pa.Schema:
    """The first file's columns, then the partitions: whole numbers if all are, as in Spark."""
    schema = _open_file(source.on_driver(source.files[0])).schema_arrow.remove_metadata()
    partitions = [_partitions(file) for file in source.files]
    for name in sorted(set(chain.from_iterable(partitions)) - set(schema.names)):
        values = {each.get(name) or "0" for each in partitions}
        data_type = pa.string()
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values):
            data_type = pa.int32() if max(abs(int(v)) for v in values) < 2**31 else pa.int64()
        schema = schema.append(pa.field(name, data_type))
    return schema


def _read(
    where: Range, schema: pa.Schema, names: Sequence[str], most_rows: int
) -> Iterator[tuple[int, pa.Table]]:
    """A range's share of its file's rows, as tables, each with the count of rows before it."""
    file, partitions = _open_file(where.file), _partitions(where.file)
    groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
    edges = np.cumsum([0, *(group.num_rows for group in groups)]).tolist()
    first, last = (edges[-1] * offset // where.file.size for offset in (where.start, where.stop))
    needed = [n for n in range(len(groups)) if edges[n] < last and edges[n + 1] > first]
    stored = set(file.schema_arrow.names).intersection(names)
    if not needed:
        return
    row_bytes = sum(group.total_byte_size for group in groups) // edges[-1] + 1
    size = max(min(most_rows, _BATCH_CELLS // len(names), _BATCH_BYTES // row_bytes), 1)
    before = edges[needed[0]]
    try:
        for batch in file.iter_batches(size, needed, list(stored), use_threads=False):
            start, stop = max(first - before, 0), min(last - before, len(batch))
            if start < stop:
                found = dict(zip(batch.schema.names, batch[start:stop].columns, strict=True))
                columns = [
                    found[name]
                    if name in stored
                    else pa.repeat(pa.scalar(partitions.get(name)), stop - start).cast(
                        schema.field(name).type
                    )
                    for name in names
                ]
                yield before + start, pa.table(columns, names)
            if (before := before + len(batch)) >= last:
                return
    except (OSError, pa.ArrowException):
        raise _damaged(where.file) from None


def _depth(data_type: pa.DataType) -> int:
    if pa.types.is_nested(data_type):
        return 1 + _depth(data_type.value_type) if hasattr(data_type, "value_type") else 2
    return 0


def _id_type(data_type: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    if pa.types.is_dictionary(data_type):
        return _id_type(data_type.value_type)
    if pa.types.is_unsigned_integer(data_type):
        return pa.decimal128(20, 0) if data_type.bit_width == 64 else pa.int64()
    if pa.types.is_timestamp(data_type):
        return pa.timestamp("us", "UTC")
    if pa.types.is_fixed_size_binary(data_type) or pa.types.is_large_binary(data_type):
        return pa.binary()
    is_a = pa.types
    kept = (is_a.is_integer, is_a.is_floating, is_a.is_decimal, is_a.is_binary, is_a.is_date32)
    return data_type if any(test(data_type) for test in kept) else pa.string()
