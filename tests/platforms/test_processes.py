"""The command as a process: installed elsewhere, interrupted, killed and out of disk."""

import os
import re
import resource
import signal
import subprocess
import sys
import sysconfig
import tempfile
import venv
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil
import pytest

from polarspark.tasks.doctor import ON_DRIVER
from tests.platforms.servers import ROOT, environment, running, wait_until

pytestmark = pytest.mark.platform
FOREGROUND = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/run.json").write_text('{"versions": {"polarspark": "0"}, "outputs": []}')
    return tmp_path / "out", contents(tmp_path / "out")


def command(inputs, output, engine="spark"):
    arguments = ["depolarize", "--input", inputs / "ratings.csv", "--output", output, "--overwrite"]
    return [sys.executable, "-m", "polarspark", *arguments, "--engine", engine]


def jvm_of(job):
    return next(each for each in psutil.Process(job.pid).children() if each.name() == "java")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill"]
)
@pytest.mark.parametrize("engine", ["spark", "embedded"])
def test_a_stopped_job_leaves_the_earlier_result_and_no_jvm(
    tiny_inputs, earlier, how, status, engine
):
    output, before = earlier
    with running(
        *command(tiny_inputs, output, engine), stderr=subprocess.PIPE, **FOREGROUND
    ) as job:
        wait_until(lambda: list(output.parent.glob(".out.*/items")))
        family = psutil.Process(job.pid).children(recursive=True)
        os.killpg(job.pid, how) if how == signal.SIGINT else job.kill()
        said = job.communicate(timeout=60)[1]
        wait_until(lambda: all(map(is_gone, family)), 60)
    assert job.returncode == status
    assert "Traceback" not in said
    assert contents(output) == before
    assert not list(output.parent.glob(".*/run.json"))
    assert how == signal.SIGKILL or list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("first_child", ["bash", "java"])
def test_ctrl_c_while_the_jvm_starts_leaves_none(tiny_inputs, tmp_path, first_child):
    def starting():
        children = psutil.Process(job.pid).children()
        with suppress(psutil.Error):
            return [
                c for c in children if c.name() == first_child and "pyspark-shell" in c.cmdline()
            ]

    with running(*command(tiny_inputs, tmp_path / "out"), **FOREGROUND) as job:
        family = wait_until(starting)
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(60) == 130
        wait_until(lambda: all(map(is_gone, family)), 10)


UNTRANSLATED = """
import sys
from polarspark import cli
from polarspark.tasks import depolarize

depolarize.run = lambda run, _: run.spark._jvm.java.util.ArrayList().get(7)
sys.exit(cli.main(sys.argv[1:]))
"""


def test_an_error_of_sparks_is_printed_though_the_jvm_has_ended(tiny_inputs, tmp_path):
    arguments = command(tiny_inputs, tmp_path / "out")[3:]
    with running(sys.executable, "-c", UNTRANSLATED, *arguments, stderr=subprocess.PIPE) as job:
        said = job.communicate(timeout=120)[1]
    assert job.returncode == 1
    assert "py4j.protocol.Py4JJavaError" in said
    assert "IndexOutOfBoundsException: Index 7" in said


def test_a_job_whose_jvm_dies_says_so(tiny_inputs, earlier):
    output, before = earlier
    with running(*command(tiny_inputs, output), stderr=subprocess.PIPE) as job:
        wait_until(lambda: list(output.parent.glob(".out.*/items")))
        jvm_of(job).kill()
        said = job.communicate(timeout=60)[1]
    assert job.returncode == 3, said
    (message,) = (line for line in said.splitlines() if not re.match(r" *[\d.]+ s  ", line))
    assert message.startswith("polarspark: Spark's JVM has stopped")
    assert contents(output) == before
    assert list(output.parent.iterdir()) == [output]


TWO_TRIES = """
import sys, polarspark

def job():
    return polarspark.run_job("depolarize", input=sys.argv[1], output=sys.argv[2], engine="spark")

try:
    job()
    sys.exit("The first try was meant to fail.")
except RuntimeError:
    job()
"""


def test_a_program_can_try_again_once_its_jvm_has_died(tiny_inputs, tmp_path):
    program = sys.executable, "-c", TWO_TRIES, tiny_inputs / "ratings.csv", tmp_path / "out"
    with running(*program, stderr=subprocess.PIPE) as job:
        wait_until(lambda: list(tmp_path.glob(".out.*/items")))
        jvm_of(job).kill()
        said = job.communicate(timeout=120)[1]
    assert job.returncode == 0, said
    assert (tmp_path / "out/run.json").is_file()


@pytest.mark.parametrize("name", ["short", "long" * 25])
def test_sockets_are_private_and_cleared_away(tiny_inputs, tmp_path, name):
    with tempfile.TemporaryDirectory() as parent:
        (scratch := Path(parent, name)).mkdir()
        env = environment() | {"TMPDIR": str(scratch)}
        with running(*command(tiny_inputs, tmp_path / "out"), env=env) as job:
            wait_until(lambda: list(tmp_path.glob(".out.*/items")))
            modes = {path.parent.stat().st_mode & 0o777 for path in scratch.rglob("*.sock")}
            assert job.wait(120) == 0
        assert modes == ({0o700} if name == "short" else set())
        assert not list(scratch.iterdir())


@pytest.mark.parametrize("engine", ["spark", "embedded"])
def test_a_failed_write_leaves_the_earlier_result(tiny_inputs, earlier, engine):
    """A cap on the size of files stands in for a full disk, and lets Spark start."""
    output, before = earlier
    with running(*command(tiny_inputs, output, engine), stderr=subprocess.PIPE) as job:
        wait_until(lambda: list(output.parent.glob(".out.*")))
        resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (30_000, 30_000))
        said = job.communicate(timeout=300)[1]
    assert (job.returncode, "The disk is full" in said) == (2, True), said
    assert contents(output) == before
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("source", ["wheel", "managed", "git"])
def test_an_install_outside_the_checkout_runs_the_main_job(tiny_inputs, tmp_path, source):
    def run(*arguments):
        own = {"PYSPARK_PYTHON": python, "PYTHONPATH": ""}
        subprocess.run(arguments, check=True, cwd=tmp_path, env=environment() | own)

    python, package = str(tmp_path / "venv/bin/python"), f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "venv")
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        package = next(tmp_path.glob("*.whl"))
    if source == "managed":
        subprocess.run([sys.executable, ROOT / "scripts/managed_wheel.py", tmp_path], check=True)
        package = next(tmp_path.glob("*+managed-*.whl"))
        (installed,) = metadata.distributions(path=[str(package)])
        assert not [each for each in installed.requires if "spark" in each]
        assert (
            len([each for each in installed.requires if "extra" not in each]) == len(ON_DRIVER) - 1
        )
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", package)
    # The dependencies are borrowed, to spare a download; this does not bring the checkout along.
    next(tmp_path.glob("venv/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    run(python, "-c", f"import polarspark; assert polarspark.__file__.startswith('{tmp_path}')")
    quick = ("--solver", "arrow", "--iterations", "1")
    run(
        "venv/bin/polarspark",
        "recommend",
        "--input",
        tiny_inputs / "ratings.csv",
        "--output",
        "out",
        *quick,
    )
    assert list(tmp_path.glob("out/recommendations/*.parquet"))
