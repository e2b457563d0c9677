"""Values and rows that the embedded engine's tasks take from, and leave in, the driver's memory.

Sail has no broadcast and no cache, and drops a sort that comes before a Python function. Its tasks
are threads of this process, though, so all three can be had without copying anything.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

T = TypeVar("T")
Batches = Iterable[pa.RecordBatch]

_references: weakref.WeakValueDictionary[int, Reference] = weakref.WeakValueDictionary()
_numbers = itertools.count()


class Reference:
    """Like a broadcast, but a task gets the very object: only its number is pickled."""

    def __init__(self, value: Any) -> None:
        self.value, self._number = value, next(_numbers)
        _references[self._number] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self._number,)

    def destroy(self) -> None:
        del self.value


def _find(number: int) -> Reference:
    return _references[number]


@dataclass(frozen=True)
class _Task:
    """For `mapInArrow`. A closure would take milliseconds to pickle whenever a plan is sent."""

    function: Reference

    def __call__(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        return iter(self.function.value(batches))


def comes_from_python(frame: Any) -> bool:
    """Whether its last step is `mapInArrow`. Then it has no sort that `each_partition` loses."""
    return type(frame._plan).__name__ == "MapPartitions"


def each_partition(frame: DataFrame, work: Callable[[Batches], T]) -> list[T]:
    """Run `work` on every partition that has rows, and return its results in their order."""
    from pyspark.sql import functions as F
    from pyspark.sql.types import IntegerType, StructField, StructType

    results: dict[int, T] = {}
    task = _Task(Reference(partial(_work_on_partition, work, results)))
    numbered = frame.select("*", F.spark_partition_id().alias("__partition"))
    numbered.mapInArrow(task, StructType([StructField("nothing", IntegerType())])).collect()
    task.function.destroy()
    return [results[number] for number in sorted(results)]


def _work_on_partition(
    work: Callable[[Batches], T], results: dict[int, T], batches: Batches
) -> Batches:
    filled = (batch for batch in batches if batch.num_rows)
    if (first := next(filled, None)) is not None:
        columns = range(first.num_columns - 1)
        rows = (batch.select(columns) for batch in itertools.chain([first], filled))
        results[first.columns[-1][0].as_py()] = work(rows)
    return ()


def generate(
    spark: SparkSession, tasks: int, rows_of: Callable[[int], Batches], schema: StructType | str
) -> DataFrame:
    """A DataFrame whose partition n is `rows_of(n)`. That function lives as long as it does."""

    def rows(batches: Batches) -> Batches:
        for batch in batches:
            for number in batch.column(0).to_pylist():
                yield from rows_of(number)

    return spark.range(0, tasks, 1, max(tasks, 1)).mapInArrow(_Task(Reference(rows)), schema)


def copy(frame: DataFrame) -> DataFrame:
    """The same rows in the same partitions, computed now and freed with their last reader."""
    partitions = each_partition(frame, list)
    return generate(frame.sparkSession, len(partitions), partitions.__getitem__, frame.schema)
