"""Charts of the simulation. Tables are those of a `Simulation`, cut to one world and scenario."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from polarspark.kernels.recommend.softening import Softener
from polarspark.options.models import Formula
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Card, Cards, Slider
from polarspark.report.polarization import histogram_chart
from polarspark.report.static import to_matplotlib
from polarspark.report.style import GREY, INK, SIDES, STRATEGY_COLOURS, shades
from polarspark.simulate.records import COLOUR_NAMES
from polarspark.simulate.worlds import World

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What the tables call green takes no side, and is drawn in grey like all that takes none.
_ITEMS = {"blue": ("Blue", SIDES[0]), "green": ("Neutral", GREY), "red": ("Red", SIDES[1])}
_SHARE = Axis("ovhr", (-0.03, 1.03), is_percent=True)


def dial_charts(summary: pd.DataFrame) -> list[Chart]:
    """The opposite share and the test error that each strategy gives as the dial turns."""

    def lines(measure: str) -> list[Series]:
        series = []
        for name, rows in summary.groupby("strategy", sort=False):
            rows, colour = rows.sort_values("discovery"), STRATEGY_COLOURS[name]
            series.append(Series("line", rows["discovery"], rows[measure], colour=colour))
            series.append(Series("points", rows["discovery"], rows[measure], name, colour))
        return series

    dial = Axis("discovery", (-0.03, 1.03))
    as_asked = Series("line", [0, 1], [0, 1], "As asked", GREY, 1, is_dashed=True)
    error = Axis("mse_test", (0, 1.1 * summary["mse_test"].max()))
    return [
        Chart([*lines("ovhr_list"), as_asked], dial, _SHARE),
        Chart(lines("mse_test"), dial, error),
    ]


def dial_response(summary: pd.DataFrame) -> Figure:
    """`dial_charts` as one matplotlib figure."""
    return to_matplotlib(*dial_charts(summary))


def share_by_round(rounds: pd.DataFrame) -> Slider:
    """The opposite share in each round: a line a strategy, and a step for each dial setting."""
    plain, dialled = (
        rounds[(rounds["strategy"] == "none") == is_plain] for is_plain in (True, False)
    )
    steps = {}
    for dial, rows in (dialled if len(dialled) else plain).groupby("discovery"):
        series = [
            Series("line", own["round"], own["ovhr_list"], name, STRATEGY_COLOURS[name])
            for name, own in pd.concat([plain, rows])
            .drop_duplicates()
            .groupby("strategy", sort=False)
        ]
        steps[f"{dial:g}"] = [Chart(series, Axis("Round"), _SHARE)]
    return Slider("Dial", steps, list(steps)[len(steps) // 2])


def user_card(traces: pd.DataFrame, title: str, likes: str | None = None) -> Card:
    """One user's lists in one run, a bar a round, and that user's errors."""
    likes = likes or traces["likes"].iloc[0]
    own = traces[traces["likes"] == likes]
    listed, picked = pd.crosstab(own["round"], own["colour"]), own[own["picked"]]
    series = [Series("bars", listed.index, listed[c], *_ITEMS[c]) for c in _ITEMS if c in listed]
    above = np.full(len(picked), own["rank"].max() + 0.6)
    names, colours = zip(*(_ITEMS[colour] for colour in picked["colour"]), strict=True)
    hover = [f"Picked: {name.lower()}" for name in names]
    series.append(Series("points", picked["round"], above, colour=colours, size=4, hover=hover))
    errors = [
        Series("line", picked["round"], picked[name], name, colour)
        for name, colour in (("mse_train", GREY), ("mse_test", INK))
    ]
    highest = picked[["mse_train", "mse_test"]].max().max()
    charts = [
        Chart(series, Axis("Round"), Axis("Items listed"), height=170, is_stacked=True),
        Chart(errors, Axis("Round"), Axis("Error", (0, 1.1 * highest)), height=140),
    ]
    return Card(title, f"A user who likes {likes} items.", charts)


def descent_chart(curves: Mapping[str, pd.DataFrame], title: str) -> Chart:
    """The objective at each gradient step, for several fits."""
    series = [
        Series("line", curve["step"] + 1, curve["objective"], name, shade)
        for (name, curve), shade in zip(curves.items(), shades(len(curves)), strict=True)
    ]
    return Chart(series, Axis("Step of the fit", is_log=True), Axis("mse_train"), title, 280)


def world_cards(world: World) -> Cards:
    """All true ratings of the items of each colour."""
    cards = []
    for number, key in COLOUR_NAMES.items():
        (name, colour), is_own = _ITEMS[key], world.colours == number
        if is_own.any():
            counts = world.scale.histogram(world.truth[:, is_own].ravel()).tolist()
            chart = histogram_chart(counts, world.scale, colour)
            cards.append(Card(f"{name} items: {is_own.sum():,}", "", [chart], colour))
    return Cards(cards)


def softening_cards(formula: Formula) -> Cards:
    """What PrCP makes of a rating of 1-10, as one of gap, polarization and discovery varies."""
    held = {"gap": 0.67, "polarization": 0.9, "discovery": 1.0}
    varied = {
        "gap": ("By the gap between the item's two sides", (0.2, 0.6, 1)),
        "polarization": ("By the item's polarization", (0.6, 0.9, 1)),
        "discovery": ("By the dial", (0.2, 0.5, 1)),
    }
    ratings, softener, cards = np.arange(1.0, 11), Softener(1, 10, 5.5, formula), []
    for name, (title, values) in varied.items():
        series = [Series("line", ratings, ratings, colour=GREY, size=1, is_dashed=True)]
        for value, shade in zip(values, shades(len(values)), strict=True):
            softened = softener.soften(ratings, **held | {name: value})
            series.append(Series("line", ratings, softened, f"{value:g}", shade))
        chart = Chart(series, Axis("Rating"), Axis("Softened rating"), height=220)
        cards.append(Card(title, figures=[chart]))
    return Cards(cards)
