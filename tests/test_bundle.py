"""The Asset Bundle, against the classes that Databricks generates from the bundle's schema."""

import re
from importlib import metadata

import pytest
import yaml
from databricks.bundles.jobs import Job

from polarspark import cli
from tests.platforms.servers import ROOT

BUNDLE = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())
JOB = BUNDLE["resources"]["jobs"]["recommend"]


def test_the_job_fits_the_schema_which_would_refuse_a_misspelt_key():
    job = Job.from_dict(JOB)
    assert job.tasks[0].environment_key == job.environments[0].environment_key
    built = BUNDLE["artifacts"]["polarspark"]["files"][0]["source"]
    assert job.environments[0].spec.dependencies == [built]
    with pytest.raises(ValueError, match="Unexpected field 'tusks'"):
        Job.from_dict(JOB | {"tusks": []})


def test_the_task_names_our_entry_point_and_valid_flags():
    task = JOB["tasks"][0]["python_wheel_task"]
    entry_point = metadata.distribution(task["package_name"]).entry_points[task["entry_point"]]
    assert entry_point.load() is cli.wheel_task
    job, *flags = (
        re.sub(r"\$\{var\.(\w+)}", lambda name: BUNDLE["variables"][name[1]]["default"], each)
        for each in task["parameters"]
    )
    assert cli.parse(job, flags).input == "table:main.reco.ratings"
