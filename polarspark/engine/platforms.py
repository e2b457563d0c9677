"""What kind of Spark a session is on, and what that can tell."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from polarspark.engine import embedded, machine

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame, SparkSession

_LEAF_SIZE = re.compile(
    r"(?m)^[ :+-]*(?:\w*Relation|LogicalRDD).*sizeInBytes=([\d.]+) ([KMGT]?)i?B"
)


def context(spark: SparkSession) -> SparkContext | None:
    """The SparkContext, or None where there is none to be had (Connect, serverless)."""
    try:
        return spark.sparkContext
    except Exception:  # each platform refuses with an error class of its own
        return None


def setting(spark: SparkSession, name: str) -> str | None:
    """Its value or default; None if it has neither, or if the platform does not tell."""
    try:
        return spark.conf.get(name)
    except Exception:
        return None


def hadoop(spark: SparkSession) -> tuple[Any, Any] | None:
    """The JVM and the session's file system settings, on classic Spark."""
    sc: Any = context(spark)
    if sc is None:
        return None
    return sc._jvm, spark._jsparkSession.sessionState().newHadoopConf()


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


def python_tasks(wanted: int) -> int:
    """Into how many tasks to cut work that is mostly Python. The embedded engine's tasks share one
    interpreter, and take longer when they fight over it than one alone does.
    """
    return 1 if embedded.is_running() else wanted


def estimated_bytes(frame: DataFrame) -> int:
    """The size of the files and tables that a DataFrame reads, as far as the optimizer knows.

    It is not the size of the whole plan, which takes a join for the product of its sides.
    """
    spark_frame: Any = frame
    if embedded.is_running():
        return 0
    if context(frame.sparkSession) is None:
        sizes = _LEAF_SIZE.findall(spark_frame._explain_string(mode="cost"))
        return sum(
            int(float(number) * 1024 ** " KMGT".index(unit or " ")) for number, unit in sizes
        )
    leaves = spark_frame._jdf.queryExecution().optimizedPlan().collectLeaves()
    exact = (int(str(leaves.apply(n).stats().sizeInBytes())) for n in range(leaves.size()))
    return sum(size for size in exact if size < 2**50)  # it says "unknown" with a huge number


def literal(path: str) -> str:
    """A path that Spark's readers will not take for a glob."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)


def is_local(spark: SparkSession) -> bool:
    """Whether Spark runs in local mode, with no executor that could be lost."""
    return bool(re.fullmatch(r"local(\[.*\])?", setting(spark, "spark.master") or ""))
