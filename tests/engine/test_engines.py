"""Which engine a job gets, and what must hold on each of them."""

import gc
import signal
import socket
import threading
import time
import weakref
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from polarspark import InputError, cli
from polarspark.engine import buckets, embedded, interrupts, paths, runtime, sessions
from polarspark.tasks.harness import demands
from tests.platforms.servers import wait_until


@pytest.fixture
def choose(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demands, "_SMALL_MIB", 100 / 2**20)
    monkeypatch.setattr(embedded, "is_running", lambda: False)
    (tmp_path / "small.csv").write_text("x")
    (tmp_path / "packed.zip").write_text("x" * 30)
    (tmp_path / "000000_0").write_bytes(b"ORC\0")
    (tmp_path / "folder").mkdir()
    for name in ("a.csv", "b.csv"):
        (tmp_path / "folder" / name).write_text("x" * 60)

    def choose(flags, *, java=True, missing=None, own=True, settings=()):
        monkeypatch.setattr(sessions, "has_java", lambda: java)
        monkeypatch.setattr(sessions, "starts_own_engine", lambda: own)
        monkeypatch.setattr(sessions, "users_settings", lambda: set(settings))
        monkeypatch.setattr(embedded, "why_missing", lambda: missing)
        options = cli.parse("recommend", f"--output out --input {flags}".split())
        return sessions.choose_engine(demands.demands_of(options))

    return choose


@pytest.mark.parametrize(
    ("flags", "machine", "engine"),
    [
        ("small.csv", {}, "embedded"),
        ("folder", {}, "spark"),
        ("folder/*.csv", {}, "spark"),
        ("folder/a*.csv", {}, "embedded"),
        ("packed.zip/ratings.csv", {}, "spark"),
        ("000000_0", {"java": False}, "spark"),
        ("folder", {"java": False}, "embedded"),
        ("folder --engine embedded", {}, "embedded"),
        ("small.csv --engine spark", {"java": False}, "spark"),
        ("small.csv", {"missing": "It is not installed."}, "spark"),
        ("small.csv", {"own": False, "java": False}, "spark"),
        ("small.csv", {"settings": ["spark.master"], "java": False}, "spark"),
        ("small.csv", {"settings": ["spark.driver.memory"]}, "spark"),
        ("small.csv --solver mllib", {}, "spark"),
        ("small.csv --output-tables daily_", {}, "spark"),
        ("table:ratings", {}, "spark"),
        ("hdfs:///ratings", {}, "spark"),
        ("s3://bucket/ratings", {}, "embedded"),
    ],
)
def test_the_choice_of_engine(choose, flags, machine, engine):
    assert choose(flags, **machine) == engine


def test_input_that_would_crowd_the_memory_goes_to_spark(choose, monkeypatch):
    monkeypatch.setattr(demands.machine, "memory_bytes", lambda: 300)
    assert (choose("small.csv"), choose("folder/a.csv")) == ("embedded", "spark")


@pytest.mark.parametrize(("flags", "is_small"), [("", True), ("--repeats 5", False)])
def test_a_long_simulation_is_not_small(flags, is_small):
    options = cli.parse("simulate", f"--output out {flags}".split())
    assert demands.demands_of(options).is_small == is_small


def test_the_embedded_engine_is_refused_where_it_cannot_serve(choose):
    with pytest.raises(InputError, match="would replace the Spark session"):
        choose("small.csv --engine embedded", own=False)
    with pytest.raises(InputError, match='solver="mllib" needs Spark'):
        choose("small.csv --engine embedded --solver mllib")


@pytest.mark.smoke
def test_a_shuffle_hands_over_each_bucket_once_and_whole(spark):
    def deal(batches):
        for batch in batches:
            table = pa.Table.from_batches([batch])
            yield from buckets.split(table, table["id"].to_numpy() % 7)

    def count(bucket, tables):
        yield pa.RecordBatch.from_pydict({"bucket": [bucket], "n": [sum(map(len, tables))]})

    counted = buckets.shuffle(spark.range(0, 70_000, 1, 3), deal, count, "bucket long, n long", 2)
    assert sorted(map(tuple, counted.collect())) == [(bucket, 10_000) for bucket in range(7)]


def test_a_task_gets_its_partition_in_the_order_asked_for(spark):
    def check(batches):
        keys = np.concatenate([batch["key"].to_numpy() for batch in batches])
        yield pa.RecordBatch.from_pydict({"ok": [bool((np.diff(keys) >= 0).all())]})

    rows = spark.range(0, 40_000, 1, 2).select((F.hash("id") % 99).alias("key"))
    ordered = runtime.sorted_within_partitions(rows.repartition(2, "key"), "key")
    assert [row.ok for row in ordered.mapInArrow(check, "ok boolean").collect()] == [True, True]


def test_a_volume_is_on_the_far_side_of_a_laptop(monkeypatch):
    monkeypatch.setattr(embedded, "is_running", lambda: False)
    remote_session, path = object(), "/Volumes/no such catalog/schema/volume/ratings.csv"
    assert paths.local_path(remote_session, path) is None
    with pytest.raises(InputError, match="run this in a notebook or as a job"):
        paths.locate(remote_session, path)
    monkeypatch.setattr("pathlib.Path.exists", lambda _: True)  # as on the cluster
    assert paths.locate(remote_session, path).uri == path


@pytest.fixture
def sail(spark):
    if not embedded.is_running():
        pytest.skip("it is about the embedded engine")
    return spark


def test_nobody_else_can_connect_to_the_embedded_engine(sail):
    port = int(sail.client._builder.endpoint.rpartition(":")[2])
    assert port in [each.laddr.port for each in psutil.Process().net_connections()]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    assert sail.range(3).count() == 3


def test_the_embedded_engine_outlives_ctrl_c(sail):
    with suppress(KeyboardInterrupt):  # a job in the background ignores it
        signal.raise_signal(signal.SIGINT)
    time.sleep(0.2)
    assert sail.range(3).count() == 3


def test_ctrl_c_waits_until_grpc_is_done_with_its_bookkeeping():
    stopped, handled = threading.Event(), []
    before = signal.signal(signal.SIGINT, lambda *_: stopped.set())
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGINT, before)
        interrupts.take_back_signals(stack)
        names = {"__name__": "grpc._channel", "signal": signal, "stopped": stopped, "to": handled}
        exec("signal.raise_signal(signal.SIGINT); to.append(stopped.is_set())", names)
        wait_until(stopped.is_set)
    assert handled == [False]


def test_the_embedded_engine_frees_a_value_with_its_last_reader(sail):
    def reader(values):
        shared = runtime.share(sail, values)
        one = sail.range(0, 1, 1, 1)
        return one.mapInArrow(lambda _: iter([pa.record_batch({"n": shared.value})]), "n long")

    values = np.arange(5)
    frame, is_alive = reader(values), weakref.ref(values)
    del values
    gc.collect()
    assert frame.count() == 5
    del frame
    gc.collect()
    assert is_alive() is None
