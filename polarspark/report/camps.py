"""The two camps, what divides them and what they share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from matplotlib.figure import Figure
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.divides.camps import Camps
from polarspark.report.page import Section
from polarspark.report.style import BLUE, GREY, RED, label, new_figure
from polarspark.scale import Scale

_BIN = 0.1
_SHOWN = 10
Titles = Mapping[str, str] | None


def positions_figure(users: DataFrame) -> Figure:
    """How users spread along the axis, from `Camps.users`."""
    figure, axes = new_figure(height=2.8)
    rows = users.groupBy("camp", F.floor(F.col("position") / _BIN).alias("bin")).count().collect()
    for camp, colour in ((None, GREY), (0, BLUE), (1, RED)):
        if own := [row for row in rows if row.camp == camp]:
            places, counts = [row.bin * _BIN for row in own], [row["count"] for row in own]
            name = "no camp" if camp is None else f"camp {camp}"
            axes.bar(places, counts, _BIN, align="edge", color=colour, label=name)
    axes.set(xlabel="position on the leading axis", ylabel="users")
    axes.legend(frameon=False)
    return figure


def camp_means_figure(items: list[dict[str, Any]], scale: Scale, titles: Titles = None) -> Figure:
    """Each camp's mean rating of some rows of `Camps.items`."""
    figure, axes = new_figure(height=0.3 * len(items) + 1)
    first, second = ([item[name] for item in items] for name in ("mean_0", "mean_1"))
    rows = np.arange(len(items))
    axes.hlines(rows, first, second, color=GREY, zorder=1)
    axes.scatter(first, rows, color=BLUE, label="camp 0", clip_on=False, zorder=3)
    axes.scatter(second, rows, color=RED, label="camp 1", clip_on=False, zorder=3, s=20)
    ids = [str(item["item_id"]) for item in items]
    axes.set_yticks(rows, [label((titles or {}).get(each, each), 36) for each in ids])
    axes.set(xlim=(scale.low, scale.high), ylim=(len(items) - 0.5, -0.5), xlabel="mean rating")
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def camp_sections(camps: Camps, users: DataFrame, titles: Titles = None) -> list[Section]:
    sections = [Section("The camps", repr(camps), [positions_figure(users)])]
    table = camps.item_table
    table = table.filter(pc.is_valid(table["lean"]))
    if not len(table):
        return sections
    lean, consensus, error = (
        table[name].to_numpy() for name in ("lean", "consensus", "lean_error")
    )
    # Ranking by what is left after the error keeps items with few ratings from leading.
    for title, text, merit in (
        (
            "Most divisive items",
            "The camps' mean ratings lie furthest apart.",
            abs(lean) - 2 * error,
        ),
        (
            "Common ground",
            "The lower of the camps' mean ratings is highest.",
            consensus - 2 * error,
        ),
    ):
        items = table.take(np.argsort(-merit, kind="stable")[:_SHOWN]).to_pylist()
        sections.append(Section(title, text, [camp_means_figure(items, camps.scale, titles)]))
    return sections
