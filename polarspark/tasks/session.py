"""The Spark session of a job: the user's if there is one, else a local one sized to the machine."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import as_file, files
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from polarspark import memory, runtime
from polarspark.errors import InputError

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def check_java() -> int:
    """The major version of the Java that Spark would start."""
    needed = 8 if pyspark.__version__.startswith("3.") else 17
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    match = re.search(r'version "(?:1\.)?(\d+)', said)
    if not match or int(match[1]) < needed:
        found = f"Java {match[1]}" if match else "no Java"
        raise InputError(
            f"Spark needs Java {needed} or later and found {found}"
            f"{f' in JAVA_HOME ({home})' if home else ''}: install it (for example "
            "openjdk-17-jre-headless), and point JAVA_HOME at it if you have several."
        )
    return int(match[1])


def local_settings() -> dict[str, str]:
    """What local mode needs beyond Spark's defaults, which are meant for clusters."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    heap = max(1024, round(memory.total_bytes() / 3 / 2**20))
    return {
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": f"{heap}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(2 * (cores or 1)),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "50000",
        # Nothing crosses a network here, so compressing it is wasted time.
        "spark.broadcast.compress": "false",
        **{f"spark.executorEnv.{name}": "1" for name in _THREAD_LIMITS},
    }


def _users_settings() -> set[str]:
    """The settings that the user made in spark-defaults.conf or in PYSPARK_SUBMIT_ARGS."""
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    names = set(re.findall(r"(spark\.[\w.]+)=", arguments))
    flags = {"--master": "spark.master", "--driver-memory": "spark.driver.memory"}
    names |= {name for flag, name in flags.items() if flag in arguments}
    folder = os.environ.get("SPARK_CONF_DIR") or Path(os.environ.get("SPARK_HOME", ""), "conf")
    if (defaults := Path(folder, "spark-defaults.conf")).is_file():
        names |= set(re.findall(r"^\s*(spark\.[\w.]+)", defaults.read_text(), re.MULTILINE))
    return names


def start_local(name: str, extra: dict[str, str] | None = None) -> SparkSession:
    """Start a quiet local session. Whatever the user has set stays as they set it."""
    check_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    theirs = _users_settings()
    settings = {} if "spark.master" in theirs else local_settings()
    with as_file(files(__package__) / "log4j2.properties") as quiet:
        java_options = f"-XX:+UseParallelGC -Xss16m -Dlog4j2.configurationFile={quiet.as_uri()}"
        settings["spark.driver.extraJavaOptions"] = java_options
        settings = {key: value for key, value in settings.items() if key not in theirs}
        return (
            SparkSession.builder.appName(name)
            .config(map={**settings, **(extra or {})})
            .getOrCreate()
        )


def starts_own_jvm() -> bool:
    """False under spark-submit, over Connect, on Databricks, and beside an active session."""
    given = {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION"}
    return not (given & os.environ.keys() or SparkSession.getActiveSession())


@contextmanager
def job_session(job: str) -> Iterator[SparkSession]:
    """A session for one job. It is stopped afterwards only if the job started it."""
    if SparkSession.getActiveSession() or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        yield SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
        return
    if starts_own_jvm():
        spark = start_local(f"polarspark {job}")
    else:
        spark = SparkSession.builder.getOrCreate()
        if (sc := runtime.context(spark)) and not _sets_own_logging(spark):
            sc.setLogLevel("WARN")
    try:
        yield spark
    finally:
        with suppress(Exception):  # after Ctrl-C the JVM is already gone
            spark.stop()


def _sets_own_logging(spark: SparkSession) -> bool:
    in_conf_dir = Path(os.environ.get("SPARK_CONF_DIR", ""), "log4j2.properties").exists()
    java_options = spark.conf.get("spark.driver.extraJavaOptions", "") or ""
    return in_conf_dir or "log4j" in java_options or bool(spark.conf.get("spark.log.level", ""))
