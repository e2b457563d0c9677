"""Figures of an evaluation. Each takes its `metrics` table, as pandas."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from polarspark.errors import InputError
from polarspark.evaluate.candidates import POPULAR, RANDOM_OPPOSITE, title
from polarspark.evaluate.results import KEYS
from polarspark.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, label, new_figure

STRATEGY_COLOURS = {"none": BLUE, "prcp": ORANGE, "paris": PURPLE, "bridge": GREEN}
METRIC_NAMES = {"ndcg": "nDCG", "rmse": "RMSE", "list_rating": "held-out rating of the lists"}
_MAX_BARS = 25
_NAME_DISTANCE = 0.06  # as a share of each axis


def dial_tradeoff(metrics: pd.DataFrame, quality: str = "ndcg") -> Figure:
    """Opposite share against quality as the dial turns: a line a strategy, from the plain model."""
    shares = metrics[metrics["metric"] == "ovhr"].set_index(KEYS)["value"].rename("ovhr")
    points = metrics[metrics["metric"] == quality].join(shares, on=KEYS, how="inner")
    if points.empty:
        raise InputError(f"These metrics lack ovhr or {quality}. The evaluation's notes say why.")
    figure, axes = new_figure(height=4)
    lines = {}
    for (model, strategy, settings), rows in points.groupby([*KEYS[:2], "settings"], sort=False):
        rows, colour = rows.sort_values("discovery"), STRATEGY_COLOURS.get(strategy, GREY)
        plain = points[(points["model"] == model) & (points["strategy"] == "none")]
        path = pd.concat([plain[plain["settings"] == settings], rows])
        look = {"color": colour, "ls": "--" if strategy == RANDOM_OPPOSITE else "-", "lw": 1.3}
        (line,) = axes.plot(path["ovhr"], path["value"], **look)
        axes.vlines(rows["ovhr"], rows["low"], rows["high"], color=colour, lw=0.8)
        axes.plot(rows["ovhr"], rows["value"], "o", color=colour, ms=5, zorder=3)
        lines[strategy] = line
    _name_points(axes, points)
    axes.set(xlabel="opposite items in the lists", ylabel=METRIC_NAMES.get(quality, quality))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(0.08)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=5, frameon=False)
    return figure


def _name_points(axes: Axes, points: pd.DataFrame) -> None:
    """Plain models by name and the others by their dial, but never two names in one place."""
    places = points[["ovhr", "value"]].to_numpy()
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9)
    named: list[np.ndarray] = []
    for row, place in zip(points.itertuples(), places, strict=True):
        if all(np.abs(place - other).max() > _NAME_DISTANCE for other in named):
            text = row.model if row.strategy == "none" else f"{row.discovery:g}"
            axes.annotate(text, (row.ovhr, row.value), (5, 4), textcoords="offset points", size=8)
            named.append(place)


def metric_bars(metrics: pd.DataFrame, metric: str = "ndcg") -> Figure:
    """The best candidates by one metric, with 95% intervals. Baselines are grey."""
    rows = metrics[metrics["metric"] == metric].sort_values("value", ascending=metric == "rmse")
    rows = rows.head(_MAX_BARS)[::-1]
    is_popular = (rows["model"] == POPULAR.model) & (rows["strategy"] == POPULAR.strategy)
    colours = (is_popular | (rows["strategy"] == RANDOM_OPPOSITE)).map({True: GREY, False: BLUE})
    names = [title(*key) for key in rows[KEYS].itertuples(index=False)]
    figure, axes = new_figure(height=0.8 + 0.24 * len(rows))
    places = range(len(rows))
    axes.barh(places, rows["value"], 0.7, color=list(colours))
    axes.hlines(places, rows["low"], rows["high"], color="black", lw=1)
    axes.set_yticks(places, [label(name, 48) for name in names], fontsize="small")
    axes.set_xlabel(METRIC_NAMES.get(metric, metric))
    axes.margins(y=0.02)
    return figure
