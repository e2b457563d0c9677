"""The session of a job: the user's if there is one, else one of ours on the better engine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from polarspark.engine import embedded, runtime
from polarspark.engine.local_spark import check_java, start_local, users_settings
from polarspark.errors import InputError


@dataclass(frozen=True)
class Demands:
    """What a job asks of an engine."""

    engine: str = "auto"  # the user's choice
    needs_spark: str | None = None  # what in the job the embedded engine cannot do
    is_small: bool = False  # whether starting a JVM would cost more than the JVM gains


def starts_own_engine() -> bool:
    """False under spark-submit, over Connect, on Databricks, and beside an active session."""
    given = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"}
    return not (given & os.environ.keys() or SparkSession.getActiveSession())


def choose_engine(demands: Demands) -> str:
    """`embedded` or `spark`, for a job that was handed no session."""
    is_users = not starts_own_engine() or "spark.master" in users_settings()
    if demands.engine == "embedded" and not embedded.is_running():
        if is_users:
            raise InputError(
                "`--engine embedded` would replace the Spark session or master that you have "
                "set up. Leave the option out."
            )
        if demands.needs_spark:
            raise InputError(f"{demands.needs_spark} needs Spark. Use `--engine spark`.")
        return "embedded"
    if demands.engine == "spark" or is_users or demands.needs_spark or embedded.why_missing():
        return "spark"
    return "embedded" if (demands.is_small and not users_settings()) or not has_java() else "spark"


def has_java() -> bool:
    try:
        return bool(check_java())
    except InputError:
        return False


@contextmanager
def job_session(job: str, demands: Demands | None = None) -> Iterator[SparkSession]:
    """A session for one job. It is stopped afterwards only if the job started it."""
    demands = demands or Demands()
    if choose_engine(demands) == "embedded":
        with embedded.embedded_session() as spark:
            yield spark
    elif SparkSession.getActiveSession() or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        yield SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    else:
        with _own_session(job, demands) if starts_own_engine() else _submitted_session() as spark:
            runtime.hush_accumulators(spark)
            yield spark


@contextmanager
def _own_session(job: str, demands: Demands) -> Iterator[SparkSession]:
    # MLlib's vector code crawls until the optimizing compiler has seen it.
    spark = start_local(f"polarspark {job}", is_light=demands.is_small and not demands.needs_spark)
    try:
        yield spark
    finally:
        runtime.end_jvm(runtime.stop(spark))


@contextmanager
def _submitted_session() -> Iterator[SparkSession]:
    spark = SparkSession.builder.getOrCreate()
    if (sc := runtime.context(spark)) and not _sets_own_logging(spark):
        sc.setLogLevel("WARN")
    try:
        yield spark
    finally:
        runtime.stop(spark)


def _sets_own_logging(spark: SparkSession) -> bool:
    in_conf_dir = Path(os.environ.get("SPARK_CONF_DIR", ""), "log4j2.properties").exists()
    java_options = spark.conf.get("spark.driver.extraJavaOptions", "") or ""
    return in_conf_dir or "log4j" in java_options or bool(spark.conf.get("spark.log.level", ""))
