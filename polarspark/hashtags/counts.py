"""Count tags, words, days and labels in one pass, and decide which tags are kept."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.hashtags.blocks import Blocks, no_hashtags, over_blocks
from polarspark.kernels.hashtags import tallies
from polarspark.kernels.hashtags.pairs import TagTable
from polarspark.kernels.hashtags.stories import mixed_tone
from polarspark.kernels.text.patterns import tag_key, usual_spellings
from polarspark.kernels.text.tfidf import MAX_WORDS, MIN_TEXTS, Vocabulary
from polarspark.options.hashtags import GraphOptions

_SCHEMA = "kind string, name string, " + ", ".join(f"{name} long" for name in tallies.TAG_COLUMNS)
_BYTES_PER_TAG = 1000


@dataclass(frozen=True)
class Counts:
    """`of_tags` has `tallies.TAG_COLUMNS`, in the order of `tags`."""

    tags: TagTable
    of_tags: pa.Table
    min_count: int
    usage: pd.DataFrame  # n_posts, falling, and the n_tags that have so many
    vocabulary: Vocabulary
    totals: dict[str, int]
    days: dict[int, int]  # tagged posts, by the number of the day since 1970
    labels: dict[str, int]  # authors

    @property
    def mixed_tone(self) -> np.ndarray:
        return mixed_tone(self.of_tags["positive"].to_numpy(), self.of_tags["negative"].to_numpy())


def merging(how: dict[str, str]) -> list[Column]:
    return [getattr(F, function)(name).alias(name) for name, function in how.items()]


def count_blocks(blocks: Blocks, options: GraphOptions) -> Counts:
    of_texts = partial(tallies.tally_texts, max_post_tags=options.max_post_tags)
    parts = over_blocks(blocks.texts, of_texts, _SCHEMA).union(
        over_blocks(blocks.activity, tallies.tally_activity, _SCHEMA)
    )
    rows = runtime.materialize(parts.groupBy("kind", "name").agg(*merging(tallies.TAG_COLUMNS)))
    kind, n = F.col("kind"), F.col("n")

    by_use = rows.where((kind == "tag") & (n > 0)).groupBy(n.alias("n_posts"))
    usage = runtime.collect(by_use.agg(F.count("*").alias("n_tags"))).to_pandas()
    usage = usage.sort_values("n_posts", ascending=False, ignore_index=True)
    if usage.empty:
        raise no_hashtags()
    small = runtime.collect(rows.where(~kind.isin("tag", "word")).select("kind", "name", "n"))
    totals, days, labels, spellings = (
        _by_name(_of_kind(small, name)) for name in ("total", "day", "label", "spelling")
    )
    min_count = _min_count(options, totals["tagged"], int(usage["n_posts"].max()))
    n_kept = int(usage.loc[usage["n_posts"] >= min_count, "n_tags"].sum())
    check_memory(_BYTES_PER_TAG * n_kept, f"{n_kept:,} tags", "Raise --min-count.")
    _check_pairs(min(totals["pairs in lists"], n_kept * (n_kept - 1) // 2), options)

    repeated = rows.where((kind == "word") & (n >= MIN_TEXTS))
    common = repeated.orderBy(n.desc(), "name").limit(MAX_WORDS)
    found = runtime.collect(rows.where((kind == "tag") & (n >= min_count)).union(common))
    words, of_tags = _of_kind(found, "word"), _of_kind(found, "tag")
    of_tags = of_tags.sort_by([("n", "descending"), ("name", "ascending")])
    keys = of_tags["name"].to_pylist()
    names = _spelled(_by_name(of_tags), spellings)
    n_mapped = min(options.max_tags, n_kept)
    tags = TagTable(keys, names, of_tags["n"].to_numpy(), n_mapped, totals["tagged"])
    vocabulary = Vocabulary.from_counts(
        words["name"].to_pylist(), words["n"].to_numpy(), totals["tagged"]
    )
    by_day = {int(day): n_posts for day, n_posts in days.items()}
    return Counts(tags, of_tags, min_count, usage, vocabulary, totals, by_day, labels)


def _of_kind(table: pa.Table, kind: str) -> pa.Table:
    return table.filter(pc.field("kind") == kind)


def _by_name(table: pa.Table) -> dict[str, int]:
    return dict(zip(table["name"].to_pylist(), table["n"].to_pylist(), strict=True))


def _spelled(n_posts: dict[str, int], spellings: dict[str, int]) -> list[str]:
    """Each key as it is most often written. `spellings` counts those that are not their key."""
    uses = Counter(n_posts)
    for spelling, n in spellings.items():
        uses[spelling] = n
        uses[tag_key(spelling)] -= n
    usual = usual_spellings(uses)
    return [usual.get(key, key) for key in n_posts]


def _min_count(options: GraphOptions, n_tagged: int, most: int) -> int:
    if options.min_count is None:
        return min(most, (1, 2, 3, 5)[np.searchsorted([50, 2000, 20_000], n_tagged, "right")])
    if options.min_count > most:
        raise InputError(
            f"No hashtag is on {options.min_count:,} posts; the most used is on {most:,}. "
            "Lower --min-count."
        )
    return options.min_count


def _check_pairs(n_pairs: int, options: GraphOptions) -> None:
    if n_pairs > options.max_pairs:
        raise InputError(
            f"The posts with more than {tallies.LIST_TAGS} hashtags make up to {n_pairs:,} pairs "
            f"of tags, and the limit is {options.max_pairs:,}. Such posts are mostly spam: "
            f"--max-post-tags {tallies.LIST_TAGS} leaves them out of the co-occurrence graph. "
            "To keep them, raise --max-pairs."
        )
