"""Suggestions for a DataFrame of posts: the model goes to the executors, a batch at a time."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.io.posts.reader import load_posts
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.options.hashtags import SuggestOptions
from polarspark.options.posts import PostsOptions

_COLUMNS = {
    "hashtag": T.StringType(),
    "score": T.DoubleType(),
    "rank": T.IntegerType(),
    "source": T.StringType(),
}
_REASONS = dict.fromkeys(("words", "nearest_posts"), T.ArrayType(T.StringType()))


def suggest_for_frame(
    suggester: Suggester, posts: DataFrame, options: SuggestOptions, reading: PostsOptions
) -> DataFrame:
    with runtime.workspace():
        queries = load_posts(posts.sparkSession, posts, reading, "queries").frame
        return suggest_for(suggester, queries, options)


def suggest_for(suggester: Suggester, posts: DataFrame, options: SuggestOptions) -> DataFrame:
    """Columns: post_id, hashtag, score, rank, source; with `explain`, words and nearest_posts.

    If a post has no id, a hash of its text stands in, and a `text` column is added.
    """
    spark, post_id = posts.sparkSession, F.col("post_id")
    carried = ["post_id"]
    if not posts.where(post_id.isNull()).isEmpty():
        stand_in = F.pmod(F.xxhash64("text"), F.lit(2**53))
        if not isinstance(posts.schema["post_id"].dataType, T.NumericType):
            stand_in = stand_in.cast("string")
        posts = posts.select(F.coalesce(post_id, stand_in).alias("post_id"), "text").distinct()
        carried.append("text")
    shared = runtime.share(spark, suggester.for_tasks(options.explain))
    k, explain = options.top_k, options.explain

    def answer(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for table in shared.value.suggest(batch["text"], k, explain):
                for name in carried:
                    table = table.append_column(
                        name, batch[name].take(table["row"].combine_chunks())
                    )
                yield from table.drop_columns(["row"]).to_batches()

    made = _COLUMNS | (_REASONS if explain else {})
    fields = [*(T.StructField(*field) for field in made.items()), *posts.select(carried).schema]
    spread = posts.select("post_id", "text").repartition(runtime.parallelism(spark), "text")
    return spread.mapInArrow(answer, T.StructType(fields)).select("post_id", *made, *carried[1:])
