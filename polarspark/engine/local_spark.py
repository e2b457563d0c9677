"""Start Spark in local mode, sized to the machine and quiet."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import pyspark
from pyspark.sql import SparkSession

from polarspark.engine import machine
from polarspark.errors import InputError

# On few cores, the optimizing compiler competes with the job: leave it the truly hot code.
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -Xss16m -XX:Tier4InvocationThreshold=60000 "
    "-XX:Tier4MinInvocationThreshold=6000 -XX:Tier4CompileThreshold=150000"
)
# For the JVM, and so for its workers: Spark already runs a task a core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SOCKETS = "spark.python.unix.domain.socket"
_MAX_SOCKET_FOLDER = 60  # bytes; Spark adds 43, and a socket's path takes little over 100


@cache
def check_java() -> str:
    """The version of the Java that Spark would start."""
    needed = 8 if pyspark.__version__.startswith("3.") else 17
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    match = re.search(r'version "(?:1\.)?((\d+)[^"]*)', said)
    if not match or int(match[2]) < needed:
        found = f"Java {match[2]}" if match else "no Java"
        raise InputError(
            f"Spark needs Java {needed} or later and found {found}"
            f"{f' in JAVA_HOME ({home})' if home else ''}: install it (for example "
            "openjdk-17-jre-headless), and point JAVA_HOME at it if you have several. The "
            "embedded engine needs no Java: pip install '.[local]' in the checkout adds it."
        )
    return match[1]


def local_settings(*, is_light: bool = False) -> dict[str, str]:
    """What local mode needs beyond Spark's defaults, which are meant for clusters.

    A job that `is_light` ends before the optimizing compiler or generated code pays for itself.
    """
    java_options = _JAVA_OPTIONS + " -XX:TieredStopAtLevel=1" * is_light
    cores = machine.cores()
    heap = max(1024, round(machine.memory_bytes() / 3 / 2**20))
    return {
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": f"{heap}m",
        "spark.driver.extraJavaOptions": java_options,
        **(_linux_settings() if sys.platform == "linux" else {}),
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.codegen.wholeStage": str(not is_light).lower(),
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "50000",
        "spark.sql.execution.arrow.maxBytesPerBatch": str(8 * 2**20),
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.buffer.size": str(2**20),
        # Workers keep the memory that they free, in place of faulting it in again for each block.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(2**25),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(2**28),
        # Nothing crosses a network here, so compressing it is wasted time.
        "spark.broadcast.compress": "false",
    }


def _linux_settings() -> dict[str, str]:
    folder = _socket_folder().name
    has_room = len(os.fsencode(folder)) <= _MAX_SOCKET_FOLDER
    return {
        # Elsewhere it is not safe to fork once NumPy is loaded.
        "spark.python.daemon.module": "polarspark.engine.worker_daemon",
        # TCP to a worker can stall for good once it is full both ways. Needs Spark 4.1.
        **({f"{_SOCKETS}.enabled": "true", f"{_SOCKETS}.dir": folder} if has_room else {}),
    }


@cache
def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    """Private, since Spark asks for no token on these sockets. It goes when the program ends."""
    return tempfile.TemporaryDirectory()


def users_settings() -> set[str]:
    """The settings that the user made in spark-defaults.conf or in PYSPARK_SUBMIT_ARGS."""
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    names = set(re.findall(r"(spark\.[\w.]+)=", arguments))
    flags = {"--master": "spark.master", "--driver-memory": "spark.driver.memory"}
    names |= {name for flag, name in flags.items() if flag in arguments}
    folder = os.environ.get("SPARK_CONF_DIR") or Path(os.environ.get("SPARK_HOME", ""), "conf")
    if (defaults := Path(folder, "spark-defaults.conf")).is_file():
        names |= set(re.findall(r"^\s*(spark\.[\w.]+)", defaults.read_text(), re.MULTILINE))
    return names


def start_local(
    name: str,
    extra: dict[str, str] | None = None,
    *,
    is_light: bool = False,
) -> SparkSession:
    """Start a quiet local session. Whatever the user has set stays as they set it."""
    check_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    theirs = users_settings()
    settings = {} if "spark.master" in theirs else local_settings(is_light=is_light)
    settings = {key: value for key, value in settings.items() if key not in theirs} | (extra or {})
    with _log_of_the_jvm(), _no_half_started_jvm(), machine.environment(_ONE_THREAD):
        return SparkSession.builder.appName(name).config(map={**settings}).getOrCreate()


@contextmanager
def _no_half_started_jvm() -> Iterator[None]:
    """pyspark shields its JVM from Ctrl-C, and one that loses us while it starts never ends."""
    before = psutil.Process().children()
    try:
        yield
    except BaseException:
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if child not in before and "pyspark-shell" in child.cmdline():
                    for process in [child, *child.children(recursive=True)]:
                        process.kill()
                    pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None
        raise


@contextmanager
def _log_of_the_jvm() -> Iterator[None]:
    """A JVM started inside keeps this standard error: a job reports its own failures."""
    path = os.environ.get("POLARSPARK_SPARK_LOG")
    with Path(path).open("w+") if path else tempfile.TemporaryFile("w+") as log:
        sys.stderr.flush()
        own = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            log.seek(0)
            said = log.read()[-1500:].strip() or error
            raise InputError(f"Spark did not start. Check Java and its settings.\n{said}") from None
        finally:
            os.dup2(own, 2)
            os.close(own)
