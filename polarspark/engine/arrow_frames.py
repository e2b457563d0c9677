"""Between DataFrames and Arrow, on the driver and on the way into a task."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from polarspark.engine import embedded, in_process
from polarspark.engine.failures import input_errors

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import DataType, StructType

_ROWS_A_BATCH = 50_000


def collect(frame: DataFrame) -> pa.Table:
    """A small DataFrame as an Arrow table on the driver."""
    spark_frame: Any = frame
    with input_errors():
        if embedded.is_running() and in_process.comes_from_python(frame):
            return _table(frame, list(chain(*in_process.each_partition(frame, list))))
        if hasattr(type(frame), "toArrow"):
            return spark_frame.toArrow()
        if hasattr(type(frame), "_to_table"):
            return spark_frame._to_table()[0]
        return _table(frame, spark_frame._collect_as_arrow())


def _table(frame: DataFrame, batches: list[pa.RecordBatch]) -> pa.Table:
    return pa.Table.from_batches(batches) if batches else arrow_schema(frame.schema).empty_table()


def distribute(spark: SparkSession, table: pa.Table, schema: StructType | str) -> DataFrame:
    """An Arrow table on the driver as a DataFrame; columns are matched by position."""
    empty = spark.createDataFrame([], schema)
    table = table.rename_columns(empty.columns).cast(arrow_schema(empty.schema))
    if embedded.is_running():
        batches = table.to_batches(_ROWS_A_BATCH)
        return in_process.generate(spark, 1, lambda _: batches, empty.schema)
    # Only its signature tells: Databricks 15.4 and 16.4 both say 3.5, and both have `toArrow`.
    if "pa.Table" in str(inspect.signature(spark.createDataFrame)):
        return spark.createDataFrame(table, empty.schema)
    return spark.createDataFrame(list(zip(*table.to_pydict().values(), strict=True)), empty.schema)


def sorted_within_partitions(frame: DataFrame, *columns: str) -> DataFrame:
    """`sortWithinPartitions` for the input of `mapInArrow`, where Sail would skip that."""
    if not embedded.is_running():
        return frame.sortWithinPartitions(*columns)

    def sort(batches: in_process.Batches) -> Iterator[pa.RecordBatch]:
        if held := list(batches):
            table = pa.Table.from_batches(held).sort_by([(name, "ascending") for name in columns])
            yield from table.to_batches(_ROWS_A_BATCH)

    return frame.mapInArrow(sort, frame.schema)


def arrow_schema(schema: StructType) -> pa.Schema:
    """The Arrow schema that `mapInArrow` expects for a Spark schema, all of it nullable."""
    from pyspark.sql.pandas.types import to_arrow_type

    def convert(data_type: DataType) -> pa.DataType:
        is_time = data_type.typeName() == "timestamp"  # Spark 4 would ask for a time zone
        return pa.timestamp("us", "UTC") if is_time else to_arrow_type(data_type)

    return pa.schema([(field.name, convert(field.dataType)) for field in schema])


def spark_type(arrow_type: pa.DataType) -> DataType:
    from pyspark.sql.pandas.types import from_arrow_type

    return from_arrow_type(pa.string() if pa.types.is_null(arrow_type) else arrow_type)
