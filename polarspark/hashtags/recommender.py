"""Fit a hashtag recommender on a bounded sample of the tagged posts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.hashtags.model import HashtagModel
from polarspark.hashtags.tagging import FEWEST_WORDS, no_hashtags, written_tags
from polarspark.io.posts.reader import load_posts, may_be_tagged
from polarspark.kernels.hashtags.corpus import read_texts, without_symbols
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import MethodOptions, split_options

# A post with more tags is a list of tags, and says nothing about any of them.
MOST_TAGS = 30
# Long posts fill the index sooner: it holds this many characters for each of `max_posts`.
CHARS_PER_POST = 300
_BYTES_PER_CHAR = 14


@dataclass(frozen=True)
class Sample:
    """Posts to learn from, in an order that only their texts and the seed decide.

    `posts` has post_id (as text), text, seconds (since 1970) and lang. `n_tagged` counts the
    whole input, and `n_short` is scaled up to it.
    """

    posts: pa.Table
    words: Tokens
    tags: Tokens
    n_tagged: int
    n_short: int


def sample_posts(posts: DataFrame, max_posts: int, seed: int) -> Sample:
    text = F.col("text")
    tagged = posts.where(may_be_tagged(text)).where(F.size(written_tags(text)) > 0)
    n_tagged, n_chars = tagged.agg(F.count("*"), F.sum(F.length(text))).collect()[0]
    if not n_tagged:
        raise no_hashtags()
    share = min(1, max_posts / n_tagged, max_posts * CHARS_PER_POST / n_chars)
    check_memory(_BYTES_PER_CHAR * share * n_chars, "The index of posts", "Lower --max-posts.")
    keyed = tagged.select(
        F.col("post_id").cast("string").alias("post_id"),
        text,
        F.col("created_at").cast("double").alias("seconds"),
        "lang",
        (F.pmod(F.xxhash64(text, F.lit(seed)), F.lit(2**53)) / 2**53).alias("draw"),
    )
    # A little more than the share is fetched, so that the cut below is nearly always exact.
    table = runtime.collect(keyed.where(F.col("draw") <= 1.02 * share + 30 / n_tagged))
    order = [(name, "ascending") for name in ("draw", "seconds", "post_id")]
    table = table.sort_by(order)[: max(round(share * n_tagged), 1)]
    words, tags = read_texts(table["text"])
    long_enough = without_symbols(words).lengths >= FEWEST_WORDS
    n_tags = np.diff(tags.counts().indptr)
    usable = np.flatnonzero(long_enough & (n_tags > 0) & (n_tags <= MOST_TAGS))
    if not len(usable):
        raise InputError(
            f"None of the {n_tagged:,} tagged posts can be learned from: that takes "
            f"{FEWEST_WORDS} words besides tags and links, and at most {MOST_TAGS} tags."
        )
    n_short = round(n_tagged * (1 - long_enough.mean()))
    return Sample(table.take(usable), words.take(usable), tags.take(usable), n_tagged, n_short)


def fit_hashtag_recommender(posts: DataFrame, **options: Any) -> HashtagModel:
    """Learn from posts with a `text` column; see `MethodOptions` and `PostsOptions`."""
    reading, how = split_options(options, MethodOptions)
    with runtime.workspace():
        return fit_posts(load_posts(posts.sparkSession, posts, reading, "tags").frame, how)


def fit_posts(posts: DataFrame, options: MethodOptions) -> HashtagModel:
    """As `fit_hashtag_recommender`, for what the reader returns."""
    sample = sample_posts(posts, options.max_posts, options.seed)
    ids = sample.posts["post_id"].fill_null("").to_pylist()
    words, tags, counts = sample.words, sample.tags, (sample.n_tagged, sample.n_short)
    del sample  # the texts are no longer needed, and fitting takes the most memory
    return HashtagModel(Suggester.fit(words, tags, ids, options).ready(), *counts)
