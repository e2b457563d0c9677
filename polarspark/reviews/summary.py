"""From scored reviews to items, correlations and the classifier's accuracy."""

from itertools import combinations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.scale import Scale

VARIABLES = ("polarization", "sentiment_mean", "sentiment_std", "valence", "arousal")
ALL_REVIEWS, NO_GENRE = "(all)", "(none)"
_MIN_ITEMS = 3  # two points always correlate perfectly


def summarize_reviews(scored: DataFrame, items: DataFrame | None = None) -> DataFrame:
    """Each item's sentiment, beside the polarization of its ratings.

    Args:
        scored: What `score_reviews` returns.
        items: What `detect_polarization` returns for the same items.

    Returns:
        Columns: item_id, n_reviews, sentiment_mean, sentiment_std (null for a single review),
        valence, arousal, and polarization and polarized (null for an item without ratings).

    Example:
        scored = polarspark.score_reviews(reviews)
        polarspark.summarize_reviews(scored, polarspark.detect_polarization(reviews)).show(5)
    """
    summary = scored.groupBy("item_id").agg(
        F.count("*").alias("n_reviews"),
        F.avg("sentiment").alias("sentiment_mean"),
        F.stddev_samp("sentiment").alias("sentiment_std"),
        F.avg("valence").alias("valence"),
        F.avg("arousal").alias("arousal"),
    )
    if items is None:
        unknown = F.lit(None)
        return summary.select(
            "*",
            unknown.cast("double").alias("polarization"),
            unknown.cast("boolean").alias("polarized"),
        )
    joined = summary.join(items.select("item_id", "polarization", "polarized"), "item_id", "left")
    return joined.select(*summary.columns, "polarization", "polarized")


def review_correlations(items: DataFrame) -> DataFrame:
    """Pearson's correlation over the items, for each pair of their measures.

    Args:
        items: What `summarize_reviews` returns.

    Returns:
        Columns: group, first, second, correlation, n_items. The groups are "all", and "polarized"
        and "not polarized", which are split at a polarization of 0.5. A correlation is null with
        fewer than three items, or if a measure does not vary.

    Example:
        polarspark.review_correlations(polarspark.summarize_reviews(scored, items)).dropna().show()
    """
    score = F.col("polarization")
    side = F.when(score >= 0.5, "polarized").when(score < 0.5, "not polarized")
    pairs = [
        F.struct(
            F.lit(first).alias("first"),
            F.lit(second).alias("second"),
            *(
                F.when(F.col(first).isNotNull() & F.col(second).isNotNull(), F.col(name)).alias(
                    axis
                )
                for axis, name in (("x", first), ("y", second))
            ),
        )
        for first, second in combinations(VARIABLES, 2)
    ]
    grouped = items.withColumn("group", F.explode(F.array(F.lit("all"), side))).dropna(
        subset="group"
    )
    # Spark's own corr divides by zero on a constant column, which throws under ANSI.
    pearson = F.covar_pop("x", "y") / F.nullif(F.stddev_pop("x") * F.stddev_pop("y"), F.lit(0))
    return (
        grouped.select("group", F.inline(F.array(*pairs)))
        .groupBy("group", "first", "second")
        .agg(
            F.when(F.count("x") >= _MIN_ITEMS, pearson).alias("correlation"),
            F.count("x").alias("n_items"),
        )
        .select("group", "first", "second", "correlation", "n_items")
    )


def sentiment_accuracy(scored: DataFrame, scale: Scale) -> DataFrame:
    """How often sentiment above 0.5 goes with a rating above the midpoint, for rated reviews.

    Columns: genre ("(all)" for all reviews, "(none)" for those without one), n_reviews, accuracy,
    positive_share.
    """
    own = F.when(F.size("genres") > 0, F.col("genres")).otherwise(F.array(F.lit(NO_GENRE)))
    judged = scored.select(
        F.explode(F.array_union(own, F.array(F.lit(ALL_REVIEWS)))).alias("genre"),
        (F.col("rating") > scale.midpoint).alias("positive"),
        "sentiment",
    ).dropna()
    right = (F.col("sentiment") > 0.5) == F.col("positive")
    return (
        judged.groupBy("genre")
        .agg(
            F.count("*").alias("n_reviews"),
            F.avg(right.cast("int")).alias("accuracy"),
            F.avg(F.col("positive").cast("int")).alias("positive_share"),
        )
        .select("genre", "n_reviews", "accuracy", "positive_share")
    )
