"""What one block of posts adds to the totals. Spark merges the rows that have the same keys."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from polarspark.kernels.hashtags.blocks import Activity, TaggedTexts
from polarspark.kernels.sparse import keep_entries, row_of_entries
from polarspark.kernels.text.tfidf import text_counts

# A post with more tags is a list, and a few lists make more pairs than all other posts together.
LIST_TAGS = 50
MICROS_PER_DAY = 86_400 * 10**6
# How each column is merged, within a block and between blocks.
SPAN = {"first_post": "min", "last_post": "max"}
TAG_COLUMNS = {
    **dict.fromkeys(("n", "positive", "negative", "n_authors"), "sum"),
    "most_by_one": "max",
    **SPAN,
}
USE_KEYS = ("group", "camp", "period")
USE_COLUMNS = {**dict.fromkeys(("n_posts", "n_retweets", "n_authors"), "sum"), **SPAN}


def tally_texts(texts: TaggedTexts, max_post_tags: int) -> list[pa.Table]:
    """Tables of kind, name and n: the posts with each word and spelling, and some totals."""
    n_tags = texts.tags.lengths.astype(np.int64)
    lists = n_tags[(n_tags > LIST_TAGS) & (n_tags <= max_post_tags)]
    totals = {
        "tagged": len(n_tags),
        "short": texts.n_short,
        "pairs in lists": int((lists * (lists - 1) // 2).sum()),
        "too many tags": int((n_tags > max_post_tags).sum()),
    }
    return [
        _tally("word", texts.words.names, n=text_counts(texts.words)),
        _tally("spelling", list(texts.spellings), n=list(texts.spellings.values())),
        _tally("total", list(totals), n=list(totals.values())),
    ]


def tally_activity(activity: Activity) -> list[pa.Table]:
    """As `tally_texts`: the posts of each tag and day, and the authors with each label."""
    tags, n_authors = activity.tags, len(activity.keys)
    post, counted = tags.rows, activity.is_counted[tags.rows]
    times = pc.if_else(counted, activity.micros.take(post), None)
    uses = {
        "tag": tags.ids,
        "n": counted,
        "positive": activity.sentiment[post] > 0,
        "negative": activity.sentiment[post] < 0,
        "n_authors": _is_first(tags.ids, activity.author[post]),
        "most_by_one": _most_by_one(activity)[tags.ids],
        **dict.fromkeys(SPAN, times),
    }
    by_tag = merged(pa.table(uses), ["tag"], TAG_COLUMNS)
    names = pa.array(tags.names, pa.string()).take(by_tag["tag"])
    days = pc.value_counts(activity.micros.drop_null().to_numpy() // MICROS_PER_DAY)
    labels = pc.value_counts(activity.labels.drop_null())
    totals = {"authors": n_authors, "items of authors": len(activity.item_keys)}
    return [
        _tally("tag", names, **{name: by_tag[name] for name in TAG_COLUMNS}),
        _tally("day", days.field("values").cast(pa.string()), n=days.field("counts")),
        _tally("label", labels.field("values"), n=labels.field("counts")),
        _tally("total", list(totals), n=list(totals.values())),
    ]


def _most_by_one(activity: Activity) -> np.ndarray:
    """For each tag, the most posts that any one author has with it."""
    author = np.where(activity.is_counted, activity.author, -1)
    posts = activity.tags.counts_by(author, len(activity.keys))
    most = np.zeros(posts.shape[1], np.int64)
    np.maximum.at(most, posts.indices, posts.data.astype(np.int64))
    return most


def _tally(kind: str, names: list[str] | pa.Array, **values: object) -> pa.Table:
    nothing = pa.nulls(len(names), pa.int64())
    columns = {"kind": pa.repeat(kind, len(names)), "name": names}
    schema = [(name, pa.string()) for name in columns] + [(n, pa.int64()) for n in TAG_COLUMNS]
    columns |= {name: values.get(name, nothing) for name in TAG_COLUMNS}
    return pa.table(columns).cast(pa.schema(schema))


@dataclass(frozen=True)
class Groups:
    """Sets of tags whose use is counted: single tags, stories, and all posts as the last group."""

    columns: dict[str, int]  # of the tags' keys
    members: sparse.csr_matrix  # tags by groups: a post belongs if its tags add up to 1
    is_timed: np.ndarray  # which groups are counted by period too
    unit: str  # of the periods


def tally_use(activity: Activity, camps: np.ndarray, groups: Groups) -> pa.Table:
    """A table of `USE_KEYS` and `USE_COLUMNS`. `camps` is 0, 1 or -1 (none) for each author.

    An author counts in one of a group's periods only. Group -1 counts the authors of each camp.
    """
    claims = activity.tags.counts(groups.columns) @ groups.members
    in_group = keep_entries(claims, claims.data >= 1)
    n_posts = len(activity.tags)
    post = np.r_[row_of_entries(in_group), np.arange(n_posts)]
    group = np.r_[in_group.indices, np.full(n_posts, len(groups.is_timed) - 1)]
    author, counted = activity.author[post], activity.is_counted[post]
    starts = pc.floor_temporal(activity.micros.cast(pa.timestamp("us")), unit=groups.unit)
    uses = {
        "group": group,
        "camp": np.r_[camps, -1][author],
        "period": pc.if_else(groups.is_timed[group], starts.cast(pa.int64()).take(post), None),
        "n_posts": counted,
        "n_retweets": ~counted,
        "n_authors": _is_first(group, author),
        **dict.fromkeys(SPAN, pc.if_else(counted, activity.micros.take(post), None)),
    }
    table = merged(pa.table(uses), USE_KEYS, USE_COLUMNS)
    sizes = [
        {"group": -1, "camp": camp, "n_authors": int((camps == camp).sum())} for camp in (0, 1)
    ]
    return pa.concat_tables([table, pa.Table.from_pylist(sizes, table.schema)])


def merged(table: pa.Table, keys: Sequence[str], how: dict[str, str]) -> pa.Table:
    """A row for each value of `keys`, with all columns as 64-bit integers."""
    table = table.cast(pa.schema([(name, pa.int64()) for name in table.column_names]))
    totals = table.group_by(list(keys), use_threads=False).aggregate(list(how.items()))
    names = [*keys, *(f"{name}_{function}" for name, function in how.items())]
    return totals.select(names).rename_columns([*keys, *how])


def _is_first(group: np.ndarray, author: np.ndarray) -> np.ndarray:
    """True once for each pair of a group and a known author."""
    is_first = np.zeros(len(group), bool)
    is_first[np.unique(group.astype(np.int64) << 32 | author + 1, return_index=True)[1]] = True
    return is_first & (author >= 0)
