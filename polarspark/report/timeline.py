"""Polarization over time: the trend of all items, and the items that jumped."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Card, Cards, Section
from polarspark.report.polarization import Titles, name_of
from polarspark.report.style import GREY, POLARIZED
from polarspark.report.tables import Table

_TRENDS = ("polarization", "variance", "deviation", "kurtosis")
_MIN_RATINGS_OF_TREND = 100  # in a period, over all items
_MIN_RATINGS_OF_ITEM = 20
_JUMPS_LISTED = 500
_JUMPS_DRAWN = 6


def timeline_report(timeline: DataFrame, titles: Titles = None) -> tuple[list[str], list[Section]]:
    """Findings and sections about what `polarization_over_time` returns."""
    # As text, since Python's dates do not reach as far as Spark's.
    timeline = timeline.withColumn("period", F.col("period").cast("string"))
    periods = _by_period(timeline)
    if not periods:
        return ["No rating has a time, so nothing could be followed over time."], []
    sections, n_jumps = [_trend_section(periods)], sum(period.jumps for period in periods)
    if not n_jumps:
        return [
            "No sudden rise in polarization was found, such as review bombing causes."
        ], sections
    order = F.desc("jump"), F.col("item_id").cast("string"), "period"
    jumps = timeline.where("jumped").orderBy(*order).limit(_JUMPS_LISTED).collect()
    finding = (
        f"Sudden rises in an item's polarization: {n_jumps:,}. "
        f"The largest came in the period from {jumps[0].period}, for "
        f"“{name_of(jumps[0].asDict(), titles)}”."
    )
    return [finding], [_jumps_section(timeline, jumps, n_jumps, titles), *sections]


def _by_period(timeline: DataFrame) -> list[Row]:
    """Each period's ratings and jumps, and the running measures averaged over its ratings."""
    weight, means = F.col("n_ratings"), []
    for name in _TRENDS:
        value = F.col(f"running_{name}")
        means.append((F.sum(value * weight) / F.sum(F.when(value.isNotNull(), weight))).alias(name))
    totals = F.sum(weight).alias("n_ratings"), F.count(F.when(F.col("jumped"), 1)).alias("jumps")
    periods = timeline.groupBy("period").agg(*totals, *means)
    return sorted(periods.collect(), key=lambda row: row.period)


def _trend_section(periods: Sequence[Row]) -> Section:
    shown = [period for period in periods if period.n_ratings >= _MIN_RATINGS_OF_TREND]
    if len(shown) < 2:
        text = f"A trend needs two periods of {_MIN_RATINGS_OF_TREND} ratings, and there are fewer."
        return Section("Over time", text)
    text = (
        "Each line is an average over the items rated in a period, weighted by their ratings in "
        "it. An item's measures take in all its ratings up to then."
    )
    if thin := len(periods) - len(shown):
        text += f" Periods left out for having under {_MIN_RATINGS_OF_TREND} ratings: {thin:,}."
    days = [period.period for period in shown]
    counts = Series("bars", days, [period.n_ratings for period in shown], colour=GREY)
    charts = [Chart([counts], y=Axis("n_ratings"), height=170)]
    for name in _TRENDS[1:]:
        line = Series("line", days, [period[name] for period in shown])
        charts.append(Chart([line], y=Axis(name), height=170))
    # From 0, so that a flutter among low scores does not look like a rise.
    highest = max(0.1, *(1.1 * period.polarization for period in shown))
    line = Series("line", days, [period.polarization for period in shown], colour=POLARIZED)
    polarization = Chart([line], y=Axis("polarization", (0, highest)), height=260)
    cards = Cards([Card("", figures=[chart]) for chart in charts])
    return Section("Over time", text, [polarization, cards])


def _jumps_section(timeline: DataFrame, jumps: list[Row], n_jumps: int, titles: Titles) -> Section:
    drawn = list(dict.fromkeys(jump.item_id for jump in jumps))[:_JUMPS_DRAWN]
    histories = timeline.where(F.col("item_id").isin(drawn)).collect()
    cards = [
        Card(
            name_of({"item_id": item}, titles),
            figures=[_history_chart([row for row in histories if row.item_id == item])],
        )
        for item in drawn
    ]
    rows = [
        {
            "Item": name_of(jump.asDict(), titles),
            "Period from": jump.period,
            "n_ratings": jump.n_ratings,
            "jump": jump.jump,
        }
        for jump in jumps
    ]
    text = (
        "In these periods an item's ratings broke with its past and divided it. Review bombing "
        "looks like this, and so does a real change of opinion."
    )
    table = Table(rows, n_jumps, "the largest rises", "timeline")
    return Section("Sudden rises", text, [Cards(cards), table])


def _history_chart(periods: Sequence[Row]) -> Chart:
    """One item's score over time, from its rows of the timeline."""
    rows = sorted(periods, key=lambda row: row.period)
    so_far = [row for row in rows if row.running_n_ratings >= _MIN_RATINGS_OF_ITEM]
    alone = [row for row in rows if row.n_ratings >= _MIN_RATINGS_OF_ITEM]
    jumps = [row for row in rows if row.jumped]

    def places(some: Sequence[Row], column: str) -> tuple[list[str], list[float]]:
        return [row.period for row in some], [row[column] for row in some]

    series = [
        Series("line", *places(so_far, "running_polarization"), "All ratings so far"),
        Series("points", *places(alone, "polarization"), "The period alone", GREY, 5),
        Series("points", *places(jumps, "running_polarization"), "jump", POLARIZED, 11),
    ]
    return Chart(series, y=Axis("polarization", (-0.06, 1.06)), height=200)
