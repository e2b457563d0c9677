"""The reviews job: sentiment for each review, set beside each item's polarization."""

import pandas as pd
import sklearn.linear_model  # noqa: F401 (loads while the JVM starts, not when training begins)
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.reviews import TRAINING_REVIEWS, load_affect_lexicon, load_reviews
from polarspark.io.scaled import on_scale, scale_of
from polarspark.options.ratings import RatingsOptions
from polarspark.options.reviews import ReviewsJob, SentimentOptions
from polarspark.polarization.detect import detect_polarization
from polarspark.report.page import Section
from polarspark.report.reviews import correlation_heatmap, spread_against_polarization
from polarspark.reviews.sentiment import score_read_reviews
from polarspark.reviews.summary import (
    ALL_REVIEWS,
    review_correlations,
    sentiment_accuracy,
    summarize_reviews,
)
from polarspark.tasks.harness.run import Run

_MAX_DOTS, _MAX_GENRES = 5000, 30


def run(run: Run, options: ReviewsJob) -> None:
    with run.stage("read"):
        reviews, train, affect = _read(run, options)
    with run.stage("train"):
        how = SentimentOptions(**options.pick(SentimentOptions))
        scored = score_read_reviews(reviews, train, affect, how)
    with run.stage("score"):
        scored = run.write("reviews", scored)
    with run.stage("items"):
        polarization = None
        if scale := scale_of(reviews):
            origin = " (inferred; --scale sets it)" if options.scale is None else ""
            run.findings.append(f"Scale: {scale}{origin}.")
            polarization = detect_polarization(
                reviews.select("item_id", "rating").dropna(), scale=scale
            )
        items = run.write("items", summarize_reviews(scored, polarization))
        correlations = run.write("correlations", review_correlations(items))
    with run.stage("figures"):
        if scale:
            _describe_accuracy(run, options, run.write("accuracy", sentiment_accuracy(scored)))
            _describe_items(run, items)
        else:
            run.findings.append("The input has no ratings, so polarization is null.")
        _describe_correlations(run, options, runtime.collect(correlations).to_pandas())


def _read(run: Run, options: ReviewsJob) -> tuple[DataFrame, DataFrame | None, DataFrame | None]:
    how = RatingsOptions(**options.pick(RatingsOptions))
    reviews = _with_genres(run.take(load_reviews(run.spark, options.input, how)), run.item_details)
    train = affect = None
    if options.train:
        own = {"columns": options.train_columns, "scale": options.train_scale, "format": "auto"}
        how = how.model_copy(update={name: value for name, value in own.items() if value})
        loaded = load_reviews(run.spark, options.train, how, TRAINING_REVIEWS)
        train = _with_genres(run.take(loaded, "train"), run.item_details)
    if options.affect_lexicon:
        loaded = load_affect_lexicon(run.spark, options.affect_lexicon, run.side_options)
        affect = run.take(loaded, "lexicon")
    return reviews, train, affect


def _with_genres(reviews: DataFrame, details: DataFrame | None) -> DataFrame:
    """A review without genres takes those of its item."""
    if details is None or "item_id" not in reviews.columns:
        return reviews
    listed = details.select(
        F.col("item_id").cast("string").alias("listed_id"), F.col("genres").alias("listed")
    )
    joined = reviews.join(listed, F.col("item_id").cast("string") == F.col("listed_id"), "left")
    own = F.when(F.col("genres") != "", F.col("genres")) if "genres" in reviews.columns else None
    genres = F.col("listed") if own is None else F.coalesce(own, "listed")
    described = joined.withColumn("genres", genres).drop("listed_id", "listed")
    return on_scale(described, scale_of(reviews))


def _describe_accuracy(run: Run, options: ReviewsJob, accuracy: DataFrame) -> None:
    rows = accuracy.orderBy(F.desc("n_reviews"), "genre").head(_MAX_GENRES)
    overall = next(row for row in rows if row.genre == ALL_REVIEWS)
    trained = "trained on --train" if options.train else "each scored out of fold"
    guess = max(overall.positive_share, 1 - overall.positive_share)
    run.facts["accuracy"] = overall.accuracy
    run.findings.append(
        f"The {options.method} model agrees with the rating on {overall.accuracy:.1%} of "
        f"{overall.n_reviews:,} reviews, {trained}. Always guessing the commoner side: {guess:.1%}."
    )
    text = "A review counts as positive when its rating is above the midpoint of the scale."
    run.sections.append(Section("Accuracy by genre", text, table=[row.asDict() for row in rows]))


def _describe_items(run: Run, items: DataFrame) -> None:
    known = items.dropna(subset=["polarization", "sentiment_std"])
    most_reviewed = known.orderBy(F.desc("n_reviews"), "item_id").limit(_MAX_DOTS)
    shown = runtime.collect(most_reviewed).to_pandas()
    if shown.empty:
        return
    top = shown.nlargest(10, "polarization")
    top.insert(0, "item", [run.titles.get(str(each), str(each)) for each in top["item_id"]])
    columns = ["item", "n_reviews", "polarization", "sentiment_mean", "sentiment_std"]
    run.sections.append(
        Section(
            "Divided ratings, divided reviews",
            f"The {len(shown):,} items with most reviews, and the most polarized of them.",
            [spread_against_polarization(shown)],
            top[columns].to_dict("records"),
        )
    )


def _describe_correlations(run: Run, options: ReviewsJob, correlations: pd.DataFrame) -> None:
    known = correlations.dropna()
    pair = "group == 'all' and first == 'polarization' and second == 'sentiment_std'"
    for row in known.query(pair).itertuples():
        run.findings.append(
            f"Polarization and the spread of sentiment correlate at {row.correlation:.2f} "
            f"over {row.n_items:,} items."
        )
    text = "Pearson correlations over items. Here, polarized means a score of 0.5 or more."
    if not options.affect_lexicon:
        text += " --affect-lexicon adds valence and arousal."
    groups = [name for name in ("all", "polarized", "not polarized") if name in set(known["group"])]
    if groups:
        figures = [correlation_heatmap(known, group) for group in groups]
        run.sections.append(Section("Correlations", text, figures))
