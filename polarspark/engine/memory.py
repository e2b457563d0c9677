"""Refuse early what cannot fit in memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from polarspark.engine import machine, runtime
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_ANY_TASK_HOLDS = 2**28


def total_bytes() -> int:
    """The driver's memory."""
    return machine.memory_bytes()


def check_memory(needed_bytes: float, what: str, cure: str) -> None:
    """Stop if `what` would take more than half of the driver's memory."""
    _check(needed_bytes, total_bytes() / 2, f"{what} would need", "this driver", cure)


def check_task_memory(spark: SparkSession, needed_bytes: float, what: str, cure: str) -> None:
    """Stop if the tasks that share an executor, each holding `what`, would take half of it."""
    if needed_bytes > _ANY_TASK_HOLDS:
        memory, tasks = _an_executor(spark)
        who = f"each of an executor's {tasks} tasks"
        _check(needed_bytes, memory / 2 / tasks, f"{what} would need, in every task,", who, cure)


def _an_executor(spark: SparkSession) -> tuple[int, int]:
    """Its memory, and how many tasks it runs at once."""

    def measure(_: Any) -> Iterator[pa.RecordBatch]:
        yield pa.RecordBatch.from_pydict(
            {"memory": [machine.memory_bytes()], "cores": [machine.cores()]}
        )

    asked = spark.range(0, 1, 1, 1).mapInArrow(measure, "memory long, cores long")
    (found,) = runtime.collect(asked).to_pylist()
    cores = int(runtime.setting(spark, "spark.executor.cores") or found["cores"])
    return found["memory"], min(cores, runtime.parallelism(spark))


def _check(needed: float, allowed: float, would_need: str, who: str, cure: str) -> None:
    if needed > allowed:
        raise InputError(
            f"{would_need} {needed / 2**30:,.1f} GiB, and {who} can spare "
            f"{allowed / 2**30:,.1f} GiB. {cure}"
        )
