"""Write a table as a folder of files that looks the same whichever engine wrote it."""

import uuid
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from polarspark.engine import embedded, in_process, runtime
from polarspark.engine.paths import HadoopPath, Location
from polarspark.errors import InputError

_ROWS_A_GROUP = 2**20
_DONE = "_SUCCESS"


def read_parquet(spark: SparkSession, folder: Location, schema: StructType) -> DataFrame:
    """A table that was written here. Given the schema, Spark need not open a file to find it."""
    if embedded.is_running():  # it would insist on the lists that the schema says hold no null
        schema = schema.toNullable()
    return spark.read.schema(schema).parquet(runtime.literal(folder.uri))


def write_parquet(frame: DataFrame, folder: Location) -> None:
    if isinstance(folder, HadoopPath) or not embedded.is_running():
        frame.write.parquet(folder.uri)
        if not folder.exists():
            raise InputError(
                f"Spark wrote {folder} on a disk that this machine does not see. Name a folder "
                "that both this machine and the executors reach."
            )
        return
    # Sail's own writer deals rows out to four files, and writes nothing for an empty table.
    schema = runtime.arrow_schema(frame.schema)
    may_repeat = [field.name for field in schema if not pa.types.is_binary(field.type)]

    def write(batches: in_process.Batches) -> str:
        name = f"{uuid.uuid4().hex}.parquet"
        with (
            (folder / name).open_to_write() as file,
            pq.ParquetWriter(file, schema, use_dictionary=may_repeat) as writer,
        ):
            for group in _row_groups(batches):
                writer.write_table(group.cast(schema))
        return name

    folder.mkdir()
    _finish(folder, in_process.each_partition(frame, write) or [write([])])


def _row_groups(batches: in_process.Batches) -> Iterator[pa.Table]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= _ROWS_A_GROUP:
            yield pa.Table.from_batches(held)
            held, rows = [], 0
    if held:
        yield pa.Table.from_batches(held)


def write_arrow(table: pa.Table, folder: Location) -> None:
    """A table on the driver as Parquet, without a query."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    (folder / "part-00000.parquet").write_bytes(sink.getvalue().to_pybytes())
    (folder / _DONE).write_bytes(b"")


def write_csv(frame: DataFrame, folder: Location) -> None:
    frame.write.csv(
        folder.uri,
        header=True,
        escape='"',
        ignoreLeadingWhiteSpace=False,
        ignoreTrailingWhiteSpace=False,
    )
    if embedded.is_running():
        if not folder.exists():
            (folder / "header.csv").write_bytes(f"{','.join(frame.columns)}\n".encode())
        _finish(folder, folder.names())


def _finish(folder: Location, names: list[str]) -> None:
    """Name the files as Spark does, since programs look for `part-*` and wait for `_SUCCESS`."""
    for number, name in enumerate(names):
        (folder / name).rename(f"part-{number:05}.{name.rpartition('.')[2]}")
    (folder / _DONE).write_bytes(b"")
