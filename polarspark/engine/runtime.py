"""The only code that tells classic Spark from Spark Connect, and Spark 3.5 from 4."""

from __future__ import annotations

import inspect
import pickle
import re
import tempfile
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa

from polarspark.engine import embedded, in_process, machine
from polarspark.engine.failures import plain_errors
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import DataType, StructType

T = TypeVar("T")

# Spark Connect refuses a message of more than 128 MiB, and a closure travels in one.
MAX_CLOSURE_BYTES = 120 * 2**20
_ROWS_A_BATCH = 50_000


def context(spark: SparkSession) -> SparkContext | None:
    """The SparkContext, or None where there is none to be had (Connect, serverless)."""
    try:
        return spark.sparkContext
    except Exception:  # each platform refuses with an error class of its own
        return None


def hadoop(spark: SparkSession) -> tuple[Any, Any] | None:
    """Hadoop's `Path` class and the session's file system settings, on classic Spark."""
    sc: Any = context(spark)
    if sc is None:
        return None
    return sc._jvm.org.apache.hadoop.fs.Path, spark._jsparkSession.sessionState().newHadoopConf()


def tasks_see_local_files(spark: SparkSession) -> bool:
    """Whether a task may open a local path itself. A Connect server has a disk of its own."""
    return embedded.is_running() or context(spark) is not None


def parallelism(spark: SparkSession) -> int:
    """How many tasks run at once."""
    if sc := context(spark):
        return sc.defaultParallelism
    if embedded.is_running():
        return machine.cores()
    partitions = spark.range(4096).selectExpr("spark_partition_id() AS number")
    return partitions.selectExpr("max(number) + 1").collect()[0][0]


def estimated_bytes(frame: DataFrame) -> int:
    """The size of the files and tables that a DataFrame reads, as far as the optimizer knows."""
    if context(frame.sparkSession) is None:
        return 0
    # Not of the whole plan: it takes a join for the product of its sides.
    leaves = frame._jdf.queryExecution().optimizedPlan().collectLeaves()
    sizes = (int(str(leaves.apply(n).stats().sizeInBytes())) for n in range(leaves.size()))
    return sum(size for size in sizes if size < 2**50)  # it says "unknown" with a huge number


def hush_accumulators(spark: SparkSession) -> None:
    """Their thread prints a stack trace when the JVM hangs up, and a job uses none of them."""
    if server := getattr(context(spark), "_accumulatorServer", None):
        server.handle_error = lambda *_: None


def stop(spark: SparkSession) -> Any:
    """Stop a session; returns the process of its JVM, if this program started one."""
    sc: Any = context(spark)
    process = sc and getattr(sc._gateway, "proc", None)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # the JVM may be gone
        spark.stop()
    if sc:
        sc.stop()  # without a JVM, only a second call makes way for another session
    return process


def end_jvm(process: Any) -> None:
    """End the JVM of a stopped session, such that this program can start another."""
    from pyspark import SparkContext

    if process:
        with suppress(Exception):
            SparkContext._gateway.close()  # type: ignore[union-attr]
        process.terminate()
        process.wait()
        SparkContext._gateway = SparkContext._jvm = None


@dataclass(frozen=True)
class _Workspace:
    scratch_dir: str | None
    releases: ExitStack
    is_temporary: bool = False
    memo: dict[Any, Any] = field(default_factory=dict)


_current: ContextVar[_Workspace | None] = ContextVar("polarspark_workspace", default=None)


@contextmanager
def workspace(scratch_dir: str | None = None) -> Iterator[None]:
    """Keep intermediate results until the block ends, then release them all.

    Every library call opens one, and an inner one defers to the outer. Open your own around
    several calls so that they share the work. A DataFrame stays valid afterwards: Spark
    recomputes it. `scratch_dir` is a folder that all executors reach. It takes MLlib's
    checkpoints and, where caching is refused, the intermediate tables; emptying it is yours.
    """
    with ExitStack() as own, plain_errors():
        outer = _current.get() or _Workspace(None, own)
        token = _current.set(replace(outer, scratch_dir=scratch_dir or outer.scratch_dir))
        try:
            yield
        finally:
            _current.reset(token)


@contextmanager
def temporary() -> Iterator[None]:
    """A workspace that releases at its own end, even inside another. Nothing made in it may be
    used afterwards: it is for a job, or for the body of a loop.
    """
    with ExitStack() as own:
        own.callback(
            _current.reset, _current.set(_Workspace(scratch_dir(), own, is_temporary=True))
        )
        yield


def is_temporary() -> bool:
    current = _current.get()
    return bool(current and current.is_temporary)


def memo() -> dict[Any, Any]:
    """Where calls share results for as long as the enclosing `workspace` lasts."""
    current = _current.get()
    return current.memo if current else {}


def scratch_dir() -> str | None:
    current = _current.get()
    return current.scratch_dir if current else None


def _on_exit(release: Any) -> None:
    def quietly() -> None:
        with suppress(Exception):  # a dead session must not hide the error that killed it
            release()

    if current := _current.get():
        current.releases.callback(quietly)


def materialize(frame: DataFrame) -> DataFrame:
    """The same rows, computed once for as long as the enclosing `workspace` lasts."""
    if _current.get() is None:
        return frame
    if embedded.is_running():
        return in_process.copy(frame)
    try:
        level = frame.storageLevel
        if not (level.useMemory or level.useDisk):  # what the user has cached is theirs to release
            frame.persist()
            _on_exit(frame.unpersist)
    except Exception:  # serverless compute refuses to cache
        if folder := scratch_dir():
            path = f"{folder}/{uuid.uuid4().hex}"
            frame.write.parquet(path)
            return frame.sparkSession.read.schema(frame.schema).parquet(literal(path))
    return frame


def literal(path: str) -> str:
    """A path that Spark's readers will not take for a glob."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)


@dataclass(frozen=True)
class Shared(Generic[T]):
    """A value that tasks can read, as `.value`."""

    _held: Any
    _is_broadcast: bool

    @property
    def value(self) -> T:
        return self._held.value if self._is_broadcast else self._held

    def destroy(self) -> None:
        """Free it for good. No DataFrame that reads it may run again."""
        if self._is_broadcast:
            self._held.destroy()


def share(spark: SparkSession, value: T) -> Shared[T]:
    """Send a value to the executors: a broadcast on classic Spark, a closure on Connect."""
    if sc := context(spark):
        broadcast: Any = sc.broadcast(value)
        _on_exit(lambda: broadcast._jbroadcast.isValid() and broadcast.unpersist())
        return Shared(broadcast, True)
    if embedded.is_running():
        return Shared(in_process.Reference(value), True)
    size = len(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    if size > MAX_CLOSURE_BYTES:
        raise InputError(
            f"The model takes {size / 2**20:,.0f} MiB, and Spark Connect carries at most "
            f"{MAX_CLOSURE_BYTES // 2**20} MiB to a task. Use a smaller model, or classic Spark."
        )
    return Shared(value, False)


@contextmanager
def checkpoints(spark: SparkSession) -> Iterator[bool]:
    """Give MLlib a checkpoint directory for the block, if one can be had; yields whether."""
    sc: Any = context(spark)
    if sc is None or sc.getCheckpointDir():
        yield sc is not None
        return
    with ExitStack() as stack:
        folder = scratch_dir()
        if folder is None and re.fullmatch(r"local(\[.*\])?", sc.master):
            folder = "file:" + stack.enter_context(tempfile.TemporaryDirectory())
        if folder:
            sc.setCheckpointDir(folder)
            stack.callback(sc._jsc.sc().setCheckpointDir, None)
        yield folder is not None


@contextmanager
def releasing_mllib(spark: SparkSession) -> Iterator[None]:
    """Uncache the factors that an ALS fit inside the block leaves behind; it offers no way to."""
    sc: Any = context(spark)
    before = set(sc._jsc.getPersistentRDDs().keys())
    try:
        yield
    finally:
        with suppress(Exception):
            for number, rdd in sc._jsc.getPersistentRDDs().items():
                if number not in before and re.match("user|item|rating", rdd.name() or ""):
                    rdd.unpersist()


def collect(frame: DataFrame) -> pa.Table:
    """A small DataFrame as an Arrow table on the driver."""
    spark_frame: Any = frame
    with plain_errors():
        if hasattr(type(frame), "toArrow"):
            return spark_frame.toArrow()
        if hasattr(type(frame), "_to_table"):
            return spark_frame._to_table()[0]
        batches = spark_frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else arrow_schema(frame.schema).empty_table()


def sorted_within_partitions(frame: DataFrame, *columns: str) -> DataFrame:
    """`sortWithinPartitions` for the input of `mapInArrow`, where Sail would skip that."""
    if not embedded.is_running():
        return frame.sortWithinPartitions(*columns)

    def sort(batches: in_process.Batches) -> Iterator[pa.RecordBatch]:
        if held := list(batches):
            table = pa.Table.from_batches(held).sort_by([(name, "ascending") for name in columns])
            yield from table.to_batches(_ROWS_A_BATCH)

    return frame.mapInArrow(sort, frame.schema)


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
