"""Fit a hashtag recommender on a bounded sample of the tagged posts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.hashtags.blocks import no_hashtags
from polarspark.hashtags.model import HashtagModel
from polarspark.io.posts.reader import load_posts, may_be_tagged
from polarspark.kernels.hashtags.blocks import FEWEST_WORDS
from polarspark.kernels.hashtags.corpus import read_texts, without_symbols
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.kernels.text.patterns import find_tags
from polarspark.kernels.text.tokens import Tokens, split_at_spaces
from polarspark.options.hashtags import Method, MethodOptions, Widen
from polarspark.options.posts import PostsOptions

# A post with more tags is a list of tags, and says nothing about any of them.
MOST_TAGS = 30
# Long posts fill the index sooner: it holds this many characters for each of `max_posts`.
CHARS_PER_POST = 300
_BYTES_PER_CHAR = 14
_DEFAULT, _READING = MethodOptions.defaults(), PostsOptions.defaults()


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
    tagged = posts.where(may_be_tagged(text))
    sizes = tagged.select(text).mapInArrow(_count_tagged, "n_tagged long, n_chars long")
    n_tagged, n_chars = sizes.agg(F.sum("n_tagged"), F.sum("n_chars")).collect()[0]
    if not n_tagged:
        raise no_hashtags()
    share = min(1, max_posts / n_tagged, max_posts * CHARS_PER_POST / n_chars)
    check_memory(_BYTES_PER_CHAR * share * n_chars, "The index of posts", "Lower --max-posts.")
    keyed = tagged.select(
        F.col("post_id").cast("string").alias("post_id"),
        text,
        (F.unix_micros("created_at") / 1e6).alias("seconds"),
        "lang",
        (F.pmod(F.xxhash64(text, F.lit(seed)), F.lit(2**53)) / 2**53).alias("draw"),
    )
    # A little more than the share is fetched, so that the cut below is nearly always exact.
    table = runtime.collect(keyed.where(F.col("draw") <= 1.02 * share + 30 / n_tagged))
    order = [(name, "ascending") for name in ("draw", "seconds", "post_id")]
    table = table.filter(pa.array(_is_tagged(table["text"]))).sort_by(order)[
        : max(round(share * n_tagged), 1)
    ]
    words, tags = read_texts(table["text"])
    long_enough = without_symbols(words).lengths >= FEWEST_WORDS
    n_tags = np.diff(tags.counts().indptr)
    usable = np.flatnonzero(long_enough & (n_tags <= MOST_TAGS))
    if not len(usable):
        raise InputError(
            f"None of the {n_tagged:,} tagged posts can be learned from: that takes "
            f"{FEWEST_WORDS} words besides tags and links, and at most {MOST_TAGS} tags."
        )
    n_short = round(n_tagged * (1 - long_enough.mean()))
    return Sample(table.take(usable), words.take(usable), tags.take(usable), n_tagged, n_short)


def _count_tagged(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The posts with a tag, and the characters of all."""
    for batch in filter(len, batches):
        n_tagged = int(_is_tagged(batch["text"]).sum())
        n_chars = pc.sum(pc.utf8_length(batch["text"])).as_py()
        yield pa.RecordBatch.from_pydict({"n_tagged": [n_tagged], "n_chars": [n_chars]})


def _is_tagged(texts: pa.Array) -> np.ndarray:
    return split_at_spaces(texts).expand(find_tags).lengths > 0


def fit_hashtag_recommender(
    posts: DataFrame,
    *,
    method: Method = _DEFAULT.method,
    neighbours: int = _DEFAULT.neighbours,
    factors: int = _DEFAULT.factors,
    widen: Widen = _DEFAULT.widen,
    max_posts: int = _DEFAULT.max_posts,
    seed: int = _DEFAULT.seed,
    retweets: Literal["drop", "keep"] = _READING.retweets,
    language: str | Sequence[str] = _READING.language,
    columns: str | Mapping[str, str] | None = _READING.columns,
    time_format: str | None = _READING.time_format,
    max_unreadable: float = _READING.max_unreadable,
) -> HashtagModel:
    """Learn from tagged posts which hashtags to suggest for new ones.

    Args:
        posts: A DataFrame with a text column.
        method: "ranker" fits a small network to your posts. The others are the published methods:
            "knn", "nmf", "mixed-nmf", "asymmetric-nmf", "popular" and "popular-1".
        neighbours: The nearest posts that vote, for knn and the NMF methods.
        factors: The number of latent factors, for the NMF methods.
        widen: The graph whose links add candidates, for knn and the NMF methods.
        max_posts: The most posts to learn from. Beyond it, a hash of the text picks a sample.
        seed: The same seed gives the same model.
        retweets, language, columns, time_format, max_unreadable: As for `read_posts`.

    Returns:
        A model that lives in this process and no longer needs `posts`.

    Example:
        model = polarspark.fit_hashtag_recommender(polarspark.generate_posts(spark, 2000))
        model.suggest("The tram fare went up again", k=3)
    """
    reading, options = PostsOptions.among(locals()), MethodOptions.among(locals())
    with runtime.workspace():
        return fit_posts(load_posts(posts.sparkSession, posts, reading, "tags").frame, options)


def fit_posts(posts: DataFrame, options: MethodOptions) -> HashtagModel:
    """As `fit_hashtag_recommender`, for what the reader returns."""
    sample = sample_posts(posts, options.max_posts, options.seed)
    ids = sample.posts["post_id"].fill_null("").to_pylist()
    words, tags, counts = sample.words, sample.tags, (sample.n_tagged, sample.n_short)
    del sample  # the texts are no longer needed, and fitting takes the most memory
    return HashtagModel(Suggester.fit(words, tags, ids, options).ready(), *counts)
