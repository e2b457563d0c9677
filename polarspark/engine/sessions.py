"""The Spark session of a job: the user's if there is one, else a local one sized to the machine."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark.sql import SparkSession

from polarspark.engine import runtime
from polarspark.engine.class_cache import ClassCache
from polarspark.engine.local_spark import check_java, start_local, users_settings

_RULE_OUT_ARCHIVES = {"spark.master", "spark.driver.extraJavaOptions"}


def starts_own_jvm() -> bool:
    """False under spark-submit, over Connect, on Databricks, and beside an active session."""
    given = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"}
    return not (given & os.environ.keys() or SparkSession.getActiveSession())


@contextmanager
def job_session(job: str, *, is_light: bool = False) -> Iterator[SparkSession]:
    """A session for one job. It is stopped afterwards only if the job started it."""
    if SparkSession.getActiveSession() or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        yield SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
        return
    with _own_session(job, is_light) if starts_own_jvm() else _submitted_session() as spark:
        runtime.hush_accumulators(spark)
        yield spark


@contextmanager
def _own_session(job: str, is_light: bool) -> Iterator[SparkSession]:
    java = check_java()
    has_archives = int(java.split(".")[0]) >= 17 and not users_settings() & _RULE_OUT_ARCHIVES
    classes = ClassCache.for_java(java) if has_archives and job != "doctor" else None
    option = classes.java_option() if classes else ""
    spark = start_local(f"polarspark {job}", java_options=option, is_light=is_light)
    threading.Thread(target=_warm_up, args=(spark,), daemon=True).start()
    succeeded = False
    try:
        yield spark
        succeeded = True
    finally:
        jvm = runtime.stop(spark)
        if classes:
            classes.finish(jvm, succeeded=succeeded)
        runtime.end_jvm(jvm)


@contextmanager
def _submitted_session() -> Iterator[SparkSession]:
    spark = SparkSession.builder.getOrCreate()
    if (sc := runtime.context(spark)) and not _sets_own_logging(spark):
        sc.setLogLevel("WARN")
    try:
        yield spark
    finally:
        runtime.stop(spark)


def _warm_up(spark: SparkSession) -> None:
    """Start the Python workers on one core while the job plans its first query on another."""
    with suppress(Exception):
        runtime.collect(spark.range(0, 1, 1, 1).mapInArrow(lambda batches: batches, "id long"))


def _sets_own_logging(spark: SparkSession) -> bool:
    in_conf_dir = Path(os.environ.get("SPARK_CONF_DIR", ""), "log4j2.properties").exists()
    java_options = spark.conf.get("spark.driver.extraJavaOptions", "") or ""
    return in_conf_dir or "log4j" in java_options or bool(spark.conf.get("spark.log.level", ""))
