"""What a job leaves behind when it is cut short."""

import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import Mock

import pytest

import polarspark
from polarspark.engine.failures import plain_errors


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


@pytest.mark.parametrize("error", [ValueError("no answer"), polarspark.InputError("Bad path.")])
def test_any_error_is_put_down_to_a_jvm_that_does_not_answer(monkeypatch, error):
    def fail():
        with plain_errors():
            raise error

    with pytest.raises(type(error), match=str(error)):
        fail()
    silent = Mock(**{"java.lang.System.nanoTime.side_effect": ConnectionRefusedError})
    monkeypatch.setattr("pyspark.SparkContext._jvm", silent)
    with pytest.raises(polarspark.InputError, match="JVM has stopped"):
        fail()
