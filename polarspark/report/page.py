"""The report: one HTML file that loads nothing, and runs no script but plotly's and its own."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import jinja2
import numpy as np
from markupsafe import Markup

from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import Term, name_of_term, term_of
from polarspark.report.tables import MAX_ROWS, Histogram, Table, cell_html, is_number, shortened

MAX_BYTES = 9_500_000


@dataclass(frozen=True)
class Card:
    title: str
    text: str = ""
    figures: Sequence[Part] = ()
    colour: str | None = None


@dataclass(frozen=True)
class Cards:
    """Cards side by side, as many as fit."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Slider:
    """Shows the figures of one step at a time."""

    label: str
    steps: Mapping[str, Sequence[Part]]
    start: str = ""


Part = Chart | Table | Cards | Slider | str  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """A heading over a paragraph, figures and a plain table.

    The glossary's measures that the figures use are explained below them, as are `terms`.
    """

    title: str
    text: str = ""
    figures: Sequence[Part] = ()
    table: Sequence[Mapping[str, Any]] = ()
    terms: Sequence[str] = ()

    @property
    def parts(self) -> list[Part]:
        return [*self.figures, *([Table(self.table)] if self.table else [])]

    @property
    def explained(self) -> list[Term]:
        used = [key for part in _within(self.parts) for key in getattr(part, "terms", ())]
        return [term for term in dict.fromkeys(map(term_of, [*self.terms, *used])) if term.meaning]


@dataclass(frozen=True)
class About:
    """A run's bookkeeping: paths by their role, the tables written, and seconds by stage."""

    inputs: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[str] = ()
    notes: Sequence[str] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)


class _Room(NamedTuple):
    rows: int  # of a table, and points of a series
    letters: int  # of one text


# Tried in turn, until the page is small enough.
_ROOMS = [
    _Room(4 * MAX_ROWS, 3000),
    _Room(MAX_ROWS, 500),
    _Room(2500, 500),
    _Room(1000, 500),
    _Room(200, 300),
    _Room(20, 100),
]


def render(
    job: str, findings: Sequence[str], sections: Sequence[Section], about: About | None = None
) -> str:
    """The page, of at most MAX_BYTES. Findings that are among `about.notes` go to its foot."""
    about = about or About()
    scripts = [_asset("page.js")]
    if any(map(_needs_plotly, _within([part for each in sections for part in each.parts]))):
        from plotly.offline import get_plotlyjs

        scripts = [get_plotlyjs(), _asset("charts.js"), *scripts]
    content = {
        "job": job,
        "findings": [finding for finding in findings if finding not in about.notes],
        "sections": sections,
        "about": about,
        "inputs": {role: _file_name(path) for role, path in about.inputs.items()},
        "style": Markup(_asset("page.css")),
        "scripts": [Markup(script) for script in scripts],
        "hashes": [base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    }
    for room in _ROOMS:
        page = _template().render(content, room=room, max_rows=min(room.rows, MAX_ROWS))
        page_bytes = page.encode(errors="replace")
        if len(page_bytes) <= MAX_BYTES:
            break
    return page_bytes.decode()


def _within(parts: Sequence[Part]) -> Iterator[Part]:
    """These parts, and those in their cards and steps."""
    for part in parts:
        yield part
        if isinstance(part, Cards):
            yield from _within([each for card in part.cards for each in card.figures])
        elif isinstance(part, Slider):
            yield from _within([each for step in part.steps.values() for each in step])


def _needs_plotly(part: Part) -> bool:
    if isinstance(part, Table):
        return any(isinstance(value, Histogram) for row in part.rows for value in row.values())
    return isinstance(part, Chart)


def _file_name(path: str) -> str:
    """Reports get passed around, and the rest of a path may hold a person's name or a password."""
    return PurePosixPath(urlsplit(path).path if "://" in path else path).name or "a folder"


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_within_room
    )
    environment.filters.update(
        kind=lambda part: type(part).__name__,
        plain_name=name_of_term,
        row_html=_row_html,
        chart_data=_chart_data,
    )
    environment.tests["amount"] = is_number
    return environment.from_string(_asset("page.html"))


@jinja2.pass_context
def _within_room(context: jinja2.runtime.Context, value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return shortened(value, context["room"].letters) if is_text else value


def _row_html(row: Mapping[str, Any], room: _Room) -> Markup:
    cells = (cell_html(value, term_of(key).format, room.letters) for key, value in row.items())
    return Markup("".join(cells))


def _chart_data(chart: Chart, room: _Room) -> dict[str, Any]:
    """What charts.js reads."""
    series = [_series_data(each, room) for each in chart.series]
    axes = {"x": _axis_data(chart.x, room), "y": _axis_data(chart.y, room)}
    return {"series": series, **axes, "is_stacked": chart.is_stacked, "search": chart.search}


def _axis_data(axis: Axis, room: _Room) -> dict[str, Any]:
    is_limited = axis.limits is not None and np.isfinite(axis.limits).all()
    given = vars(axis) | {
        "title": name_of_term(axis.title),
        "ticks": list(axis.ticks.items()) if axis.ticks else None,
        "limits": axis.limits if is_limited else None,
    }
    return {name: _json_value(value, room) for name, value in given.items()}


def _series_data(series: Series, room: _Room) -> dict[str, Any]:
    given = vars(series) | {"name": name_of_term(series.name)}
    return {name: _json_value(value, room) for name, value in given.items()}


def _json_value(value: Any, room: _Room) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return shortened(value, room.letters)
    if isinstance(value, int | float | np.number):
        return float(f"{value:.9g}") if np.isfinite(value) else None
    if np.iterable(value):
        return [_json_value(each, room) for each in list(value)[: room.rows]]
    return str(value)  # a date
