"""The notebooks and the Python examples in the docs run as they stand."""

import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.platforms.servers import ROOT, without_java

pytestmark = pytest.mark.platform
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(spark, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"spark": spark}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, str(page), "exec"), names)


def test_the_example_without_java_runs_in_a_process_of_its_own(tiny_inputs, tmp_path):
    shutil.copy(tiny_inputs / "ratings.csv", tmp_path)
    (example,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/running.md").read_text())
    program = f"import polarspark\n{example}assert items['polarization'].between(0, 1).all()"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path, env=without_java())


@pytest.mark.parametrize(
    "notebook", sorted(ROOT.glob("notebooks/*.py")), ids=lambda path: path.name
)
def test_a_notebook_runs_with_its_default_widgets(spark, notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values, shown = {}, []

    def declare(name, default, *_):
        values.setdefault(name, default)

    def display(thing):
        shown.append(thing.head(5) if hasattr(thing, "head") else thing)

    widgets = SimpleNamespace(text=declare, dropdown=declare, get=values.__getitem__)
    source = notebook.read_text()
    assert source.startswith("# Databricks notebook source")
    exec(
        compile(source, str(notebook), "exec"),
        {"spark": spark, "display": display, "dbutils": SimpleNamespace(widgets=widgets)},
    )
    assert values
    assert shown
