"""What the detect job adds to the report: shapes, fitted Gaussians, and the view over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from polarspark.kernels.polarization.gaussians import fit_mixture
from polarspark.kernels.polarization.shapes import SHAPES
from polarspark.report.page import Section
from polarspark.report.polarization import COLUMNS, Titles, histograms_figure, name_of
from polarspark.report.style import BLUE, GREY, RED, label, new_figure

_MEANINGS = {
    "U": "Two sides, and fewer people between them.",
    "J": "Most ratings at one end.",
    "bell": "One peak, away from the ends.",
    "flat": "Spread evenly: diverse, but not polarized.",
}
_MAX_JUMPS_LISTED = 20
_MAX_JUMPS_DRAWN = 3


def shape_sections(items: DataFrame, titles: Titles = None) -> list[Section]:
    """A gallery: the most rated items of each shape."""
    shape = Window.partitionBy("shape")
    rank = F.row_number().over(shape.orderBy(F.desc("n_ratings"), F.col("item_id").cast("string")))
    ranked = items.withColumn("rank", rank)
    sizes = {row["shape"]: row["count"] for row in items.groupBy("shape").count().collect()}
    examples = sorted(ranked.where(F.col("rank") <= COLUMNS).collect(), key=lambda item: item.rank)
    return [
        Section(
            f"Shape: {name}",
            f"{_MEANINGS[name]} Items of this shape: {sizes[name]:,}. The most rated:",
            [histograms_figure(shown, titles)],
        )
        for name in SHAPES
        if (shown := [item for item in examples if item["shape"] == name])
    ]


def gaussians_figure(items: Sequence[Row], titles: Titles = None) -> Figure:
    """Rows of the items table, each with the two Gaussians that fit it best."""
    counts = np.array([item.histogram for item in items])
    step = 1 / (counts.shape[1] - 1)
    densities = fit_mixture(counts, 2).densities(np.linspace(-step / 2, 1 + step / 2, 80))
    curves = (densities * step * counts.sum(axis=1)).transpose(2, 0, 1)
    return histograms_figure(items, titles, list(curves))


def gaussians_section(items: Sequence[Row], titles: Titles = None) -> Section:
    text = "Two Gaussians fitted to the highest scorers. Two camps give peaks that lie far apart."
    return Section("Fitted Gaussians", text, [gaussians_figure(items, titles)])


def timeline_report(timeline: DataFrame, titles: Titles = None) -> tuple[list[str], list[Section]]:
    """Findings and sections about what `polarization_over_time` returns."""
    trend = trend_of(timeline)
    if not trend:
        return ["Over time: no rating has a time."], []
    n_jumps = sum(period.jumps for period in trend)
    text = "Means over the items rated in each period, weighted by their ratings in it."
    sections = [Section("Over time", text, [trend_figure(trend)])]
    if not n_jumps:
        return ["Over time: no item's score jumped."], sections
    order = F.desc("jump"), F.col("item_id").cast("string"), "period"
    jumps = timeline.where("jumped").orderBy(*order).limit(_MAX_JUMPS_LISTED).collect()
    drawn = list(dict.fromkeys(jump.item_id for jump in jumps))[:_MAX_JUMPS_DRAWN]
    rows = timeline.where(F.col("item_id").isin(drawn)).collect()
    figures = [history_figure([r for r in rows if r.item_id == item], titles) for item in drawn]
    table = [
        {"item": name_of(j, titles), "period": j.period, "ratings": j.n_ratings, "jump": j.jump}
        for j in jumps
    ]
    text = "Periods whose ratings broke with an item's past and divided it, as review bombing does."
    finding = (
        f"Jumps in polarization: {n_jumps:,}. The largest: {name_of(jumps[0], titles)}, "
        f"in the period from {jumps[0].period}."
    )
    return [finding], [*sections, Section("Jumps", text, figures, table)]


def trend_of(timeline: DataFrame) -> list[Row]:
    """Per period: its jumps, and the running measures averaged over its ratings."""
    weight = F.col("n_ratings")
    means = [
        F.try_divide(
            F.sum(F.col(name) * weight), F.sum(F.when(F.col(name).isNotNull(), weight))
        ).alias(name)
        for name in timeline.columns
        if name.startswith("running_")
    ]
    periods = timeline.groupBy("period").agg(F.count_if("jumped").alias("jumps"), *means)
    return sorted(periods.collect(), key=lambda row: row.period)


def trend_figure(trend: Sequence[Row]) -> Figure:
    """The running measures over time, from `trend_of`."""
    figure, grid = new_figure(2, 2, height=3.8, sharex=True)
    names = ("polarization", "variance", "deviation", "kurtosis")
    for axes, name in zip(grid.flat, names, strict=True):
        values = np.array([row[f"running_{name}"] for row in trend], dtype=float)
        axes.plot([row.period for row in trend], values, marker=".")
        axes.set_title(f"running {name}", size=10, loc="left")
        axes.locator_params(axis="y", nbins=3)
    _label_dates(figure)
    # Fixed margins: solving the layout would take longer than drawing the rest of the report.
    figure.set_layout_engine(None)
    figure.subplots_adjust(left=0.09, right=0.97, bottom=0.12, top=0.93, wspace=0.25, hspace=0.35)
    return figure


def history_figure(periods: Sequence[Row], titles: Titles = None) -> Figure:
    """One item's score over time, from its rows of the timeline."""
    rows = sorted(periods, key=lambda row: row.period)
    days = [row.period for row in rows]
    figure, axes = new_figure(height=2.4)
    axes.plot(days, [row.polarization for row in rows], ".", color=GREY, label="in the period")
    axes.plot(days, [row.running_polarization for row in rows], color=BLUE, label="so far")
    jumps = [row.period for row in rows if row.jumped]
    axes.vlines(jumps, 0, 1, color=RED, linestyles="dotted", label="jump")
    axes.set(ylim=(-0.03, 1.03), ylabel="polarization")
    axes.set_title(label(name_of(rows[0], titles), 60), size=10, loc="left")
    figure.legend(frameon=False, ncols=3, loc="outside lower center")
    _label_dates(figure)
    return figure


def _label_dates(figure: Figure) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=6)
    figure.axes[0].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
