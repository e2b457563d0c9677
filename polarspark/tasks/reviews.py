"""The reviews job: sentiment for each review, set beside each item's polarization."""

import pandas as pd
import sklearn.linear_model  # noqa: F401 (loads while the JVM starts, not when training begins)
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.reviews import TRAINING_REVIEWS, load_affect_lexicon, load_reviews
from polarspark.io.scaled import on_scale, scale_of
from polarspark.options.ratings import ScaleOptions
from polarspark.options.reviews import ReviewsJob, SentimentOptions
from polarspark.polarization.detect import detect_polarization
from polarspark.report.reviews import accuracy_section, correlation_section, item_section
from polarspark.report.tables import MAX_ROWS
from polarspark.reviews.sentiment import score_read_reviews
from polarspark.reviews.summary import (
    ALL_REVIEWS,
    review_correlations,
    sentiment_accuracy,
    summarize_reviews,
)
from polarspark.tasks.harness.run import Run

_MAX_GENRES = 50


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
            run.note(f"Scale: {scale}{origin}.")
            polarization = detect_polarization(
                reviews.select("item_id", "rating").dropna(), scale=scale
            )
        items = run.write("items", summarize_reviews(scored, polarization))
        correlations = run.write("correlations", review_correlations(items))
    with run.stage("figures"):
        if scale:
            accuracy = run.write("accuracy", sentiment_accuracy(scored, scale))
            _describe_accuracy(run, options, accuracy)
        else:
            run.findings.append("The input has no ratings, so its items have no polarization.")
        most_reviewed = items.orderBy(F.desc("n_reviews"), "item_id").limit(MAX_ROWS)
        shown = runtime.collect(most_reviewed).to_pandas()
        total = items.count() if len(shown) == MAX_ROWS else len(shown)
        run.sections.append(item_section(shown, total, run.titles))
        _describe_correlations(run, runtime.collect(correlations).to_pandas().dropna())


def _read(run: Run, options: ReviewsJob) -> tuple[DataFrame, DataFrame | None, DataFrame | None]:
    how = ScaleOptions(**options.pick(ScaleOptions))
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
    largest = accuracy.orderBy(F.desc("n_reviews"), "genre").limit(_MAX_GENRES)
    table = runtime.collect(largest).to_pandas()
    overall = next(row for row in table.itertuples() if row.genre == ALL_REVIEWS)
    trained = "It learned from --train."
    if not options.train:
        trained = "Each review was scored by a model that had not seen it."
    guess = max(overall.positive_share, 1 - overall.positive_share)
    run.facts["accuracy"] = overall.accuracy
    run.findings.append(
        f"The {options.method} model agrees with the rating on {overall.accuracy:.1%} of "
        f"{overall.n_reviews:,} reviews; always guessing the commoner side gets {guess:.1%}. "
        + trained
    )
    if 1 - overall.accuracy > 0.8 * (1 - guess):
        run.findings.append("That is little or no better than guessing: do not rely on the scores.")
    run.sections.append(accuracy_section(table))


def _describe_correlations(run: Run, known: pd.DataFrame) -> None:
    pair = "group == 'all' and first == 'polarization' and second == 'sentiment_std'"
    for row in known.query(pair).itertuples():
        run.findings.append(
            "The polarization of an item's ratings and the spread of its reviews' sentiment "
            f"correlate at {row.correlation:.2f}, over {row.n_items:,} items."
        )
    if len(known):
        run.sections.append(correlation_section(known))
