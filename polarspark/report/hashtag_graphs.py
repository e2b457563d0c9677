"""The report of a `HashtagGraph`, and two of its charts as matplotlib figures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from polarspark.hashtags.use import MIN_AUTHORS
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.hashtag_map import (
    NUMBERED_STORIES,
    shown_periods,
    side_in_words,
    tag_map,
    timeline_chart,
)
from polarspark.report.page import Card, Cards, Section
from polarspark.report.static import to_matplotlib
from polarspark.report.tables import MAX_ROWS, Lean, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polarspark.hashtags.graph import HashtagGraph

_MAP_TAGS, _STORY_ROWS, _STORY_TIMELINES, _TAGS_NAMED = 1000, 500, 6, 4


def describe(graph: HashtagGraph) -> tuple[list[str], list[Section]]:
    """The findings and the sections."""
    stories = graph.tables["stories"].drop_columns(["first_post", "last_post"]).to_pandas()
    sides = graph.sides.names if graph.sides else ()
    findings = [*_about_sides(graph), *_about_tags(graph), _about_stories(stories)]
    sections = [
        _map_section(graph, stories, sides),
        _tag_section(graph, stories, sides),
        *_story_section(stories, sides),
        *_timeline_section(graph, stories, sides),
        Section(
            "The long tail",
            "A few tags are on many posts, and most are on one or two. Both axes are logarithmic.",
            [_long_tail(graph.usage)],
        ),
    ]
    return findings, sections


def long_tail(usage: pd.DataFrame) -> Figure:
    """Posts against rank, both logarithmic, from a graph's `usage`."""
    return to_matplotlib(_long_tail(usage))


def draw_graph(
    nodes: pd.DataFrame, links: pd.DataFrame, stories: pd.DataFrame, graph: str = "cooccurrence"
) -> Figure:
    """A map of the first stories' tags, coloured by side, laid out by the links of one graph."""
    shown = stories.head(NUMBERED_STORIES)
    members = nodes[nodes["hashtag"].isin({tag for tags in shown["hashtags"] for tag in tags})]
    sides = ("camp 0", "camp 1") if members["lean"].notna().any() else ()
    return to_matplotlib(tag_map(members, links.dropna(subset=[graph]), shown, sides=sides))


def _long_tail(usage: pd.DataFrame) -> Chart:
    last = usage["n_tags"].cumsum().to_numpy()
    ranks = np.column_stack([last - usage["n_tags"] + 1, last]).ravel()
    return Chart(
        [Series("line" if last[-1] > 1 else "points", ranks, usage["n_posts"].repeat(2))],
        Axis("hashtags, from the most used", is_log=True),
        Axis("n_posts", is_log=True),
        height=260,
    )


def _about_sides(graph: HashtagGraph) -> list[str]:
    if not graph.n_authors:
        return [
            "The posts have no authors, so no tag has a lean. --columns author=NAME names them."
        ]
    if graph.n_authors == 1:
        return ["The posts have one author, so there are no sides."]
    if not graph.sides:
        return [
            "No real divide was found in the tags, retweets and mentions of the "
            f"{graph.n_authors:,} authors, so no tag has a lean. More posts may show one. If you "
            "know the sides, such as parties, name their column with --columns label=NAME."
        ]
    names, (first, second) = graph.sides.names, graph.sides.sizes
    others = graph.n_authors - first - second
    if graph.sides.labels:
        opening = (
            f"The sides are the authors' labels: {first:,} are {names[0]} and {second:,} are "
            f"{names[1]}."
        )
        rest = "Another label, or none"
    else:
        opening = (
            "The authors fall into two sides by the tags, retweets and mentions that they use: "
            f"{first:,} in {names[0]} and {second:,} in {names[1]}."
        )
        rest = "Too little to go by"
    findings = [f"{opening} {rest}: {others:,}." if others else opening]
    by_reach = graph.nodes.dropna(subset="lean").sort_values(
        "n_authors", ascending=False, kind="stable"
    )
    words = [side_in_words(tag.lean, tag.lean_error, names) for tag in by_reach.itertuples()]
    openings = {f"mostly {name}": f"Used mostly by {name}" for name in names}
    for wording, opening in (openings | {"both sides": "Used by both sides"}).items():
        tags = [tag for tag, own in zip(by_reach["hashtag"], words, strict=True) if own == wording]
        if tags:
            findings.append(f"{opening}: {_listed(tags[:_TAGS_NAMED])}.")
    return findings


def _about_tags(graph: HashtagGraph) -> list[str]:
    n_kept, nodes = len(graph.tables["hashtags"]), graph.nodes
    findings = [
        f"There are {graph.usage['n_tags'].sum():,} hashtags, {n_kept:,} of them on "
        f"{graph.min_count} or more posts. "
        f"The most used: {_listed(nodes['hashtag'][:_TAGS_NAMED])}."
    ]
    if n_kept > len(nodes):
        findings.append(
            f"Similarity, stories and graph files cover the {len(nodes):,} most used (--max-tags)."
        )
    if graph.n_unpaired:
        findings.append(
            f"{graph.n_unpaired:,} posts have too many tags to count in the co-occurrence graph "
            "(--max-post-tags)."
        )
    return findings


def _about_stories(stories: pd.DataFrame) -> str:
    if stories.empty:
        return (
            "The tags form no stories. More posts, a lower --min-count or a lower "
            "--min-similarity may give some."
        )
    largest = stories.iloc[0]
    return (
        f"The tags form {len(stories):,} stories. The largest has {largest['n_posts']:,} posts: "
        f"{_listed(largest['hashtags'][:_TAGS_NAMED])}."
    )


def _map_section(graph: HashtagGraph, stories: pd.DataFrame, sides: tuple[str, ...]) -> Section:
    nodes, which = graph.nodes, "most used tags"
    if nodes["lean"].count() >= _MAP_TAGS / 10:
        nodes, which = nodes.dropna(subset="lean"), "most used tags that have a lean"
    nodes = nodes.head(_MAP_TAGS)
    text = (
        f"The {len(nodes):,} {which}. A dot grows with its posts, and lies near tags that share "
        "its posts or its words; long distances mean little. Lines join the tags of a story. "
        "Zoom in to read more names."
    )
    if graph.sides:
        text += f" Blue is {sides[0]}, red is {sides[1]}, and a pale dot is used by both sides."
        text += "" if graph.sides.labels else " Which side got which colour is arbitrary."
    chart = tag_map(nodes, graph.links, stories, graph.vectors[nodes.index.to_numpy()], sides)
    return Section("Map of the tags", text, [chart])


def _measures(row: Any, sides: tuple[str, ...]) -> dict[str, Any]:
    """The cells that a tag and a story both have."""
    cells: dict[str, Any] = {"tag_lean": Lean(row.lean, row.lean_error)} if sides else {}
    cells["n_posts"] = row.n_posts
    if not pd.isna(row.n_authors):
        cells["n_authors"] = row.n_authors
    return cells | {"mixed_tone": row.polarization}


def _tag_section(graph: HashtagGraph, stories: pd.DataFrame, sides: tuple[str, ...]) -> Section:
    stories_of = defaultdict(list)
    for story in stories.itertuples():
        for name in story.hashtags:
            stories_of[name].append(str(story.story_id))
    rows = [
        {
            "Tag": f"#{tag.hashtag}",
            **({"used_by": side_in_words(tag.lean, tag.lean_error, sides)} if sides else {}),
            **_measures(tag, sides),
            "In stories": ", ".join(stories_of[tag.hashtag]),
        }
        for tag in graph.nodes.head(MAX_ROWS).itertuples()
    ]
    text = ""
    if sides:
        text = (
            f"A lean of -1 means that only {sides[0]} uses a tag, and +1 that only {sides[1]} "
            f"does. A tag has no lean unless {MIN_AUTHORS} authors with a side used it."
        )
    table = Table(rows, len(graph.tables["hashtags"]), "the most used", "hashtags")
    return Section("Tags", text, [table])


def _story_section(stories: pd.DataFrame, sides: tuple[str, ...]) -> list[Section]:
    rows = [
        {
            "Story": f"{story.story_id}. {_first_of(story.hashtags)}",
            **_measures(story, sides),
            "Typical words": ", ".join(story.words[:4]),
        }
        for story in stories.head(_STORY_ROWS).itertuples()
    ]
    text = (
        "A story is a group of tags that are closely linked, by being on the same posts or by "
        "their posts having the same words. A topic can be found in both ways, and is then "
        "listed twice."
    )
    table = Table(rows, len(stories), "the largest", "stories")
    return [Section("Stories", text, [table])] if rows else []


def _timeline_section(
    graph: HashtagGraph, stories: pd.DataFrame, sides: tuple[str, ...]
) -> list[Section]:
    table = graph.tables["timeline"]
    timeline = table.filter(table["hashtag"].is_null()).to_pandas()
    overall = timeline[timeline["story_id"].isna()]
    if overall.empty or len(periods := shown_periods(overall, graph.period)) < 2:
        return []
    distinct = stories[~stories["hashtags"].map(lambda tags: tags[0]).duplicated()]
    cards = [
        Card(
            f"Story {story.story_id}",
            _listed(story.hashtags[:_TAGS_NAMED]),
            [timeline_chart(rows, periods, graph.period, sides, 200)],
        )
        for story in distinct.head(_STORY_TIMELINES).itertuples()
        if len(rows := timeline[timeline["story_id"] == story.story_id])
    ]
    text = "All tagged posts, and those of the largest stories. Times are in UTC."
    if n_stray := overall.loc[~overall["period"].isin(periods), "n_posts"].sum():
        text += f" Not drawn: {n_stray:,} posts whose times lie far from the rest."
    chart = timeline_chart(overall, periods, graph.period, sides, 300)
    return [Section("Over time", text, [chart, Cards(cards)])]


def _first_of(tags: Sequence[str]) -> str:
    n_more = len(tags) - _TAGS_NAMED - 2
    return _listed(tags[: _TAGS_NAMED + 2]) + f" and {n_more:,} more" * (n_more > 0)


def _listed(tags: Iterable[str]) -> str:
    return " ".join(f"#{tag}" for tag in tags)
