"""What an editor, `help()` and mypy see of the library."""

import inspect
import subprocess
import sys

import pytest

import polarspark
from polarspark.options.detection import ScoreOptions, TimelineOptions
from polarspark.options.models import AlsOptions, ModelOptions, SoftenOptions
from polarspark.options.ratings import RatingsOptions
from tests.platforms.servers import ROOT

PUBLIC = {name: getattr(polarspark, name) for name in polarspark.__all__}
FUNCTIONS = [name for name, each in PUBLIC.items() if inspect.isfunction(each)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_real_keywords_and_explains_each(name):
    parameters, text = inspect.signature(PUBLIC[name]).parameters, PUBLIC[name].__doc__
    if name != "run_job":  # its keywords are those of the job that it is given
        assert all(each.kind is not each.VAR_KEYWORD for each in parameters.values())
    assert [each for each in parameters if each not in text] == []
    assert "Example" in text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("read_ratings", RatingsOptions),
        ("detect_polarization", ScoreOptions),
        ("polarization_over_time", TimelineOptions),
        ("depolarize", SoftenOptions),
        ("fit", ModelOptions),
        ("fit_als", AlsOptions),
    ],
)
def test_a_function_takes_every_option_of_its_job_with_the_same_default(name, options):
    parameters = inspect.signature(PUBLIC[name]).parameters
    defaults = {key: field.default for key, field in options.model_fields.items()}
    assert {key: parameters[key].default for key in defaults} == defaults


@pytest.mark.platform
def test_mypy_finds_a_wrong_keyword_in_a_users_script(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import polarspark\n"
        "def train(ratings: polarspark.Ratings) -> None:\n"
        "    polarspark.fit_als(ratings, rank=8).recommend(k=5).show()\n"
        "    polarspark.fit_als(ratings, rnak=8)\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", script]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = [line for line in said.splitlines() if "error:" in line]
    assert len(errors) == 1
    assert 'script.py:4: error: Unexpected keyword argument "rnak"' in errors[0]


def test_the_reference_has_every_public_name():
    listed = set((ROOT / "docs/reference.rst").read_text().replace("polarspark.", "").split())
    assert PUBLIC.keys() - listed == set()
