"""How much each side uses each tag and story, and when: the last pass, and the tables it gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from scipy import sparse

from polarspark.engine import runtime
from polarspark.hashtags.blocks import over_blocks
from polarspark.hashtags.counts import Counts, merging
from polarspark.hashtags.sides import Sides
from polarspark.hashtags.stories import Stories
from polarspark.kernels.divides.leans import click_lean
from polarspark.kernels.hashtags.blocks import Activity
from polarspark.kernels.hashtags.sides import ByLabel, Placement
from polarspark.kernels.hashtags.tallies import USE_COLUMNS, USE_KEYS, Groups, merged, tally_use

# A lean from fewer authors is noise, and would tell where each of them stands.
MIN_AUTHORS = 5
TIMELINE_TAGS, TIMELINE_STORIES, MAX_PERIODS = 1000, 200, 200
_DAYS_PER_UNIT = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4}
_TIME = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Use:
    """The tables as `HashtagGraph` describes them."""

    hashtags: pa.Table
    stories: pa.Table
    timeline: pa.Table
    period: str
    sides: Sides | None


def count_use(
    activity: DataFrame, placement: Placement | None, counts: Counts, stories: Stories
) -> Use:
    groups = _groups(counts, stories)
    shared = runtime.share(activity.sparkSession, (placement or ByLabel(), groups))

    def tally(block: Activity) -> Iterator[pa.Table]:
        placing, counted = shared.value
        yield tally_use(block, placing.place(block)[1], counted)

    schema = ", ".join(f"`{name}` long" for name in (*USE_KEYS, *USE_COLUMNS))
    parts = over_blocks(activity, tally, schema)
    rows = runtime.collect(parts.groupBy(*USE_KEYS).agg(*merging(USE_COLUMNS)))

    n_tags, n_groups = groups.members.shape
    group, camp, n_authors = (rows[name].to_numpy() for name in ("group", "camp", "n_authors"))
    by_camp = np.zeros((3, n_groups + 1), np.int64)  # camp -1 and group -1 come last
    np.add.at(by_camp, (camp, group), n_authors)
    sizes, placed = by_camp[:2, -1], by_camp[:2, :-1]
    has_lean = placed.sum(axis=0) >= MIN_AUTHORS
    lean, error = click_lean(placed, np.maximum(sizes, 1))
    is_unknown = np.full(n_groups, not counts.totals["authors"])
    of_groups = {
        "n_authors": pa.array(by_camp[:, :-1].sum(axis=0), mask=is_unknown),
        "lean": pa.array(lean, pa.float64(), mask=~has_lean),
        "lean_error": pa.array(error, pa.float64(), mask=~has_lean),
    }
    rows = rows.filter(pc.field("group") >= 0)
    by_story = rows.filter((pc.field("group") >= n_tags) & (pc.field("group") < n_groups - 1))
    totals = merged(by_story, ["group"], USE_COLUMNS)
    totals = totals.sort_by([("n_posts", "descending"), ("group", "ascending")])
    story_groups = totals["group"].to_numpy()
    labels = placement.labels if isinstance(placement, ByLabel) else None
    return Use(
        _with_columns(_tag_table(counts), of_groups, np.arange(n_tags)),
        _with_columns(_story_table(stories, totals, n_tags), of_groups, story_groups),
        _timeline(rows, has_lean, counts.tags.names, story_groups, labels),
        groups.unit,
        Sides(labels, tuple(sizes.tolist())) if placement else None,
    )


def _groups(counts: Counts, stories: Stories) -> Groups:
    n_tags = len(counts.tags.keys)
    members = sparse.vstack([sparse.identity(n_tags), stories.claims, np.zeros((1, n_tags))])
    size_ranks = np.argsort(
        np.argsort(-(stories.claims.floor() @ counts.tags.n_posts), kind="stable")
    )
    is_timed = np.r_[np.arange(n_tags) < TIMELINE_TAGS, size_ranks < TIMELINE_STORIES, True]
    return Groups(counts.tags.columns, members.T.tocsr(), is_timed, period_unit(counts.days))


def period_unit(posts_by_day: dict[int, int]) -> str:
    """The shortest unit that cuts the time of the posts into at most `MAX_PERIODS`."""
    days = np.array(sorted(posts_by_day))
    first, last = usual_span(days, np.array([posts_by_day[day] for day in days]))
    fitting = (u for u, n in _DAYS_PER_UNIT.items() if last - first + 1 <= n * MAX_PERIODS)
    return next(fitting, "year")


def usual_span(times: np.ndarray, n_posts: np.ndarray) -> np.ndarray:
    """The first and last of sorted `times`, but for a few stray posts at either end."""
    if not len(times):
        return np.zeros(2)
    return times[np.searchsorted(np.cumsum(n_posts), np.array([0.01, 0.99]) * n_posts.sum())]


def _with_columns(table: pa.Table, columns: dict[str, pa.Array], rows: np.ndarray) -> pa.Table:
    for name, values in columns.items():
        table = table.append_column(name, values.take(rows))
    return table


def _span(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {name: table[name].cast(_TIME) for name in ("first_post", "last_post")}


def _tag_table(counts: Counts) -> pa.Table:
    columns = {
        "hashtag": pa.array(counts.tags.names, pa.string()),
        "n_posts": counts.of_tags["n"],
        "positive": counts.of_tags["positive"],
        "negative": counts.of_tags["negative"],
        "polarization": pa.array(counts.mixed_tone, from_pandas=True),
    }
    return pa.table(columns | _span(counts.of_tags))


def _story_table(stories: Stories, totals: pa.Table, n_tags: int) -> pa.Table:
    ordered = stories.table.take(totals["group"].to_numpy() - n_tags)
    columns = {
        "story_id": np.arange(1, len(totals) + 1, dtype=np.int32),
        **{name: ordered[name] for name in ordered.column_names},
        "n_posts": totals["n_posts"],
    }
    return pa.table(columns | _span(totals))


def _timeline(
    rows: pa.Table,
    has_lean: np.ndarray,
    tags: list[str],
    story_groups: np.ndarray,
    labels: tuple[str, ...] | None,
) -> pa.Table:
    rows = rows.filter(rows["period"].is_valid())
    camps = np.where(has_lean[rows["group"].to_numpy()], rows["camp"].to_numpy(), -1)
    rows = merged(rows.drop_columns(["camp"]).append_column("camp", [camps]), USE_KEYS, USE_COLUMNS)
    rows = rows.sort_by([(name, "ascending") for name in USE_KEYS])
    group, camps = rows["group"].to_numpy(), rows["camp"].to_numpy()
    camp = pa.array(camps, pa.int32(), mask=camps < 0)
    story_ids = np.zeros(len(has_lean), np.int32)
    story_ids[story_groups] = np.arange(1, len(story_groups) + 1)
    columns = {
        "period": rows["period"].cast(_TIME),
        "hashtag": pa.array(tags, pa.string()).take(pa.array(group, mask=group >= len(tags))),
        "story_id": pa.array(story_ids[group], mask=story_ids[group] == 0),
        "camp": camp,
        "label": pa.array(labels or [None, None], pa.string()).take(camp),
        "n_posts": rows["n_posts"],
        "n_retweets": rows["n_retweets"],
    }
    return pa.table(columns)
