import re
import tomllib

import pytest

from polarspark import InputError, cli
from polarspark.engine import local_spark
from polarspark.tasks import doctor
from tests.platforms.servers import ROOT


@pytest.mark.smoke
def test_a_sound_set_up_passes(spark, capsys):
    assert cli.main(["doctor"]) == 0
    assert "the packages on the executors" in capsys.readouterr().out


def test_missing_and_old_packages_on_executors_come_with_their_cure(spark, capsys, monkeypatch):
    needed = {"absent_module": ("absent-package", "1"), "numpy": ("numpy", "99")}
    monkeypatch.setattr(doctor, "ON_EXECUTORS", needed)
    assert cli.main(["doctor"]) == 2
    assert "pip install 'absent-package>=1' 'numpy>=99'" in capsys.readouterr().out


def test_a_pandas_too_old_for_this_pyspark_is_named_and_java_is_not(capsys, monkeypatch):
    def newer_pyspark():
        raise ImportError("[UNSUPPORTED_PACKAGE_VERSION] Pandas >= 2.9.0 must be installed")

    monkeypatch.setattr("pyspark.sql.pandas.utils.require_minimum_pandas_version", newer_pyspark)
    assert cli.main(["doctor"]) == 2
    said = capsys.readouterr().out
    assert "pip install 'pandas>=2.9,<3'" in said
    assert "Java" not in said


def test_it_checks_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = (re.match(r"([\w-]+).*?>=(\d+(?:\.\d+)?)", each).groups() for each in declared)
    assert dict(doctor.ON_DRIVER.values()) == dict(oldest)


@pytest.mark.jvm
def test_a_python_that_executors_lack(spark, capsys, monkeypatch):
    monkeypatch.setattr(spark.sparkContext, "pythonExec", "/no/such/python")
    assert cli.main(["doctor"]) == 2
    assert "Point PYSPARK_PYTHON at a Python 3." in capsys.readouterr().out


@pytest.mark.parametrize(("version", "found"), [(None, "no Java"), ("1.7.0_80", "Java 7")])
def test_missing_or_old_java_gets_one_sentence(tmp_path, monkeypatch, version, found):
    if version:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\necho 'java version \"{version}\"' >&2\n")
        (tmp_path / "bin/java").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(InputError, match=f"^Spark needs Java \\d+ or later and found {found}"):
        local_spark.check_java.__wrapped__()
