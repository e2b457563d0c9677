"""What the engine finds out about memory and about its input, and the limits that follow."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.serializers import CloudPickleSerializer

from polarspark import InputError
from polarspark.engine import embedded, machine, memory, runtime, sharing

UNLIMITED_V1 = 2**63 - 4096


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 2**20}),
        ("0::/a/b", {"a/memory.max": 2**20, "a/b/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": 2**20}),
        (
            "4:memory:/job\n0::/",
            {
                "memory/memory.limit_in_bytes": UNLIMITED_V1,
                "memory/job/memory.limit_in_bytes": 2**20,
            },
        ),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, groups, limits):
    assert machine.memory_bytes(tmp_path) > 2**20
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.memory_bytes(tmp_path) == 2**20


@pytest.mark.smoke
def test_what_every_task_holds_counts_once_a_task(spark):
    tasks = min(machine.cores(), runtime.parallelism(spark))
    share = machine.memory_bytes() / 2 / tasks
    memory.check_task_memory(spark, 0.9 * share, "The ratings", "Use fewer.")
    with pytest.raises(InputError, match=f"The ratings would need.* {tasks} tasks .*Use fewer"):
        memory.check_task_memory(spark, 1.1 * share, "The ratings", "Use fewer.")


def test_over_connect_the_limit_is_on_all_that_one_closure_carries(monkeypatch):
    monkeypatch.setattr(sharing, "MAX_CLOSURE_BYTES", 3000)
    monkeypatch.setattr(embedded, "is_running", lambda: False)
    one, other = (sharing.share(None, letter * 2000) for letter in "ab")
    dumps = CloudPickleSerializer().dumps
    assert pickle.loads(dumps(lambda: one.value[0] + one.value[1]))() == "aa"
    assert pickle.loads(dumps(lambda: other.value[0]))() == "b"
    with pytest.raises(InputError, match="Spark Connect carries at most"):
        dumps(lambda: one.value + other.value)
    with pytest.raises(InputError, match="Spark Connect carries at most"):
        sharing.share(None, "c" * 4000)


@pytest.mark.smoke
def test_the_size_of_a_join_is_the_sum_of_its_files(spark, tmp_path):
    if embedded.is_running():
        pytest.skip("it has no estimates")
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for file in files:
        parquet.write_table(pa.table({"n": np.arange(50_000)}), file)
    left, right = (spark.read.parquet(str(file)) for file in files)
    size = sum(file.stat().st_size for file in files)
    assert runtime.estimated_bytes(left.join(right, "n")) == pytest.approx(size, rel=0.01)
