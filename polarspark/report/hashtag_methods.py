"""The reports of hashtag suggestions and of a `HashtagEvaluation`."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Section
from polarspark.report.static import to_matplotlib
from polarspark.report.style import GREY, SERIES
from polarspark.report.tables import Bar, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polarspark.hashtags.evaluation import HashtagEvaluation
    from polarspark.hashtags.model import HashtagModel

_TAG_ROWS = 2000
_METHODS = {
    "ranker": "a small network, fitted to these posts, ranks the candidates",
    "knn": "the tags of the posts with the most similar words",
    "nmf": "the tags of the nearest posts by topics of words",
    "mixed-nmf": "the tags of the nearest posts by topics of words and tags",
    "asymmetric-nmf": "the tags of the nearest posts by topics of tags",
    "popular": "the most used tags, whatever the post says",
    "popular-1": "only the most used tag",
}


def known_tags(model: HashtagModel, n_first: pd.Series | None = None) -> Section:
    """`n_first` has, by tag, the queries for which it was the first suggestion."""
    suggester = model.suggester
    tags = pd.DataFrame({"tag": model.hashtags, "n_posts": suggester.post_tags.getnnz(axis=0)})
    text = "The typical words are those that speak most for a tag."
    if n_first is not None:
        tags["n_first"] = tags["tag"].map(n_first).fillna(0).astype(int)
        tags = tags.sort_values("n_first", ascending=False, kind="stable")
    shown = tags.head(_TAG_ROWS)
    rows = []
    for tag, words in zip(shown.itertuples(), suggester.typical_words(shown.index), strict=True):
        row: dict[str, Any] = {"Tag": f"#{tag.tag}"}
        if n_first is not None:
            row["n_first"] = Bar(tag.n_first, n_first.max())
        rows.append(row | {"n_learned": tag.n_posts, "Typical words": ", ".join(words)})
    kept = "the most used" if n_first is None else "the most suggested and the most used"
    return Section("The tags that the model knows", text, [Table(rows, len(tags), kept)])


def describe(result: HashtagEvaluation) -> tuple[list[str], list[Section]]:
    """The findings and the sections."""
    best = _by_setting(result.metrics)
    k = result.levels["k"].max()
    text = (
        f"Each method suggested {k} tags for {result.n_queries:,} posts whose own tags were "
        "hidden. The brackets hold 95% intervals. Each method is shown at the best of the settings "
        "that were tried, which flatters those that have settings."
    )
    rows = [
        {"Method": row.method, **_scores(row), "How it works": _METHODS[row.method]}
        for row in best.itertuples()
    ]
    sections = [Section("Methods", text, [Table(rows), _by_length(result.levels)])]
    lead = result.comparisons[result.comparisons["first"] == best["method"].iloc[0]]
    lead = lead[lead["metric"] != "hit_rate"]
    if len(lead):
        sections.append(_lead_section(lead))
    if len(grid := _by_setting(result.grid)) > len(best):
        sections.append(_grid_section(grid))
    return _findings(best, lead, k), [*sections, _network_section(result)]


def method_scores(metrics: pd.DataFrame) -> Figure:
    """Both measures of each method, with their intervals, from an evaluation's `metrics`."""
    charts = [
        Chart(
            [
                Series(
                    "points",
                    range(len(rows)),
                    rows["value"],
                    low=rows["low"],
                    high=rows["high"],
                )
            ],
            Axis(ticks=dict(enumerate(rows["method"]))),
            Axis(
                "hit_rate" if metric == "hit_rate" else "map", (0, 1.1 * rows["high"].max() + 0.01)
            ),
            height=220,
        )
        for metric, rows in metrics.groupby("metric", sort=False)
    ]
    return to_matplotlib(*charts, columns=1)


def _by_setting(scores: pd.DataFrame) -> pd.DataFrame:
    """A row a setting, best first: value, low and high are of MAP, and hits_* of the hit rate."""
    is_hit_rate = scores["metric"] == "hit_rate"
    hits = {f"hits_{c}": scores.loc[is_hit_rate, c].to_numpy() for c in ("value", "low", "high")}
    return scores[~is_hit_rate].assign(**hits).sort_values("value", ascending=False, kind="stable")


def _scores(row: Any) -> dict[str, Bar]:
    return {
        "map": Bar(row.value, low=row.low, high=row.high),
        "hit_rate": Bar(row.hits_value, low=row.hits_low, high=row.hits_high),
    }


def _findings(best: pd.DataFrame, lead: pd.DataFrame, k: int) -> list[str]:
    first = best.iloc[0]
    findings = [
        f"{first['method']} scored highest: one of its {k} suggestions was a true tag for "
        f"{first['hits_value']:.0%} of the test posts, and its MAP@{k} is {first['value']:.3f}."
    ]
    p_values = dict(zip(lead["second"], lead["p_value"], strict=True))
    for row in best.iloc[1:].itertuples():
        verdict = "clearly lower" if p_values[row.method] < 0.05 else "within chance of the highest"
        findings.append(
            f"{row.method}: {row.hits_value:.0%} of the posts, MAP@{k} {row.value:.3f} ({verdict})."
        )
    return findings


def _by_length(levels: pd.DataFrame) -> Chart:
    colours = cycle([*SERIES, GREY])
    lines = [
        Series("line", rows["k"], rows["map"], method, next(colours))
        for method, rows in levels.groupby("method", sort=False)
    ]
    lengths = Axis("tags suggested", ticks={k: str(k) for k in levels["k"].unique()})
    return Chart(lines, lengths, Axis("map"), "With shorter lists", height=300)


def _lead_section(lead: pd.DataFrame) -> Section:
    rows = [
        {
            "Over": row.second,
            "Lead in MAP": Bar(row.difference, lead["difference"].max(), row.low, row.high),
            "p_paired": f"{row.p_value:.3f}" if row.p_value >= 0.001 else "under 0.001",
        }
        for row in lead.itertuples()
    ]
    return Section(f"The lead of {lead['first'].iloc[0]}", figures=[Table(rows)])


def _grid_section(grid: pd.DataFrame) -> Section:
    rows = [
        {
            "Method": row.method,
            **_scores(row),
            "Topics": None if pd.isna(row.factors) else int(row.factors),
            "Posts that vote": None if pd.isna(row.neighbours) else int(row.neighbours),
            "Graph": row.widen,
        }
        for row in grid.itertuples()
    ]
    text = "With a graph, each tag of a voting post also votes for the tags that it is linked to."
    return Section("Every setting", text, [Table(rows)])


def _network_section(result: HashtagEvaluation) -> Section:
    sizes = [
        {
            "Tags from": row.network,
            "Tags": row.n_tags,
            "Links": row.n_links,
            "Stories": row.n_stories,
            "mixed_tone": row.polarization,
        }
        for row in result.networks.itertuples()
    ]
    stories = [
        {
            "Tags from": network,
            "Story": " ".join(f"#{tag}" for tag in story["hashtag"]),
            "mixed_tone": story["polarization"].mean(),
        }
        for (network, _), story in result.cliques.groupby(["network", "story_id"], sort=False)
    ]
    text = (
        "Would suggested tags change the map of the conversation? This is the similarity graph of "
        "the test posts and its stories, once with their true tags and once with those that "
        f"{result.metrics['method'].iloc[0]} recommended."
    )
    tables = [Table(rows) for rows in (sizes, stories) if rows]
    return Section("True and recommended tags", text, tables)
