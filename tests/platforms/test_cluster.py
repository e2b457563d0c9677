"""Every job on a standalone cluster gives what it gives in local mode."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import polarspark
from benchmarks.workloads import SIZES, as_flags, workloads
from tests.platforms.servers import LOOPBACK, ROOT, SPARK_BIN, as_conf, running, standalone_cluster

pytestmark = pytest.mark.platform
JOBS = list(workloads(Path(), SIZES["tiny"]))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    package = shutil.make_archive(
        tmp_path_factory.mktemp("zip") / "package", "zip", ROOT, "polarspark"
    )
    settings = {
        "spark.cores.max": 2,
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 3,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "180s",
    }
    with standalone_cluster() as (url, workers):
        submit = [SPARK_BIN / "spark-submit", "--master", url, "--py-files", package]
        yield [*submit, *as_conf(settings)], workers


def launch(job, options, output):
    return [
        str(ROOT / "jobs" / f"{job.replace('-', '_')}.py"),
        *as_flags(options | {"output": output}),
    ]


def assert_same_tables(one, other):
    names = [sorted(each.parent.name for each in f.glob("*/_SUCCESS")) for f in (one, other)]
    assert names[0] == names[1] != []
    for name in names[0]:
        tables = [pd.read_parquet(folder / name) for folder in (one, other)]
        if "metric" in tables[0]:
            tables = [table[~table["metric"].str.contains("second")] for table in tables]
        tables = [table.drop(columns="seconds", errors="ignore") for table in tables]
        keys = [c for c in tables[0] if tables[0][c].dtype.kind != "f"]
        ordered = [
            t.sort_values(keys, key=lambda c: c.astype(str), ignore_index=True) for t in tables
        ]
        pd.testing.assert_frame_equal(*ordered, rtol=1e-4, atol=1e-5, obj=name)


@pytest.fixture(scope="module")
def results(cluster, tiny_inputs, tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("cluster"), workloads(tiny_inputs, SIZES["tiny"])
    launches = [launch(job, options, folder / job) for job, options in jobs.items()]
    launches.append([str(ROOT / "jobs" / "doctor.py")])
    script = Path(__file__).with_name("run_launchers.py")
    with running(
        *cluster[0],
        script,
        json.dumps(launches),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
    ) as submitted:
        log = submitted.communicate(timeout=1200)[0]
    assert submitted.returncode == 0, log[-5000:]
    return folder, jobs


@pytest.mark.parametrize("job", JOBS)
def test_the_cluster_gives_the_local_result(spark, results, job, tmp_path):
    folder, jobs = results
    polarspark.run_job(job, spark, output=tmp_path / "local", **jobs[job])
    assert_same_tables(folder / job, tmp_path / "local")


@pytest.mark.parametrize("solver", ["mllib", "arrow"])
def test_losing_an_executor_during_the_fit_changes_nothing(
    spark, cluster, tiny_inputs, tmp_path, solver
):
    submit, workers = cluster
    options = {"input": tiny_inputs / "ratings.csv", "solver": solver, "iterations": 15}
    command, log = launch("recommend", options, tmp_path / "cluster"), ""
    with running(
        *submit, *command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=tmp_path
    ) as submitted:
        for line in submitted.stdout:
            log += line
            if line.endswith(" s  pack\n"):
                time.sleep(2)
                for executor in psutil.Process(workers[0].pid).children():
                    executor.kill()
        assert submitted.wait() == 0, log[-5000:]
    assert log.index(" s  pack") < log.index("Lost executor") < log.index(" s  fit")
    polarspark.run_job("recommend", spark, output=tmp_path / "local", **options)
    assert_same_tables(tmp_path / "cluster", tmp_path / "local")
