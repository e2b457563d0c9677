"""The embedded engine: Sail, a Spark Connect server that runs in this process and needs no Java.

Its tasks are threads, so they read the driver's memory and share one interpreter lock.
"""

from __future__ import annotations

import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from polarspark.engine import interrupts, machine
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PYSPARK = "4.2"  # the client that Sail is built for; the extra `local` pins the same
_FOR_EVER = 2**31 - 1
_MAX_WAIT_SECONDS, _POLL_SECONDS = 60, 0.01
# Sail and pyspark's client take these only from the environment.
_SETTINGS = {
    "SPARK_CONNECT_MODE_ENABLED": "1",
    "RUST_LOG": "off",
    "SAIL_EXECUTION__DEFAULT_PARALLELISM": str(machine.cores()),
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(_FOR_EVER),
}
_CHANNEL = {
    "grpc.max_send_message_length": -1,
    "grpc.max_receive_message_length": -1,
    "grpc.client_idle_timeout_ms": _FOR_EVER,
    "grpc.enable_http_proxy": 0,
}

_running: list[ExitStack] = []  # what ends with the session, while there is one


def is_running() -> bool:
    """Whether this process's Spark is the embedded one. pyspark serves one kind at a time."""
    return bool(_running)


def temporary_folder() -> Path:
    """A private folder that lasts as long as the session."""
    return Path(_running[-1].enter_context(tempfile.TemporaryDirectory(prefix="polarspark-")))


def why_missing() -> str | None:
    """What keeps the embedded engine from starting here, and the cure; None if nothing does."""
    import pyspark

    if not find_spec("pysail") or not find_spec("grpc"):
        fault = "is not installed"
    elif not pyspark.__version__.startswith(f"{PYSPARK}."):
        fault = f"needs pyspark {PYSPARK}, not {pyspark.__version__}"
    else:
        return None
    return (
        f"The embedded engine {fault}. In the checkout run pip install '.[local]', or anywhere "
        f"pip install 'pysail==0.7.*' 'pyspark[connect]=={PYSPARK}.*'."
    )


@contextmanager
def embedded_session() -> Iterator[SparkSession]:
    """A session on the embedded engine, for a machine without Java. It stops with the block.

    The extra `local` installs the engine. The session runs all of polarspark but MLlib's solver.

    Returns:
        A context manager that gives the session. Its DataFrames cannot be used after the block.

    Example:
        with polarspark.embedded_session() as spark:
            ratings = polarspark.read_ratings(spark, "ratings.csv")
            items = polarspark.detect_polarization(ratings).toPandas()
    """
    if missing := why_missing():
        raise InputError(missing)
    from pyspark.sql import SparkSession
    from threadpoolctl import threadpool_limits

    if SparkSession.getActiveSession():
        raise InputError("A Spark session is running already. Use that one, or stop it first.")
    with ExitStack() as stack:
        stack.enter_context(machine.environment(_SETTINGS))
        spark = _start(stack)
        stack.enter_context(threadpool_limits(1, "blas"))  # the engine runs a task a core
        _running.append(stack)
        stack.callback(_running.pop)
        yield spark


def _start(stack: ExitStack) -> Any:
    from pysail.spark import SparkConnectServer
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.session import SparkSession

    server = SparkConnectServer("127.0.0.1", 0)
    server.start()
    stack.callback(server.stop)
    stack.callback(_wait_for_tasks, _native_threads())
    assert server.listening_address
    port = server.listening_address[1]
    channel = DefaultChannelBuilder(f"sc://127.0.0.1:{port}", list(_CHANNEL.items()))
    spark = SparkSession.builder.channelBuilder(channel).create()
    stack.callback(spark.stop)
    # Within one process no message is lost, so none needs to be kept or sent again.
    spark.client.disable_reattachable_execute().set_retry_policies([])
    spark.conf.set("spark.python.sql.dataFrameDebugging.enabled", "false")
    _close_to_others(port)
    interrupts.take_back_signals(stack)
    return spark


def _native_threads() -> set[int]:
    """Threads that run Python, or wait to, and that Python did not start."""
    started = (each for each in threading.enumerate() if not each.name.startswith("Dummy-"))
    return sys._current_exceptions().keys() - {each.ident for each in started}


def _wait_for_tasks(not_sails: set[int]) -> None:
    """A query that fails or is interrupted leaves its tasks running for a moment. Sail would wait
    for them while it holds the interpreter lock that they need, and so for ever.
    """
    deadline, quiet_polls = time.monotonic() + _MAX_WAIT_SECONDS, 0
    while quiet_polls < 3 and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        quiet_polls = 0 if _native_threads() - not_sails else quiet_polls + 1


def _close_to_others(port: int) -> None:
    """Sail asks for no token, and runs the code that it is sent. So once our client is in, close
    the listening socket, and any connection that does not come from this process.
    """
    sockets = psutil.Process().net_connections("tcp")
    ours = {each.laddr.port for each in sockets}
    for each in sockets:
        if (
            each.laddr.port == port
            and not (each.raddr and each.raddr.port in ours)
            and each.fd >= 0
        ):
            with open(os.devnull) as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), each.fd, inheritable=False)  # Sail still owns the number
