"""The one pass over the posts' text, and how later passes go over the blocks that it leaves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import buckets, runtime
from polarspark.errors import InputError
from polarspark.io.posts.reader import may_be_tagged
from polarspark.kernels.hashtags.blocks import ABOUT_AUTHORS, ENGLISH, Activity, read_block
from polarspark.kernels.text import vader

# Python looks at each distinct word of a block once, so larger blocks are faster.
BLOCK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Blocks:
    """A row of `texts` is a `TaggedTexts`, and a row of `activity` an `Activity`."""

    texts: DataFrame
    activity: DataFrame


def no_hashtags() -> InputError:
    return InputError(
        "None of the posts has a hashtag. Check that the text column is the right one "
        "(--columns text=NAME), and that the # signs were not removed. If only retweets have "
        "tags, give `--retweets keep`."
    )


def read_blocks(posts: DataFrame, dropped_retweets: DataFrame | None) -> Blocks:
    """Tokenize the posts, score their tone, and bring each author's posts together."""
    spark = posts.sparkSession
    lexicon = runtime.share(spark, vader.load_lexicon())
    spread = buckets.Spread.of(spark, runtime.estimated_bytes(posts))

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in _enlarged(batches):
            texts, table = read_block(batch, lexicon.value)
            cells = {"texts": [buckets.freeze(texts)], "posts": [buckets.to_bytes(table)]}
            yield pa.RecordBatch.from_pydict(cells)

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for table in (buckets.from_bytes(cell) for batch in batches for cell in batch["posts"]):
            known = table["author_id"].is_valid()
            yield from buckets.scatter(table.filter(known), "author_id", spread.buckets)
            nameless = table.filter(table["author_id"].is_null())
            yield from buckets.split(nameless, np.arange(len(nameless)) % spread.buckets)

    def gather(_: int, tables: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        activity = Activity.of(pa.concat_tables(tables))
        yield pa.RecordBatch.from_pydict({"activity": [buckets.freeze(activity)]})

    rows = _prepared(posts, is_counted=True)
    if dropped_retweets is not None and "author_id" in posts.columns:
        rows = rows.union(_prepared(dropped_retweets, is_counted=False))
    blocks = runtime.materialize(rows.mapInArrow(read, "texts binary, posts binary"))
    activity = buckets.shuffle(
        blocks.select("posts"), deal, gather, "activity binary", spread.tasks
    )
    return Blocks(blocks.select("texts"), runtime.materialize(activity))


def thawed(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (buckets.thaw(cell) for batch in batches for cell in batch.column(0))


def over_blocks(
    blocks: DataFrame, work: Callable[[Any], Iterable[pa.Table]], schema: str
) -> DataFrame:
    """The rows that `work` makes of each block."""

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for block in thawed(batches):
            for table in work(block):
                yield from table.combine_chunks().to_batches()

    return blocks.mapInArrow(apply, schema)


def _prepared(posts: DataFrame, *, is_counted: bool) -> DataFrame:
    is_tagged = may_be_tagged(F.col("text"))
    columns = {
        "text": F.when(is_tagged, F.col("text")),
        "is_english": F.coalesce(F.col("lang").isin(*ENGLISH), F.lit(True)),
        "micros": F.unix_micros("created_at"),
        "is_counted": F.lit(is_counted),
    }
    if "author_id" in posts.columns:
        columns |= {name: F.col(name) for name in ABOUT_AUTHORS if name in posts.columns}
        columns["mentions"] = F.array_join("mentions", " ")  # Spark is slow to send lists to Python
    else:
        posts = posts.where(is_tagged)
    return posts.select(*(column.alias(name) for name, column in columns.items()))


def _enlarged(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= BLOCK_BYTES:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held, size = [], 0
    if any(map(len, held)):
        yield from pa.Table.from_batches(held).combine_chunks().to_batches()
