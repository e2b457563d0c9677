"""The sections of the reviews job. Each takes a table of the job's, as pandas."""

from collections.abc import Mapping

import pandas as pd

from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import name_of_term
from polarspark.report.page import Section
from polarspark.report.tables import Bar, Table
from polarspark.reviews.summary import ALL_REVIEWS, NO_GENRE


def accuracy_section(accuracy: pd.DataFrame) -> Section:
    names = {ALL_REVIEWS: "All reviews", NO_GENRE: "No genre"}
    if set(accuracy["genre"]) == names.keys():
        accuracy = accuracy[accuracy["genre"] == ALL_REVIEWS]
    rows = [
        {
            "Genre": names.get(row.genre, row.genre),
            "sentiment_accuracy": Bar(row.accuracy),
            "commoner_side": max(row.positive_share, 1 - row.positive_share),
            "n_reviews": row.n_reviews,
        }
        for row in accuracy.itertuples()
    ]
    return Section("How well sentiment matches the ratings", figures=[Table(rows)])


def item_section(items: pd.DataFrame, total: int, titles: Mapping[str, str]) -> Section:
    """`items` are the most reviewed of `total`."""
    items = items.assign(name=[titles.get(str(each), str(each)) for each in items["item_id"]])
    measures = ["polarization", "sentiment_std", "valence", "arousal"]
    known = [measure for measure in measures if items[measure].notna().any()]
    rows = [
        {
            "Item": row["name"],
            "n_reviews": row["n_reviews"],
            "sentiment_mean": Bar(row["sentiment_mean"]),
            **{measure: row[measure] for measure in known},
        }
        for row in items.to_dict("records")
    ]
    table = Table(rows, total, "the most reviewed", "items")
    dots = items.dropna(subset=["polarization", "sentiment_std"])
    if dots.empty:
        return Section("Items", figures=[table])
    hover = [f"{row.name}\n{row.n_reviews:,} reviews" for row in dots.itertuples()]
    chart = Chart(
        [Series("points", dots["polarization"], dots["sentiment_std"], size=5, hover=hover)],
        Axis("polarization", (-0.02, 1.02)),
        Axis("sentiment_std"),
        search="Find an item",
    )
    text = (
        "Do reviews disagree where ratings do? Each dot is an item with two reviews or more. "
        "Toward the right its ratings are divided, and toward the top its reviews are."
    )
    return Section("Items", text, [chart, table])


def correlation_section(correlations: pd.DataFrame) -> Section:
    """`correlations` has no nulls."""
    by_group = correlations.pivot(index=["first", "second"], columns="group", values="correlation")
    groups = [group for group in ("all", "polarized", "not polarized") if group in by_group]
    rows = [
        {
            "Between": f"{name_of_term(first)} and {name_of_term(second).lower()}",
            **{f"{group.capitalize()} items": round(row[group], 2) for group in groups},
        }
        for (first, second), row in by_group.iterrows()
    ]
    text = (
        "Pearson's correlation over the items: 1 if two measures rise together, -1 if one falls as "
        "the other rises, and 0 if neither. Here, polarized means a polarization of 0.5 or more."
    )
    return Section("Correlations", text, [Table(rows)])
