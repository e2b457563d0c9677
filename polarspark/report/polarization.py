"""Findings and figures about a table of scored items."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from polarspark.io.scaled import required_scale
from polarspark.report.page import Section
from polarspark.report.style import BLUE, GREY, RED, label, new_figure
from polarspark.scale import Scale

Titles = Mapping[str, str] | None
COLUMNS = 3
_SCORE_BINS = 20
_PLOT_WIDTH, _PLOT_HEIGHT = 0.88, 0.5  # of a cell in the grid of small histograms


def name_of(item: Row, titles: Titles) -> str:
    return (titles or {}).get(str(item.item_id), str(item.item_id))


def most_polarized(items: DataFrame, count: int = 9) -> list[Row]:
    """Flagged items first, then by score."""
    order = F.desc("polarized"), F.desc("polarization"), F.col("item_id").cast("string")
    return items.orderBy(*order).limit(count).collect()


def score_counts(items: DataFrame) -> np.ndarray:
    """Items in each twentieth of the score's range: a row for unflagged, a row for flagged."""
    twentieth = F.least(F.floor(F.col("polarization") * _SCORE_BINS), F.lit(_SCORE_BINS - 1))
    counts = np.zeros((2, _SCORE_BINS), dtype=int)
    for flagged, at, count in items.groupBy("polarized", twentieth).count().collect():
        counts[int(flagged), at] = count
    return counts


def item_report(items: DataFrame, titles: Titles = None) -> tuple[list[str], list[Section]]:
    """Findings and sections for any job that scores items, from two small Spark actions."""
    return describe_items(most_polarized(items), score_counts(items), required_scale(items), titles)


def describe_items(
    top: Sequence[Row], counts: np.ndarray, scale: Scale, titles: Titles
) -> tuple[list[str], list[Section]]:
    flagged, total = counts[1].sum(), counts.sum()
    finding = f"Polarized: {flagged:,} of {total:,} items ({flagged / max(total, 1):.1%})."
    if too_few := counts[0, _SCORE_BINS // 2 :].sum():
        finding += f" Another {too_few:,} score 0.5 or more on too few ratings (--min-ratings)."
    named = [
        f"{name_of(item, titles)} ({item.polarization:.2f})" for item in top[:3] if item.polarized
    ]
    findings = [finding, f"Most polarized: {'; '.join(named)}."] if named else [finding]
    return findings, [
        Section(
            "Most polarized items" if flagged else "Highest scores",
            f"Each item's ratings, from {scale.low:g} on the left to {scale.high:g} on the right. "
            "Red items are flagged as polarized.",
            [histograms_figure(top, titles)],
        ),
        Section(
            "Spread of scores",
            "An item is flagged if it scores 0.5 or more and has enough ratings.",
            [scores_figure(counts)],
        ),
    ]


def histograms_figure(
    items: Sequence[Row], titles: Titles = None, curves: Sequence[np.ndarray] = ()
) -> Figure:
    """Small histograms of rows of the items table.

    `curves` holds lines to draw over each, in ratings per bin from the left edge to the right.
    All are drawn on one pair of axes, which is ten times as fast as a pair for each.
    """
    rows = max(1, -(-len(items) // COLUMNS))
    figure, axes = new_figure(height=1.45 * rows)
    bars, colours = [], []
    for at, item in enumerate(items):
        left, base = at % COLUMNS, -(at // COLUMNS)
        lines = curves[at] if len(curves) else np.zeros((0, 1))
        per_rating = _PLOT_HEIGHT / max(*item.histogram, lines.max(initial=0))
        step = _PLOT_WIDTH / len(item.histogram)
        for index, count in enumerate(item.histogram):
            start, end = left + step * (index + 0.06), left + step * (index + 0.94)
            top = base + max(count * per_rating, 0.004)
            bars.append([(start, base), (start, top), (end, top), (end, base)])
            colours.append(RED if item.polarized else GREY)
        for line in lines:
            across = np.linspace(left, left + _PLOT_WIDTH, len(line))
            axes.plot(across, base + line * per_rating, color=BLUE)
        axes.text(left, base + 0.72, label(name_of(item, titles), 23), size=10)
        axes.text(left, base + 0.58, _caption(item), size=8.5, color="#55616e")
    axes.add_collection(PolyCollection(bars, facecolors=colours))
    axes.set(xlim=(0, COLUMNS), ylim=(0.9 - rows, 0.9), position=(0, 0, 1, 1))
    axes.set_axis_off()
    figure.set_layout_engine(None)
    return figure


def _caption(item: Row) -> str:
    has_interval = "polarization_low" in item
    interval = (
        f" ({item.polarization_low:.2f}–{item.polarization_high:.2f})" if has_interval else ""
    )
    n = f"{item.n_ratings:,}" if item.n_ratings < 1e6 else f"{item.n_ratings / 1e6:.1f}M"
    return f"{item.polarization:.2f}{interval}, n = {n}"


def scores_figure(counts: np.ndarray) -> Figure:
    """The spread of scores, from `score_counts`."""
    figure, axes = new_figure(height=2.6)
    edges = np.linspace(0, 1, _SCORE_BINS + 1)
    axes.stairs(counts.sum(axis=0), edges, fill=True, color=GREY, label="not flagged")
    axes.stairs(counts[1], edges, fill=True, color=RED, label="flagged")
    axes.set(xlim=(0, 1), xlabel="polarization", ylabel="items")
    if counts.max() > 100:
        axes.set(yscale="log", ylim=(0.7, None), ylabel="items (log scale)")
        axes.yaxis.set(
            major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter()
        )
        axes.minorticks_off()
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure
