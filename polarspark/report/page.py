"""The offline report: one HTML file that loads nothing and runs nothing."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A heading over some of: a paragraph, figures, and a table given as one mapping a row."""

    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    table: Sequence[Mapping[str, Any]] = ()


def render(job: str, findings: Sequence[str], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(image=_image, cell=_cell)
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(job=job, findings=findings, sections=sections)


def _image(figure: Figure) -> str:
    buffer = io.BytesIO()
    # Text stays text, so the browser's fonts draw the scripts that matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}".rstrip("0").rstrip(".")
    return str(value)
