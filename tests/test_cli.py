import re
import shlex
import subprocess
import sys

import pytest

from polarspark import InputError, cli
from polarspark.options.jobs import JOBS
from polarspark.options.reference import reference
from tests.platforms.servers import ROOT

PATHS = ["--input", "in.csv", "--output", "out"]


def test_flags_beat_the_file(tmp_path):
    config = tmp_path / "job.toml"
    text = (
        'input = "é.csv"\noutput = "a"\ntop_k = 3\nrank = 4\nexplain = true\ncolumns = {user = "u"}'
    )
    config.write_text(text, "utf-8-sig")
    flags = [
        "--config",
        str(config),
        "--rank",
        "32",
        "--output",
        "b",
        "--no-explain",
        "--scale",
        "-1:1",
    ]
    options = cli.parse("recommend", flags)
    assert (options.input, options.output, options.top_k, options.rank) == ("é.csv", "b", 3, 32)
    assert (options.explain, options.columns, options.scale) == (False, "user=u", "-1:1")
    assert cli.parse("recommend", flags[:2]).rank == 4


@pytest.mark.parametrize(
    "flags", ["--discovery 0 0.5", "--discovery 0,0.5", "--discovery 0 --discovery 0.5"]
)
def test_several_values(flags):
    assert cli.parse("evaluate", PATHS + flags.split()).discovery == (0, 0.5)


def test_a_value_may_start_with_a_minus():
    options = cli.parse("detect", ["--missing", "-9,-8", "--values", "-1=0,1=1", *PATHS])
    assert [float(each) for each in options.missing] == [-9, -8]
    assert options.values == "-1=0,1=1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recomend"], "no job 'recomend'"),
        (["recommend", "--output", "out"], "--input"),
        (
            ["recommend", *PATHS, "--discovery", "30"],
            "--discovery cannot be '30'.*less than or equal to 1",
        ),
        (["recommend", *PATHS, "--discovery", "nan"], "--discovery cannot be"),
        (["recommend", *PATHS, "--strategy", "best"], "bridge"),
        (["recommend", *PATHS, "--topk", "3"], "--top-k"),
        (["recommend", "--output", "out", "--input", "a.csv", "b.csv"], "b.csv"),
        (["detect", *PATHS, "--encoding", "klingon"], "no such encoding"),
        (["detect", *PATHS, "--config", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_options_exit_with_2(arguments, message, capsys):
    assert cli.main(arguments) == 2
    assert re.search(message, capsys.readouterr().err)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top-kk = 3", "Did you mean top_k"),
        ("rank = 0", "rank= cannot be 0"),
        ("rank = true", "rank= cannot be"),
        ("a b", "not valid TOML"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        cli.parse("recommend", [*PATHS, "--config", str(tmp_path / "job.toml")])


def test_help_needs_no_spark():
    script = (
        "import sys; from polarspark import cli; [cli.main([job, '--help']) for job in cli.JOBS]; "
        "assert not {'pyspark', 'pandas', 'numpy'} & set(sys.modules)"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "--discovery-table" in shown.stdout


@pytest.mark.parametrize("job", JOBS)
def test_each_job_has_a_launcher_and_a_valid_example(job):
    name = job.replace("-", "_")
    assert f'launch("{job}")' in (ROOT / "jobs" / f"{name}.py").read_text()
    assert job == "doctor" or cli.parse(job, ["--config", str(ROOT / "conf" / f"{name}.toml")])


def test_the_commands_in_the_docs_are_valid():
    text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    commands = re.findall(
        r"^(?: {4})?polarspark ([a-z-]+ +--.*)", text.replace("\\\n", ""), re.MULTILINE
    )
    assert len(commands) > 15
    for job, *flags in (shlex.split(each, comments=True) for each in commands):
        if "--config" not in flags and "--help" not in flags:
            assert cli.parse(job, flags)


def test_the_options_reference_is_current():
    assert (ROOT / "docs/options.md").read_text() == reference(), "run: make docs"
