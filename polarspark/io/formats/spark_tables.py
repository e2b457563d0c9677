"""What Spark reads: a DataFrame, and the formats `table`, `delta` and `orc`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.paths import locate
from polarspark.errors import InputError
from polarspark.io.formats import json_records, listing
from polarspark.io.formats.base import HEAD_ROWS, RawTable, Request, as_tables
from polarspark.io.formats.sources import Source
from polarspark.io.table.cells import TIME_TYPE
from polarspark.io.table.columns import find_columns, match_columns

_HEAD_CELLS = 1_000_000
_KNOWN_TO_ARROW = (
    *(T.StringType, T.NumericType, T.BooleanType, T.ArrayType),
    *(T.DateType, T.TimestampType, T.TimestampNTZType),
)


def is_table(source: Source, _: Request) -> bool:
    return source.name.startswith("table:")


def open_catalog_table(source: Source, request: Request) -> RawTable:
    return _open(lambda: source.spark.read.table(source.name.removeprefix("table:")), request)


def is_delta(source: Source, _: Request) -> bool:
    """Its Parquet files hold deleted rows too, so it must never be taken for a folder of those."""
    if source.local or runtime.hadoop(source.spark):
        return (locate(source.spark, source.local or source.name) / "_delta_log").is_dir()
    commits = f"{source.name.rstrip('/')}/_delta_log/*.json"
    return bool(listing.listed_by_spark(source.spark, commits))


def open_delta(source: Source, request: Request) -> RawTable:
    def load() -> DataFrame:
        try:
            frame = source.spark.read.format("delta").load(source.root)
            frame.schema  # noqa: B018 (Connect finds out only now)
        except Exception as error:
            if "DATA_SOURCE_NOT_FOUND" not in str(error):
                raise
            raise InputError(
                f"{source.name} is a Delta table, and this Spark lacks Delta Lake's jar. Start it "
                "with the package io.delta:delta-spark and Delta's session extension, use "
                "`--engine embedded`, or save the table's current rows as Parquet."
            ) from None
        return frame

    return _open(load, request)


def is_orc(source: Source, _: Request) -> bool:
    return source.head.startswith(b"ORC") and b"\0" in source.head


def open_orc(source: Source, request: Request) -> RawTable:
    if packed := next((file for file in source.files if not file.is_plain), None):
        raise InputError(f"Spark cannot read ORC that is packed. Unpack {packed.path}.")
    return _open(lambda: load_files(source, "orc"), request)


def load_files(source: Source, format: str) -> DataFrame:
    """File by file, since in a folder Spark would miss subfolders and trip over a README."""
    reader = source.spark.read.format(format)
    if any("=" in folder for file in source.files for folder in file.folders):
        reader = reader.option("basePath", source.local.uri if source.local else source.name)
    frame = reader.load(source.spark_paths())
    frame.schema  # noqa: B018 (Connect finds out only now)
    return frame


def _open(load: Callable[[], DataFrame], request: Request) -> RawTable:
    try:
        frame = load()
        frame.schema  # noqa: B018
    except AnalysisException as error:
        cause = str(error).splitlines()[0]
        cure = "Use `--engine spark`" if "No data source found" in cause else "Check its name"
        raise InputError(f"Cannot read {request.name}. {cure}. {cause}") from None
    return open_frame(frame, request)


def open_frame(frame: DataFrame, request: Request) -> RawTable:
    names, types = tuple(frame.columns), [field.dataType for field in frame.schema]
    depths = [_depth(each) for each in types]
    if holds_records(names, depths, request):
        return _open_nested(frame, request)
    positions = flat_positions(names, depths, request)
    kinds = {field: request.kind_of(field) for field in positions}
    numbered = frame.toDF(*(f"c{at}" for at in range(len(names))))

    def for_arrow(at: int, kind: str) -> str:
        is_ready = kind == "id" or isinstance(types[at], _KNOWN_TO_ARROW)
        return f"c{at}" if is_ready else f"CAST(c{at} AS STRING)"

    # As SQL text, since each call on a Column is a round trip to the JVM.
    selected = numbered.selectExpr(
        *(f"{for_arrow(at, kinds[field])} AS `{field}`" for field, at in positions.items())
    )

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        return (cells_table(table.columns, kinds) for table in as_tables(batches))

    def sample(field: str) -> list[str | None]:
        if kinds[field] == "time" and not isinstance(types[positions[field]], T.StringType):
            return []  # only text has a format to find
        cells = selected.select(F.col(field).cast("string")).dropna().limit(HEAD_ROWS)
        return [row[0] for row in cells.collect()]

    def head() -> list[list[str | None]]:
        cells = ", ".join(f"CAST(c{at} AS STRING)" for at in range(len(names)))
        rows = numbered.limit(head_length(names)).selectExpr(f"array({cells})").collect()
        return [row[0] for row in rows]

    columns = {field: names[at] for field, at in positions.items()}
    id_types = {field: types[at] for field, at in positions.items() if kinds[field] == "id"}
    return RawTable(request.name, selected, parse, columns, names, sample, head, id_types)


def _open_nested(frame: DataFrame, request: Request) -> RawTable:
    lines = frame.select(F.to_json(F.struct("*")))
    sample = [json.loads(row[0]) for row in lines.head(json_records.SAMPLE_RECORDS // 10)]

    def runs_in(batches: Iterable[pa.RecordBatch]) -> Iterator[json_records.Run]:
        yield json_records.of_lines(batch.column(0) for batch in batches), None

    return json_records.open_records(lines, runs_in, sample, request)


def _depth(data_type: T.DataType) -> int:
    if isinstance(data_type, T.ArrayType):
        return 1 + _depth(data_type.elementType)
    return 2 if isinstance(data_type, T.StructType | T.MapType) else 0


def head_length(names: Sequence[str]) -> int:
    return max(min(HEAD_ROWS, _HEAD_CELLS // max(len(names), 1)), 1)


def holds_records(names: Sequence[str], depths: Sequence[int], request: Request) -> bool:
    """Whether a table still has an API's nested columns, as `spark.read.json` gives them.

    A column's depth is 0 for plain values, 1 for lists of them, and more for anything else.
    """
    if request.nesting is None:
        return False
    matched = find_columns(request.spec, names, {}).values()
    nested = (at for at, depth in enumerate(depths) if depth > 1)
    return any(names[at] in request.nesting.columns or at in matched for at in nested)


def flat_positions(names: Sequence[str], depths: Sequence[int], request: Request) -> dict[str, int]:
    positions = match_columns(request.spec, names, request.choices, request.name)
    for field, at in positions.items():
        if depths[at] > (request.kind_of(field) == "text"):
            raise InputError(f"The column {names[at]} of {request.name} is nested. Flatten it.")
    return positions


def cells_table(columns: Sequence[pa.ChunkedArray], kinds: dict[str, str]) -> pa.Table:
    """Typed columns as the fields of a raw table."""
    cells = [
        _as_ids(column) if kind == "id" else as_cells(column, kind)
        for column, kind in zip(columns, kinds.values(), strict=True)
    ]
    return pa.table([*cells, pa.nulls(len(cells[0]), pa.string())], [*kinds, "reason"])


def _as_ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    plain = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
    return column.cast(plain.get(column.type, column.type))


def as_cells(column: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    """Doubles, UTC times or text. A date, or a time without a zone, is taken as UTC."""
    is_a = pa.types
    if is_a.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_a.is_timestamp(column.type) or (kind == "time" and is_a.is_date(column.type)):
        column = column.cast(pa.timestamp("us"), safe=False)
        return column.cast(TIME_TYPE if kind == "time" else pa.string())
    if is_a.is_nested(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    numeric = (is_a.is_integer, is_a.is_floating, is_a.is_decimal, is_a.is_boolean)
    is_number = kind != "text" and any(test(column.type) for test in numeric)
    return column.cast(pa.float64(), safe=False) if is_number else column.cast(pa.string())
