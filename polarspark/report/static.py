"""Charts as matplotlib figures, for notebooks and papers. No job needs to import matplotlib."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import name_of_term

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 0.75
_WIDTH = 7.5  # inches
_LETTERS_PER_INCH = 12
_MARKERS = {"circle": "o", "square": "s", "cross": "X"}


def to_matplotlib(*charts: Chart, columns: int = 2) -> Figure:
    """One chart, or a grid of several. It is made without pyplot, so no global state is touched."""
    from matplotlib.figure import Figure

    columns = max(1, min(columns, len(charts)))
    rows = max(1, -(-len(charts) // columns))
    height = rows * (0.4 + max((chart.height for chart in charts), default=0) / _PIXELS_PER_INCH)
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    legend: dict[str, Any] = {}
    for place, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw(axes, chart, int(_WIDTH / columns * _LETTERS_PER_INCH))
        handles, names = axes.get_legend_handles_labels()
        legend |= dict(zip(names, handles, strict=True))
    if legend:
        figure.legend(legend.values(), legend, frameon=False, ncols=3, loc="outside lower center")
    if any(series.labels is not None for chart in charts for series in chart.series):
        figure.draw_without_rendering()  # labels need to know where the points have come to lie
        for axes, chart in zip(figure.axes, charts, strict=True):
            _label_points(axes, chart)
    return figure


def _draw(axes: Axes, chart: Chart, title_width: int) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    bars = [series for series in chart.series if series.kind == "bars"]
    stack: dict[Any, float] = {}
    for series in chart.series:
        x, y = np.asarray(series.x), np.asarray(series.y, dtype=float)
        look: dict[str, Any] = {"color": series.colour, "label": _plain(name_of_term(series.name))}
        if series.kind == "line":
            axes.plot(x, y, ls="--" if series.is_dashed else "-", lw=1.4, **look)
        elif series.kind == "points":
            size = np.asarray(7 if series.size is None else series.size) * _POINTS_PER_PIXEL
            axes.scatter(x, y, size**2, marker=_MARKERS[series.marker], lw=0, zorder=3, **look)
        elif series.kind == "links":
            from matplotlib.collections import LineCollection

            segments = list(np.dstack([x.reshape(-1, 2), y.reshape(-1, 2)]))
            axes.add_collection(LineCollection(segments, lw=0.5, alpha=0.35, **look))
        elif chart.is_stacked:
            bottom = np.array([stack.get(place, 0) for place in x])
            axes.bar(x, y, _bar_width(bars), bottom, **look)
            stack |= dict(zip(x, bottom + y, strict=True))
        else:
            width = _bar_width(bars) / len(bars)
            place = [each is series for each in bars].index(True) - (len(bars) - 1) / 2
            axes.bar(x + place * width, y, width, **look)
        if series.low is not None:
            axes.vlines(x, series.low, series.high, color=series.colour, lw=0.8)
    _set_axis(axes, "x", chart.x)
    _set_axis(axes, "y", chart.y)
    lines = [textwrap.fill(line, title_width, max_lines=4) for line in chart.title.splitlines()]
    axes.set_title(_plain("\n".join(lines)), loc="left", size=9.5)


def _bar_width(bars: list[Series]) -> Any:
    steps = np.diff(np.unique(np.concatenate([np.asarray(series.x) for series in bars])))
    return 0.85 * (steps.min() if len(steps) else 1)


def _set_axis(axes: Axes, name: str, axis: Axis) -> None:
    from matplotlib.ticker import PercentFormatter

    own = getattr(axes, f"{name}axis")
    own.set_label_text(_plain(name_of_term(axis.title)))
    if axis.is_log:
        axes.set(**{f"{name}scale": "log"})
    if axis.is_percent:
        own.set_major_formatter(PercentFormatter(1))
    if axis.ticks:
        own.set_ticks(list(axis.ticks), [_plain(text) for text in axis.ticks.values()])
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    if axis.is_hidden:
        own.set_visible(False)
        axes.spines["bottom" if name == "x" else "left"].set_visible(False)


def _label_points(axes: Axes, chart: Chart) -> None:
    """Each label above its point, unless an earlier one is in the way."""
    taken: list[tuple[float, float, float]] = []
    for series in (each for each in chart.series if each.labels is not None):
        for x, y, text in zip(series.x, series.y, list(series.labels), strict=True):  # type: ignore[arg-type]
            across, up = axes.transData.transform((axes.convert_xunits(x), y))
            half = 3.5 * len(text)
            if text and all(abs(across - a) > half + h or abs(up - u) > 14 for a, u, h in taken):
                taken.append((across, up, half))
                note = axes.annotate(
                    _plain(text), (x, y), (0, 5), textcoords="offset points", size=8, ha="center"
                )
                note.set_in_layout(False)


def _plain(text: str) -> str:
    """Users' text, safe from being read as a formula."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text).replace("$", r"\$")
