"""The notebooks and the Python examples in the docs run as they stand."""

import re
from types import SimpleNamespace

import pytest

from tests.platforms.servers import ROOT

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
