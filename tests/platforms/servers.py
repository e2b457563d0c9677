"""Spark as separate processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark

ROOT = Path(__file__).parents[2]
SPARK_BIN = Path(pyspark.__file__).parent / "bin"
LOOPBACK = "127.0.0.1"


def environment():
    """Without what an in-process session leaves behind."""
    own = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": LOOPBACK}
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    return kept | own | {"SPARK_HOME": str(SPARK_BIN.parent)}


def without_java():
    return environment() | {"PATH": "", "JAVA_HOME": ""}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def running(*command, **options):
    """A process that is killed at the end, with all that it started."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    options = quiet | {"env": environment(), "start_new_session": True, "text": True} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def as_conf(settings):
    return [text for name, value in settings.items() for text in ("--conf", f"{name}={value}")]


@contextmanager
def connect_server(settings):
    from pyspark.sql import SparkSession

    from polarspark.engine.local_spark import local_settings

    port = free_port()
    binding = {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
    }
    server = ("--class", "org.apache.spark.sql.connect.service.SparkConnectServer")
    with running(
        SPARK_BIN / "spark-submit", *server, *as_conf(local_settings() | settings | binding)
    ):
        wait_until(lambda: is_listening(port))
        session = SparkSession.builder.remote(f"sc://{LOOPBACK}:{port}").getOrCreate()
        yield session
        session.stop()


@contextmanager
def standalone_cluster():
    """A master and two workers of one core. Yields the master's URL and the workers."""
    port, launch = free_port(), SPARK_BIN / "spark-class"
    url, where = f"spark://{LOOPBACK}:{port}", ("--host", LOOPBACK, "--webui-port", 0)
    env = environment() | {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    env["SPARK_DAEMON_JAVA_OPTS"] = "-XX:TieredStopAtLevel=1"
    with ExitStack() as stack:
        stack.enter_context(
            running(
                launch, "org.apache.spark.deploy.master.Master", *where, "--port", port, env=env
            )
        )
        wait_until(lambda: is_listening(port))
        workers = []
        for _ in range(2):
            size = (
                "--cores",
                1,
                "--memory",
                "2g",
                "--work-dir",
                stack.enter_context(tempfile.TemporaryDirectory()),
            )
            worker = running(
                launch, "org.apache.spark.deploy.worker.Worker", *where, *size, url, env=env
            )
            workers.append(stack.enter_context(worker))
        yield url, workers
