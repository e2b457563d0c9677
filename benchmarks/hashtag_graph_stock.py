"""The tables of hashtag-graph as a tuned plain PySpark script: INPUT OUTPUT.

It has polarspark's session settings. To keep its self-join affordable it compares only each tag's
50 heaviest words, less those that over 300 tags share, so its similarities are approximate. It
finds no stories and writes no graph files or report.
"""

import sys
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from polarspark.engine.local_spark import start_local
from polarspark.kernels.text.tfidf import STOP_WORDS


def vader(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyzer = SentimentIntensityAnalyzer()
    for texts in batches:
        yield texts.map(lambda text: analyzer.polarity_scores(text)["compound"])


def unit(rows: DataFrame, key: str) -> DataFrame:
    length = F.sqrt(F.sum(F.col("w") ** 2).over(Window.partitionBy(key)))
    return rows.withColumn("w", F.col("w") / length)


def best(rows: DataFrame, key: str, score: str, k: int) -> DataFrame:
    place = F.row_number().over(Window.partitionBy(key).orderBy(F.desc(score)))
    return rows.withColumn("place", place).where(F.col("place") <= k).drop("place")


def main(source: str, output: str) -> None:
    spark = start_local("stock")
    lower = F.lower("text")
    plain = F.regexp_replace(lower, r"(?U)https?://\S+|[@#]\w+|&\w+;", " ")
    posts = (
        spark.read.parquet(source)
        .where(F.col("text").contains("#") & ~F.col("text").startswith("RT @"))
        .dropDuplicates(["post_id"])
        .select(
            "post_id",
            F.array_distinct(F.regexp_extract_all(lower, F.lit(r"(?U)\B#(\w+)"))).alias("tags"),
            F.regexp_extract_all(plain, F.lit(r"(?U)(\w+)")).alias("words"),
            F.pandas_udf(vader, "double")("text").alias("score"),  # type: ignore[call-overload]
        )
        .cache()
    )
    n_posts = posts.count()
    uses = posts.select("post_id", "score", F.explode("tags").alias("tag"))
    sides = [F.count_if(F.col("score") * s >= 0.05).alias(n) for s, n in ((1, "up"), (-1, "down"))]
    tags = uses.groupBy("tag").agg(F.count("*").alias("n"), *sides).where("n >= 5").cache()
    ratio = F.try_divide(F.least("up", "down"), F.greatest("up", "down"))
    tags.withColumn("polarization", ratio).write.parquet(f"{output}/hashtags", mode="overwrite")

    uses = uses.join(F.broadcast(tags), "tag").select("post_id", "tag", "n").cache()
    pairs = uses.join(uses.toDF("post_id", "other", "m"), "post_id").where("tag < other")
    pairs = pairs.groupBy("tag", "other", "n", "m").count()
    pairs = pairs.selectExpr("tag", "other", "count", "count / (n + m - count) as weight")
    pairs.write.parquet(f"{output}/cooccurrence", mode="overwrite")

    words = posts.select("post_id", F.explode("words").alias("word"))
    words = words.where(~F.col("word").isin(*STOP_WORDS)).groupBy("post_id", "word").count().cache()
    idf = words.groupBy("word").agg((F.log(n_posts / F.count("*")) + 1).alias("idf"))
    weighted = words.join(F.broadcast(idf), "word").selectExpr("post_id", "word", "count * idf w")
    sums = unit(weighted, "post_id").join(uses, "post_id").groupBy("tag", "word")
    means = best(unit(sums.agg(F.sum("w").alias("w")), "tag"), "tag", "w", 50).cache()
    shared_by_few = means.groupBy("word").count().where("count <= 300").select("word")
    means = means.join(F.broadcast(shared_by_few), "word").select("tag", "word", "w")
    products = means.join(means.toDF("other", "word", "v"), "word").where("tag < other")
    cosines = products.groupBy("tag", "other").agg(F.sum(F.col("w") * F.col("v")).alias("cosine"))
    similar = best(cosines.where("cosine >= 0.3"), "tag", "cosine", 20)
    similar.write.parquet(f"{output}/similarity", mode="overwrite")


if __name__ == "__main__":
    main(*sys.argv[1:])
