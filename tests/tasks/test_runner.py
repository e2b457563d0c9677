"""What a job leaves behind when it is cut short."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from pyspark.errors import AnalysisException

import polarspark
from polarspark import cli
from polarspark.storage import catalog


def test_what_spark_writes_while_it_stops_is_cleared_away(spark, tmp_path, monkeypatch):
    folders = []

    def interrupted(run, _):
        folders.append(run.folder.path)
        raise KeyboardInterrupt

    @contextmanager
    def slow_to_stop(*_, **__):
        try:
            yield spark
        finally:
            (folders[0] / "items/_temporary").mkdir(parents=True)

    monkeypatch.setattr("polarspark.tasks.detect.run", interrupted)
    monkeypatch.setattr("polarspark.tasks.harness.runner.job_session", slow_to_stop)
    with pytest.raises(KeyboardInterrupt):
        polarspark.run_job("detect", input="ratings.csv", output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_command_keeps_py4j_out_of_its_log():
    program = (
        "import logging; from polarspark import cli; cli.main(['--version']);"
        "logging.error('ours'); logging.getLogger('py4j.clientserver').error('theirs')"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert said == "ERROR:root:ours\n"


@pytest.fixture
def ratings(tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n1,1,5\n2,1,1\n1,2,3\n")
    return tmp_path / "ratings.csv"


def test_no_password_reaches_the_result_or_the_screen(spark, ratings, tmp_path, capsys):
    url = f"file://reader:hunter2@localhost{ratings}"
    record = polarspark.run_job("depolarize", spark, input=url, output=tmp_path / "out")
    assert record["options"]["input"] == f"file://reader:***@localhost{ratings}"
    assert cli.main(["detect", "--input", f"{url}.absent", "--output", str(tmp_path / "b")]) == 2
    printed = "".join(capsys.readouterr())
    assert "reader:***@" in printed
    assert "hunter2" not in printed
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"hunter2" in f.read_bytes()]


def test_a_second_run_replaces_the_first_but_no_file_of_the_users(spark, ratings, tmp_path):
    options = {"input": ratings, "output": tmp_path / "out [1] 5%", "overwrite": True}
    for format in ("parquet", "csv"):
        polarspark.run_job("depolarize", spark, output_format=format, **options)
    (mine := options["output"] / "items/part-99999.csv").write_text("mine")
    with pytest.raises(polarspark.InputError, match=r"items/part-99999\.csv"):
        polarspark.run_job("depolarize", spark, **options)
    assert mine.read_text() == "mine"


@pytest.mark.jvm
def test_what_would_stop_the_catalog_is_found_before_the_work(spark, ratings, tmp_path):
    options = {"input": tmp_path / "never read.csv", "output": tmp_path / "out"}
    with pytest.raises(polarspark.InputError, match="no schema absent"):
        polarspark.run_job("detect", spark, output_tables="absent.daily_", **options)
    with pytest.raises(polarspark.InputError, match="no name for a table"):
        polarspark.run_job("detect", spark, output_tables="my-daily ", **options)
    with pytest.raises(polarspark.InputError, match="would end with the job"):
        catalog.check_prefix(spark, "daily_", is_passing=True)
    warehouse = Path(spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:"))
    (warehouse / "forgotten_items").mkdir()
    with pytest.raises(polarspark.InputError, match="forgotten_items is left from a table"):
        polarspark.run_job("detect", spark, output_tables="forgotten_", **options)


@pytest.mark.jvm
def test_a_catalog_that_refuses_a_table_does_not_cost_the_result(
    spark, ratings, tmp_path, monkeypatch
):
    monkeypatch.setattr("pyspark.sql.DataFrameWriter.saveAsTable", refuse)
    options = {"input": ratings, "output": tmp_path / "out", "output_tables": "blocked_"}
    with pytest.raises(polarspark.InputError, match=r"result folder is complete.*denied"):
        polarspark.run_job("depolarize", spark, **options)
    assert (tmp_path / "out/run.json").is_file()


def refuse(*_, **__):
    raise AnalysisException("Permission denied")
