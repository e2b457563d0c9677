"""What a job's lists hold: which items, and how evenly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.recommend.catalogue import Catalogue
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Section
from polarspark.report.style import GREY, INK
from polarspark.report.tables import MAX_ROWS, Bar, Table

_POINTS = 200


@dataclass(frozen=True)
class ListedItems:
    """For each item of the catalogue: the lists that it is in, and those that it leads."""

    catalogue: Catalogue
    listed: np.ndarray
    first: np.ndarray

    @property
    def n_lists(self) -> int:
        return int(self.first.sum())


def count_listed(lists: DataFrame, catalogue: Catalogue) -> ListedItems:
    counts = F.count("*"), F.count(F.when(F.col("rank") == 1, 1))
    ids, listed, first = runtime.collect(lists.groupBy("item_id").agg(*counts)).columns
    items = catalogue.numbers(ids.combine_chunks())
    totals = (np.bincount(items, each.to_numpy(), len(catalogue)) for each in (listed, first))
    return ListedItems(catalogue, *(each.astype(np.int64) for each in totals))


def describe_lists(
    items: ListedItems, titles: Mapping[str, str], owners: str
) -> tuple[str, list[Section]]:
    """A finding and sections. `owners` says whom the lists are for, as in "users"."""
    n_listed, catalogue = np.count_nonzero(items.listed), items.catalogue
    shown = np.argsort(-items.listed, kind="stable")[: min(n_listed, MAX_ROWS)]
    names = [titles.get(text, text) for text in catalogue.texts.take(shown).to_pylist()]
    shares = items.listed / items.n_lists
    finding = (
        f"{items.listed.sum():,} recommendations for {items.n_lists:,} {owners}. They cover "
        f"{n_listed:,} of the {len(catalogue):,} items. The most recommended is {names[0]}, in "
        f"{shares[shown[0]]:.0%} of the lists."
    )
    rows = [
        {
            "Item": name,
            "list_share": Bar(shares[item]),
            "n_ranked_first": items.first[item],
            "n_ratings": catalogue.counts[item],
        }
        for name, item in zip(names, shown, strict=True)
    ]
    table = Table(rows, int(n_listed), "the most recommended", "recommendations")
    return finding, [
        Section("What was recommended", "Search for an item, or press a heading to sort.", [table]),
        Section(
            "How much goes to a few items",
            "Each line adds up the items from the most frequent down. Where the line of the lists "
            "is above that of the ratings, the lists dwell on fewer items than people choose from "
            "by themselves. With only a few lists, that is always so.",
            [_concentration_chart(items)],
        ),
    ]


def _concentration_chart(items: ListedItems) -> Chart:
    ranks = np.unique(np.geomspace(1, len(items.catalogue), _POINTS).round().astype(int))

    def line(counts: np.ndarray, name: str, colour: str) -> Series:
        shares = np.sort(counts)[::-1].cumsum() / counts.sum()
        return Series("line", ranks, shares[ranks - 1], name, colour)

    series = [
        line(items.listed, "Places in the lists", INK),
        line(items.catalogue.counts, "Ratings", GREY),
    ]
    share = Axis("Their share of all", limits=(0, 1.02), is_percent=True)
    return Chart(series, Axis("Number of items", is_log=True), share)
