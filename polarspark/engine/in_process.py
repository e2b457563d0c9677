"""Values and rows that the embedded engine's tasks take from, and leave in, the driver's memory.

Sail has no broadcast and no cache, and drops a sort that comes before a Python function. Its tasks
are threads of this process, though, so all three can be had without copying anything.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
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


def comes_from_python(frame: Any) -> bool:
    """Whether its last step is `mapInArrow`. Then it has no sort that `each_partition` loses."""
    return type(frame._plan).__name__ == "MapPartitions"


def each_partition(frame: DataFrame, work: Callable[[Batches], T]) -> list[T]:
    """Run `work` on every partition that has rows, and return its results in their order."""
    from pyspark.sql import functions as F

    results: dict[int, T] = {}
    reference = Reference((work, results))

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        work, results = reference.value
        filled = (batch for batch in batches if batch.num_rows)
        for first in filled:
            rows = (_without_last(batch) for batch in itertools.chain([first], filled))
            results[first.columns[-1][0].as_py()] = work(rows)
        return iter(())

    frame.select("*", F.spark_partition_id().alias("__partition")).mapInArrow(
        run, "nothing int"
    ).collect()
    reference.destroy()
    return [results[number] for number in sorted(results)]


def _without_last(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.select(range(batch.num_columns - 1))


def generate(
    spark: SparkSession, tasks: int, rows_of: Callable[[int], Batches], schema: StructType | str
) -> DataFrame:
    """A DataFrame whose partition n is `rows_of(n)`. That function lives as long as it does."""
    reference = Reference(rows_of)

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for number in batch.column(0).to_pylist():
                yield from reference.value(number)

    return spark.range(0, tasks, 1, max(tasks, 1)).mapInArrow(run, schema)


def copy(frame: DataFrame) -> DataFrame:
    """The same rows in the same partitions, computed now and freed with their last reader."""
    partitions = each_partition(frame, list)
    return generate(frame.sparkSession, len(partitions), partitions.__getitem__, frame.schema)
