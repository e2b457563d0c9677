"""Rows that are computed once, and then no longer depend on what they were computed from."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import embedded, in_process, platforms, runtime
from polarspark.engine.paths import locate


@dataclass(frozen=True)
class Held:
    """Unless `is_copy`, Spark may compute `frame` again from its source."""

    frame: DataFrame
    is_copy: bool
    release: Callable[[], Any] = lambda: None


def hold(frame: DataFrame) -> Held:
    """Copy the rows to the best place that this session has.

    In local mode that is Spark's own storage, which frees them once nothing refers to them. On a
    cluster an executor may be lost, so it is the scratch or checkpoint folder. Without either,
    caching is all that can be done. Inside `runtime.temporary` no result outlives the block, so
    nothing is copied.
    """
    spark = frame.sparkSession
    if runtime.is_temporary():
        return Held(runtime.materialize(frame), is_copy=True)
    if _can_checkpoint_locally(spark):
        copy = in_process.copy(frame) if embedded.is_running() else frame.localCheckpoint()
        return Held(copy, True, lambda: _free_checkpoint(copy))
    context = runtime.context(spark)
    if folder := runtime.scratch_dir() or (context and context.getCheckpointDir()):
        path = f"{folder}/{uuid.uuid4().hex}"
        frame.write.parquet(path)
        copy = spark.read.schema(frame.schema).parquet(runtime.literal(path))
        return Held(copy, True, lambda: locate(spark, path).delete())
    # A plan of its own, or Spark would serve a later reading of the same path from this cache.
    own = frame.where(F.lit(uuid.uuid4().hex) != "")
    with suppress(Exception):  # serverless compute refuses to cache
        return Held(own.persist(), False, own.unpersist)
    return Held(frame, is_copy=False)


def _can_checkpoint_locally(spark: SparkSession) -> bool:
    if embedded.is_running():
        return True
    is_local = platforms.is_local(spark)
    if is_local and runtime.context(spark) is None:
        try:
            spark.range(0).localCheckpoint()  # Connect has it only from Spark 4
        except Exception:
            return False
    return is_local


def _free_checkpoint(frame: DataFrame) -> None:
    if runtime.context(frame.sparkSession):  # Connect frees it with the last reference
        frame._jdf.logicalPlan().rdd().unpersist(False)
