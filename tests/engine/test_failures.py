"""The library lets errors through as they are, and the command gives each kind its own status."""

from unittest.mock import Mock

import pytest
from py4j.protocol import Py4JError, Py4JNetworkError

import polarspark
from polarspark import InputError, cli
from polarspark.engine import failures, runtime


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("My upload failed: File too large"),
        OSError(28, "No space left on device"),
        ValueError("my.gz is not a gzip file"),
        Py4JError("java.lang.OutOfMemoryError"),
    ],
)
def test_a_workspace_lets_other_errors_through(error):
    with pytest.raises(type(error)) as raised, polarspark.workspace():
        raise error
    assert raised.value is error


@pytest.mark.smoke
def test_bad_input_that_a_task_finds_keeps_its_type_and_its_flags(spark):
    def refuse(_):
        raise InputError("Line 3 is odd:\n  'x'\nPass --scale 1:5, or `--format wide`.")
        yield

    with pytest.raises(InputError) as raised:
        runtime.collect(spark.range(1).mapInArrow(refuse, "id long"))
    assert str(raised.value) == """Line 3 is odd:\n  'x'\nPass scale="1:5", or format="wide"."""
    assert raised.value.with_flags().endswith("Pass --scale 1:5, or --format wide.")


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (InputError("Pass --scale 1:5."), 2, "polarspark: Pass --scale 1:5."),
        (OSError(28, "No space left on device"), 2, "The disk is full"),
        (MemoryError(), 3, "Memory ran out"),
        (Py4JError("FAILED_READ_FILE java.lang.OutOfMemoryError"), 3, "spark.driver.memory"),
        (Py4JError("Python worker exited unexpectedly (crashed)"), 3, "lost a worker"),
        (failures.SparkLostError("Spark's JVM has stopped"), 3, "JVM has stopped"),
        (RuntimeError("ftp://ann:pw@host: File too large"), 1, "RuntimeError: ftp://ann:***@"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_the_exit_status_says_whether_to_retry(monkeypatch, capsys, error, status, said):
    def fail(_):
        with failures.input_errors():
            raise error

    monkeypatch.setattr(cli, "dispatch", fail)
    assert cli.main(["detect"]) == status
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (Py4JNetworkError("no answer"), failures.SparkLostError),
        (ConnectionRefusedError(), failures.SparkLostError),
        (InputError("Bad path."), InputError),
        (ZeroDivisionError(), ZeroDivisionError),
    ],
)
def test_only_a_failure_to_talk_to_it_is_put_down_to_a_dead_jvm(monkeypatch, error, raised):
    silent = Mock(**{"java.lang.System.nanoTime.side_effect": ConnectionRefusedError})
    monkeypatch.setattr("pyspark.SparkContext._jvm", silent)
    with pytest.raises(raised), failures.before_the_jvm_ends():
        raise error
