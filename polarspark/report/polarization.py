"""Findings and figures about a table of scored items."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.scaled import required_scale
from polarspark.options.detection import DetectOptions
from polarspark.polarization.classifier import THRESHOLD
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Card, Cards, Section
from polarspark.report.static import to_matplotlib
from polarspark.report.style import GREY, POLARIZED
from polarspark.report.tables import MAX_ROWS, Histogram, Table, leading_rows
from polarspark.scale import Scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Titles = Mapping[str, str] | None
Item = Mapping[str, Any]  # a row of the items table

_MIN_RATINGS = DetectOptions.defaults().min_ratings
_SCORE_BINS = 20
_CARDS = 6
_NAMED = 3
_ROWS_IN_PASSING = 2000
_SHOWN_COLUMNS = (
    *("n_ratings", "mean", "histogram", "polarization", "polarized"),
    *("shape", "polarization_low", "polarization_high"),
)


@dataclass(frozen=True)
class ItemOverview:
    """As much of the items table as a report shows. Its size does not grow with the table's.

    `leaders` are the most divided and the most rated items, in turn. `score_counts` has the items
    in each twentieth of the score's range: a row for those not flagged, and a row for the flagged.
    """

    leaders: list[Item]
    score_counts: np.ndarray
    shape_counts: dict[str, int]
    scale: Scale
    min_ratings: int

    @property
    def n_items(self) -> int:
        return int(self.score_counts.sum())

    @property
    def n_polarized(self) -> int:
        return int(self.score_counts[1].sum())

    def most_divided(self, count: int) -> list[Item]:
        """The flagged items if there are any, else the highest scores on enough ratings."""
        flagged = [item for item in self.leaders if item["polarized"]]
        rated = [item for item in self.leaders if item["n_ratings"] >= self.min_ratings]
        pool = flagged or rated or self.leaders
        return sorted(pool, key=lambda item: -item["polarization"])[:count]


def overview_of(items: DataFrame, min_ratings: int, n_leaders: int = MAX_ROWS) -> ItemOverview:
    """From two small queries of the items table."""
    twentieth = F.least(F.floor(F.col("polarization") * _SCORE_BINS), F.lit(_SCORE_BINS - 1))
    shape = F.col("shape") if "shape" in items.columns else F.lit("")
    groups = items.select("polarized", twentieth.alias("twentieth"), shape.alias("shape"))
    score_counts = np.zeros((2, _SCORE_BINS), dtype=int)
    shape_counts: dict[str, int] = {}
    for is_flagged, at, name, count in groups.groupBy(groups.columns).count().collect():
        score_counts[int(is_flagged), at] += count
        shape_counts[name] = shape_counts.get(name, 0) + count

    # A high score on a handful of ratings says little, so those items come after all others.
    division = F.col("polarization") + (F.col("n_ratings") >= min_ratings).cast("int")
    shown = items.select(
        F.col("item_id").cast("string").alias("item_id"),
        division.alias("division"),
        *(name for name in _SHOWN_COLUMNS if name in items.columns),
    )
    if score_counts.sum() > 4 * MAX_ROWS:
        divided, rated = (
            shown.orderBy(F.desc(merit), "item_id").limit(n_leaders)
            for merit in ("division", "n_ratings")
        )
        shown = divided.union(rated)
    table = runtime.collect(shown)
    _, once_each = np.unique(table["item_id"].to_numpy(), return_index=True)
    table = table.take(once_each)
    leading = leading_rows(table["division"], table["n_ratings"], count=n_leaders)
    leaders = table.take(leading).to_pylist()
    return ItemOverview(leaders, score_counts, shape_counts, required_scale(items), min_ratings)


def item_report(
    items: DataFrame, titles: Titles = None, min_ratings: int = _MIN_RATINGS
) -> tuple[list[str], list[Section]]:
    """Findings and sections for a job that scores items on its way to something else."""
    return describe_items(overview_of(items, min_ratings, _ROWS_IN_PASSING), titles)


def describe_items(overview: ItemOverview, titles: Titles) -> tuple[list[str], list[Section]]:
    rule = (
        f"An item counts as polarized if its polarization is {THRESHOLD:g} or more and it has at "
        f"least {overview.min_ratings:,} ratings."
    )
    top = overview.most_divided(_CARDS)
    cards = Cards([item_card(item, overview.scale, titles) for item in top])
    terms = ["polarization", *(["polarization_range"] if "polarization_low" in top[0] else [])]
    if overview.n_polarized:
        leading = Section("The most polarized items", rule, [cards], terms=terms)
    else:
        text = f"{rule} None does. These come closest."
        leading = Section("The items closest to polarized", text, [cards], terms=terms)
    return _findings(overview, titles), [
        leading,
        Section(
            "Find an item",
            "Search by name, or press a heading to sort. Press a histogram to see it large.",
            [_items_table(overview, titles)],
        ),
        Section("How polarization is spread", figures=[_scores_chart(overview.score_counts)]),
    ]


def _findings(overview: ItemOverview, titles: Titles) -> list[str]:
    flagged, total = overview.n_polarized, overview.n_items
    if flagged:
        share = f"{flagged / total:.1%}" if flagged / total >= 0.001 else "under 0.1%"
        top = overview.most_divided(_NAMED)
        findings = [
            f"{flagged:,} of {total:,} items ({share}) {'is' if flagged == 1 else 'are'} "
            "polarized: their ratings fall into two opposed groups.",
            f"The most polarized: {', '.join(f'“{name_of(item, titles)}”' for item in top)}.",
        ]
    elif all(item["n_ratings"] < overview.min_ratings for item in overview.leaders):
        findings = [
            f"No item has the {overview.min_ratings:,} ratings that it needs "
            "to count as polarized. --min-ratings lowers that number."
        ]
    else:
        findings = [
            f"None of the {total:,} items is polarized: among those with at least "
            f"{overview.min_ratings:,} ratings, none splits its raters into two opposed groups."
        ]
    if too_few := overview.score_counts[0, round(THRESHOLD * _SCORE_BINS) :].sum():
        findings.append(
            f"Items that look polarized, but have too few ratings to count: {too_few:,}."
        )
    return findings


def name_of(item: Item, titles: Titles) -> str:
    item_id = str(item["item_id"])
    return (titles or {}).get(item_id) or (f"Item {item_id}" if item_id.isdigit() else item_id)


def item_card(item: Item, scale: Scale, titles: Titles, curves: Sequence[Series] = ()) -> Card:
    chart = histogram_chart(item["histogram"], scale, _colour(item))
    chart = replace(chart, series=[*chart.series, *curves])
    return Card(name_of(item, titles), _caption(item), [chart], _colour(item))


def histogram_chart(counts: Sequence[float], scale: Scale | None, colour: str) -> Chart:
    """Ratings per bin. Without a scale, the axis says only which end is which."""
    if scale is None:
        places = np.arange(len(counts))
        axis = Axis("Rating", ticks={0: "lowest", len(counts) - 1: "highest"})
    else:
        places, axis = scale.centres, rating_axis(scale)
    return Chart(
        [Series("bars", places, counts, colour=colour)], axis, Axis("n_ratings"), height=170
    )


def rating_axis(scale: Scale) -> Axis:
    """A tick under each level, or at the edges of bins that hold several."""
    places, limits = scale.centres, None
    if not scale.bin_per_level:
        places = np.linspace(scale.low, scale.high, 6)
        limits = scale.from_unit(-0.01), scale.from_unit(1.01)
    return Axis("Rating", limits, {place: f"{round(place, 9):g}" for place in places})


def _colour(item: Item) -> str:
    return POLARIZED if item["polarized"] else GREY


def _likely_range(item: Item) -> str:
    return f"{item['polarization_low']:.2f} to {item['polarization_high']:.2f}"


def _caption(item: Item) -> str:
    likely = f" (likely range {_likely_range(item)})" if "polarization_low" in item else ""
    ratings = "1 rating" if item["n_ratings"] == 1 else f"{item['n_ratings']:,} ratings"
    return f"Polarization {item['polarization']:.2f}{likely}, from {ratings}."


def _items_table(overview: ItemOverview, titles: Titles) -> Table:
    levels, is_binned = tuple(overview.scale.centres.tolist()), not overview.scale.bin_per_level

    def row(item: Item) -> dict[str, Any]:
        cells = {
            "Item": name_of(item, titles),
            "histogram": Histogram(item["histogram"], levels, _colour(item), is_binned),
            **{name: item[name] for name in ("n_ratings", "mean", "polarization")},
        }
        if "polarization_low" in item:
            cells["polarization_range"] = _likely_range(item)
        return cells | ({"Id": item["item_id"]} if titles else {})

    rows = [row(item) for item in overview.leaders]
    kept = "the most rated and the most divided items"
    return Table(rows, overview.n_items, kept, "items", sorted_by="n_ratings")


def _scores_chart(counts: np.ndarray) -> Chart:
    edges, series = np.linspace(0, 1, _SCORE_BINS + 1), []
    centres = (edges[1:] + edges[:-1]) / 2
    for own, name, colour in ((counts[1], "Polarized", POLARIZED), (counts[0], "Others", GREY)):
        hover = [f"{n:,} from {edges[at]:.2f} to {edges[at + 1]:.2f}" for at, n in enumerate(own)]
        series.append(Series("bars", centres, own, name, colour, hover=hover))
    tallest, items = counts.sum(axis=0).max(), Axis("Items")
    if tallest > 100:
        items = Axis("Items (logarithmic)", (0.5, 1.5 * tallest), is_log=True)
    return Chart(series, Axis("polarization", (0, 1)), items, height=300, is_stacked=True)


def most_polarized(items: DataFrame, count: int = 9) -> list[Row]:
    """Rows of the items table: flagged items first, then by score."""
    order = F.desc("polarized"), F.desc("polarization"), F.col("item_id").cast("string")
    return items.orderBy(*order).limit(count).collect()


def histograms_figure(
    items: Sequence[Row], titles: Titles = None, scale: Scale | None = None
) -> Figure:
    """A matplotlib figure with the histogram of each of these rows of the items table."""
    charts = [
        replace(
            histogram_chart(item["histogram"], scale, _colour(item)),
            title=f"{name_of(item, titles)}\n{_caption(item)}",
        )
        for item in (row.asDict() for row in items)
    ]
    return to_matplotlib(*charts, columns=3)
