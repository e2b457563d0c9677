"""Every job gives on a cluster, and on the embedded engine, what it gives in local mode."""

import json
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import psutil
import pytest

import polarspark
from benchmarks.workloads import SIZES, as_flags, workloads
from tests.platforms.results import assert_same_tables
from tests.platforms.servers import (
    LOOPBACK,
    ROOT,
    SPARK_BIN,
    as_conf,
    running,
    standalone_cluster,
    without_java,
)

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
    return folder


@pytest.fixture(scope="module")
def local_result(spark, tiny_inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")

    @cache
    def result(job):
        options = workloads(tiny_inputs, SIZES["tiny"])[job]
        polarspark.run_job(job, spark, output=folder / job, **options)
        return folder / job

    return result


@pytest.mark.parametrize("job", JOBS)
def test_the_cluster_gives_the_local_result(results, local_result, job):
    assert_same_tables(results / job, local_result(job))


@pytest.mark.parametrize("job", JOBS)
def test_without_java_the_embedded_engine_gives_sparks_result(
    tiny_inputs, local_result, job, tmp_path
):
    options = workloads(tiny_inputs, SIZES["tiny"])[job]
    command = [sys.executable, *launch(job, options, tmp_path / "out")]
    done = subprocess.run(command, env=without_java(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "out/run.json").read_text())["engine"] == "embedded"
    assert_same_tables(tmp_path / "out", local_result(job))


def test_the_engines_forget_and_export_alike_from_sparks_model(spark, local_result, tmp_path):
    (tmp_path / "users.csv").write_text("user_id\n1\n2\n")
    for engine in ("spark", "embedded"):
        steps = {
            "forget": {"load": local_result("recommend"), "users": tmp_path / "users.csv"},
            "export": {"load": tmp_path / engine / "forget"},
        }
        for job, options in steps.items():
            if engine == "spark":
                polarspark.run_job(job, spark, output=tmp_path / engine / job, **options)
            else:
                command = [sys.executable, *launch(job, options, tmp_path / engine / job)]
                subprocess.run(command, env=without_java(), check=True)
    assert_same_tables(tmp_path / "embedded/export", tmp_path / "spark/export")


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
