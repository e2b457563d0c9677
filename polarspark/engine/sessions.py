"""The session of a job: the user's if there is one, else one of ours on the better engine."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from polarspark.engine import embedded, runtime
from polarspark.engine.failures import before_the_jvm_ends
from polarspark.engine.local_spark import check_java, start_local, users_settings
from polarspark.errors import InputError


@dataclass(frozen=True)
class Demands:
    """What a job asks of an engine."""

    engine: str = "auto"  # the user's choice
    needs_spark: str | None = None  # what in the job the embedded engine cannot do
    is_small: bool = False  # whether starting a JVM would cost more than the JVM gains
    uses_s3: bool = False  # which the Spark that pip installs cannot reach
    is_light: bool = False  # whether it ends before a JVM's optimizing compiler pays for itself


def starts_own_engine() -> bool:
    """False under spark-submit, over Connect, on Databricks, and beside an active session."""
    given = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"}
    return not (given & os.environ.keys() or SparkSession.getActiveSession())


def ends_with_the_job() -> bool:
    """Whether the Spark that a job is about to use will be gone when the job is."""
    lasting = {"SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"}
    return not (lasting & os.environ.keys() or SparkSession.getActiveSession())


def choose_engine(demands: Demands) -> str:
    """`embedded` or `spark`, or an error if the one that was asked for cannot be had."""
    is_users = not starts_own_engine() or "spark.master" in users_settings()
    if embedded.is_running() and demands.engine == "spark":
        raise InputError("`--engine spark` cannot run in an embedded session. Leave one out.")
    if embedded.is_running():
        return "embedded"
    if demands.engine == "embedded":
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
    is_better = (demands.is_small or demands.uses_s3) and not users_settings()
    return "embedded" if is_better or not has_java() else "spark"


def has_java() -> bool:
    try:
        return bool(check_java())
    except InputError:
        return False


@contextmanager
def job_session(job: str, demands: Demands | None = None) -> Iterator[SparkSession]:
    """A session for one job. It is stopped afterwards only if the job started it."""
    demands = demands or Demands()
    if choose_engine(demands) == "embedded" and not embedded.is_running():
        with embedded.embedded_session() as spark:
            yield spark
    elif SparkSession.getActiveSession() or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        yield SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    else:
        with _own_session(job, demands) if starts_own_engine() else _submitted_session() as spark:
            _hush_accumulators(spark)
            with before_the_jvm_ends():
                yield spark


@contextmanager
def _own_session(job: str, demands: Demands) -> Iterator[SparkSession]:
    spark = start_local(f"polarspark {job}", is_light=demands.is_light)
    try:
        yield spark
    finally:
        _end_jvm(_stop(spark))


@contextmanager
def _submitted_session() -> Iterator[SparkSession]:
    spark = SparkSession.builder.getOrCreate()
    if (sc := runtime.context(spark)) and not _sets_own_logging(spark):
        sc.setLogLevel("WARN")
    try:
        yield spark
    finally:
        _stop(spark)


def _sets_own_logging(spark: SparkSession) -> bool:
    in_conf_dir = Path(os.environ.get("SPARK_CONF_DIR", ""), "log4j2.properties").exists()
    java_options = spark.conf.get("spark.driver.extraJavaOptions", "") or ""
    return in_conf_dir or "log4j" in java_options or bool(spark.conf.get("spark.log.level", ""))


def _hush_accumulators(spark: SparkSession) -> None:
    """Their thread prints a stack trace when the JVM hangs up, and a job uses none of them."""
    if server := getattr(runtime.context(spark), "_accumulatorServer", None):
        server.handle_error = lambda *_: None


def _stop(spark: SparkSession) -> Any:
    """Stop a session; returns the process of its JVM, if this program started one."""
    sc: Any = runtime.context(spark)
    process = sc and getattr(sc._gateway, "proc", None)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # the JVM may be gone
        spark.stop()
    if sc:
        sc.stop()  # without a JVM, only a second call makes way for another session
    return process


def _end_jvm(process: Any) -> None:
    """End the JVM of a stopped session, such that this program can start another."""
    if process:
        with suppress(Exception):
            SparkContext._gateway.close()  # type: ignore[union-attr]
        process.terminate()
        process.wait()
        SparkContext._gateway = SparkContext._jvm = None
