"""Gather each user's rows in one task, shuffling a few packed tables instead of every row.

A bucket is a range of a hash of the id's text. So users keep one order, by hash and then by id,
whatever the number of buckets and whatever the type of the id.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from polarspark.engine import embedded, in_process, runtime
from polarspark.engine.stash import Stash, table_in
from polarspark.kernels.ids import hash_ids

Scattered = Iterator[tuple[int, pa.Table]]
SCATTER_ROWS = 1_000_000
_BUCKET_BYTES, _TASK_BYTES, _MAX_BUCKETS = 32 * 2**20, 512 * 2**20, 4096


class Spread(NamedTuple):
    """Into how many buckets, and over how many tasks. Neither changes any result."""

    buckets: int
    tasks: int

    @classmethod
    def of(cls, spark: SparkSession, size_bytes: int | None) -> "Spread":
        """A bucket must fit in a task's memory, and on Spark 3.5 all of a task's in one batch."""
        cores = runtime.parallelism(spark)
        if size_bytes is None:
            return cls(8 * cores, cores)
        tasks = min(cores * -(-max(size_bytes, 1) // (cores * _TASK_BYTES)), _MAX_BUCKETS)
        per_task = -(-max(size_bytes, 1) // (tasks * _BUCKET_BYTES))
        return cls(tasks * min(per_task, _MAX_BUCKETS // tasks), tasks)


def scatter(table: pa.Table, column: str, buckets: int) -> Scattered:
    """Split a table by the hash of one column."""
    ids = pc.dictionary_encode(table[column].combine_chunks())
    of_id = ((hash_ids(ids.dictionary) >> np.uint64(32)) * np.uint64(buckets)) >> np.uint64(32)
    return split(table, of_id.astype(np.uint16)[ids.indices.to_numpy()])


def split(table: pa.Table, bucket_of_row: np.ndarray) -> Scattered:
    ordered = table.take(np.argsort(bucket_of_row, kind="stable"))
    sizes = np.bincount(bucket_of_row)
    for bucket, start in zip(
        np.flatnonzero(sizes), (np.cumsum(sizes) - sizes)[sizes > 0], strict=True
    ):
        yield int(bucket), ordered.slice(start, sizes[bucket])


def to_bytes(table: pa.Table) -> bytes:
    return Stash().put_table(table)


def from_bytes(cell: pa.Scalar) -> pa.Table:
    return table_in(cell)


def freeze(value: Any) -> bytes:
    """Any value as a cell, to pass between the stages of one job. It is never stored."""
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def thaw(cell: pa.Scalar) -> Any:
    return pickle.loads(cell.as_buffer())


def shuffle(
    frame: DataFrame,
    before: Callable[[Iterable[pa.RecordBatch]], Scattered],
    after: Callable[[int, list[pa.Table]], Iterable[pa.RecordBatch]],
    schema: StructType | str,
    tasks: int,
) -> DataFrame:
    """`before` deals a partition out to buckets; `after` gets all the tables of a bucket."""
    if embedded.is_running():
        return _shuffle_in_process(frame, before, after, schema, tasks)
    stash = Stash.of(frame.sparkSession)

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for bucket, table in before(batches):
            columns = [pa.array([bucket], pa.int32()), pa.array([stash.put_table(table)])]
            yield pa.RecordBatch.from_arrays(columns, ["bucket", "data"])

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        parts = (part for batch in batches for part in zip(*batch.columns, strict=True))
        for bucket, cells in groupby(parts, key=lambda part: part[0].as_py()):
            yield from after(bucket, [from_bytes(data) for _, data in cells])

    # Hashing so few keys would load the tasks unevenly: pick a key that hashes to each in turn.
    wanted = F.pmod(F.col("bucket"), F.lit(tasks))
    keys = F.filter(
        F.sequence(F.lit(0), F.lit(12 * tasks)),
        lambda key: F.pmod(F.hash(key), F.lit(tasks)) == wanted,
    )
    packed = frame.mapInArrow(pack, "bucket int, data binary")
    routed = packed.withColumn("route", F.try_element_at(keys, F.lit(1))).repartition(
        tasks, "route"
    )
    return routed.sortWithinPartitions("bucket").select("bucket", "data").mapInArrow(unpack, schema)


def _shuffle_in_process(
    frame: DataFrame,
    before: Callable[[Iterable[pa.RecordBatch]], Scattered],
    after: Callable[[int, list[pa.Table]], Iterable[pa.RecordBatch]],
    schema: StructType | str,
    tasks: int,
) -> DataFrame:
    tables: dict[int, list[pa.Table]] = {}
    for dealt in in_process.each_partition(frame, lambda batches: list(before(batches))):
        for bucket, table in dealt:
            tables.setdefault(bucket, []).append(table)

    def rows_of(task: int) -> Iterator[pa.RecordBatch]:
        for bucket in sorted(tables)[task::tasks]:
            yield from after(bucket, list(tables[bucket]))

    return in_process.generate(frame.sparkSession, tasks, rows_of, schema)
