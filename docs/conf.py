"""Settings of the documentation site, which `make docs` builds into build/docs."""

from typing import Any

from polarspark import __version__

project, release = "polarspark", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", "polarspark", False
myst_heading_anchors = 3
default_role = "literal"
napoleon_use_ivar = True
autodoc_member_order, autodoc_typehints = "bysource", "description"
autodoc_typehints_description_target = "documented"
autodoc_class_signature, autodoc_inherit_docstrings = "separated", False
autodoc_default_options = {"exclude-members": "__init__,__new__"}


def _examples_as_code(app: Any, what: str, name: str, obj: Any, _: Any, lines: list[str]) -> None:
    if "Example:" in lines:
        at = lines.index("Example:")
        lines[at : at + 1] = [".. rubric:: Example", "", ".. code-block:: python", ""]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _examples_as_code, priority=100)
