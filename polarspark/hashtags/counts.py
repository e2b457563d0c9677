"""Counts of tags and of pairs of tags, from one aggregation of the posts by their set of tags."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from polarspark.hashtags.tagging import FEWEST_WORDS

_SPAN = ("first_post", "last_post")


def _totals(*names: str) -> list[Column]:
    sums = [F.sum(name).alias(name) for name in names]
    return [*sums, F.min("first_post").alias("first_post"), F.max("last_post").alias("last_post")]


def tag_sets(tagged: DataFrame) -> DataFrame:
    """A row for each distinct set of tags: a spammer's thousand copies are one."""
    return tagged.groupBy("hashtags").agg(
        F.count("*").alias("n_posts"),
        F.count_if(F.col("sentiment") > 0).alias("positive"),
        F.count_if(F.col("sentiment") < 0).alias("negative"),
        F.count_if(F.col("n_words") < FEWEST_WORDS).alias("short"),
        F.min("created_at").alias("first_post"),
        F.max("created_at").alias("last_post"),
    )


def tag_counts(sets: DataFrame) -> DataFrame:
    """Columns: hashtag, n_posts, positive, negative, polarization, first_post, last_post."""
    counts = ("n_posts", "positive", "negative")
    each = sets.select(F.explode("hashtags").alias("hashtag"), *counts, *_SPAN)
    larger = F.greatest("positive", "negative")
    polarization = F.when(larger > 0, F.least("positive", "negative") / larger)
    totals = each.groupBy("hashtag").agg(*_totals(*counts))
    return totals.select("hashtag", *counts, polarization.alias("polarization"), *_SPAN)


def _members(sets: DataFrame) -> DataFrame:
    """A row for each tag of each set. A hash stands for the set, which may hold 1,000 tags."""
    keyed = sets.withColumn("set", F.xxhash64("hashtags"))
    return keyed.select("set", "n_posts", *_SPAN, F.explode("hashtags").alias("hashtag"))


def cooccurrence(sets: DataFrame, tags: DataFrame, n_tagged: int, weight: str) -> DataFrame:
    """Columns: source, target, count, weight. Pairs are made within a row, of `tags` only."""
    usage = tags.select("hashtag", F.col("n_posts").alias("n"))
    kept = (
        _members(sets.where(F.size("hashtags") > 1))
        .join(usage, "hashtag")
        .groupBy("set", "n_posts")
        .agg(F.sort_array(F.collect_list(F.struct("hashtag", "n"))).alias("tags"))
    )
    firsts = kept.select("n_posts", "tags", F.posexplode("tags").alias("at", "a"))
    later = F.slice("tags", F.col("at") + 2, F.size("tags"))
    pairs = firsts.select("n_posts", "a", F.explode(later).alias("b")).select(
        F.col("a.hashtag").alias("source"),
        F.col("b.hashtag").alias("target"),
        F.col("a.n").alias("n_source"),
        F.col("b.n").alias("n_target"),
        "n_posts",
    )
    counted = pairs.groupBy("source", "target", "n_source", "n_target")
    both, first, second = F.col("count"), F.col("n_source"), F.col("n_target")
    lift = F.log(both / first * n_tagged / second)
    weights = {
        "jaccard": both / (first + second - both),
        "npmi": F.when(both < n_tagged, lift / -F.log(both / n_tagged)).otherwise(1.0),
    }
    return counted.agg(F.sum("n_posts").alias("count")).select(
        "source", "target", "count", weights[weight].alias("weight")
    )


def strongest_pairs(pairs: DataFrame, numbered: DataFrame, k: int) -> DataFrame:
    """Columns: tag, other, count, weight; each numbered tag's `k` best, repeated ones first."""
    for end in ("source", "target"):
        pairs = pairs.join(F.broadcast(numbered.toDF(end, f"{end}_number")), end)
    ends = ("source_number", "target_number")
    both_ways = F.array(
        *(F.struct(F.col(a).alias("tag"), F.col(b).alias("other")) for a, b in (ends, ends[::-1]))
    )
    links = pairs.select(F.inline(both_ways), "count", "weight")
    best = Window.partitionBy("tag").orderBy(F.col("count") == 1, F.desc("weight"), "other")
    return links.withColumn("place", F.row_number().over(best)).where(f"place <= {k}").drop("place")


def story_sizes(sets: DataFrame, membership: DataFrame) -> DataFrame:
    """Columns: story, n_posts (with any of its tags), first_post, last_post."""
    touching = _members(sets).join(F.broadcast(membership), "hashtag").drop("hashtag").distinct()
    return touching.groupBy("story").agg(*_totals("n_posts"))
