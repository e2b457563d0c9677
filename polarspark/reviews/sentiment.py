"""Score the sentiment of every review, on the executors."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.io.reviews import REVIEWS, TRAINING_REVIEWS, load_affect_lexicon, load_reviews
from polarspark.io.scaled import scale_of
from polarspark.io.table.raw_table import Input
from polarspark.kernels.reviews.text import count_terms, mean_norms, review_tokens
from polarspark.kernels.text.genres import genre_lists
from polarspark.options.ratings import RatingsOptions
from polarspark.options.reviews import SentimentOptions
from polarspark.reviews.training import Model, fit_models, genres_of

_SCORES = ("sentiment", "valence", "arousal")


def score_reviews(
    reviews: DataFrame,
    train: DataFrame | None = None,
    affect_lexicon: Input | None = None,
    **options: Any,
) -> DataFrame:
    """How positive each review reads, from 0 to 1; see `SentimentOptions`.

    It learns from `train`, or else from the reviews' own ratings, out of fold.

    Columns: review_id, item_id, sentiment, valence and arousal (null without `affect_lexicon`),
    genres (an array), and user_id and rating where the input has them. Reviews that come without
    ids get a hash of their content, and keep their text.
    """
    spark, checked = reviews.sparkSession, SentimentOptions.checked(options)

    def as_read(frame: DataFrame, spec: Any) -> DataFrame:
        if {"item_id", "text"} <= set(frame.columns) and scale_of(frame):
            return frame
        return load_reviews(spark, frame, RatingsOptions(), spec).frame

    with runtime.workspace():
        return score_read_reviews(
            as_read(reviews, REVIEWS),
            None if train is None else as_read(train, TRAINING_REVIEWS),
            None if affect_lexicon is None else load_affect_lexicon(spark, affect_lexicon).frame,
            checked,
        )


def score_read_reviews(
    reviews: DataFrame, train: DataFrame | None, affect: DataFrame | None, options: SentimentOptions
) -> DataFrame:
    """`score_reviews` for tables that come straight from their readers."""
    fitted = fit_models(reviews if train is None else train, options, out_of_fold=train is None)
    shared = runtime.share(reviews.sparkSession, (fitted.models, _norms(affect)))

    extras: list[str] = [name for name in ("user_id", "rating") if name in reviews.columns]
    if "review_id" not in reviews.columns:
        extras.append("text")
        content = (F.col(name).cast("string") for name in ("item_id", *extras))
        reviews = reviews.withColumn("review_id", F.xxhash64(*content))
    prepared = reviews.select(
        "review_id",
        "item_id",
        genres_of(reviews).alias("genres"),
        *extras,
        F.coalesce("text", F.lit("")).alias("words"),
        fitted.fold.alias("fold"),
    )
    kept = prepared.drop("genres", "words", "fold").schema
    names = kept.names

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            genres = genre_lists(batch["genres"])
            scores = _score_batch(batch, genres, *shared.value)
            columns = [*(batch[name] for name in names), genres, *scores]
            yield pa.RecordBatch.from_arrays(columns, [*names, "genres", *_SCORES])

    schema = T.StructType([*kept]).add("genres", T.ArrayType(T.StringType()))
    for name in _SCORES:
        schema.add(name, T.DoubleType())
    scored = prepared.mapInArrow(score, schema)
    return scored.select("review_id", "item_id", *_SCORES, "genres", *extras)


def _score_batch(
    batch: pa.RecordBatch, genres: pa.Array, models: list[Model], norms: pd.DataFrame
) -> list[pa.Array]:
    tokens = review_tokens(batch["words"])
    counts, folds = count_terms(tokens), batch["fold"].to_numpy()
    sentiment = np.empty(len(batch))
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        sentiment[rows] = models[fold].score(counts[rows], genres.take(rows).to_pylist())
    affect = mean_norms(tokens, norms)
    return [pa.array(sentiment), *(pa.array(affect[name]) for name in affect)]


def _norms(affect: DataFrame | None) -> pd.DataFrame:
    """Valence and arousal by word, spelt as the tokenizer spells it. Phrases are left out."""
    if affect is None:
        return pd.DataFrame(columns=["valence", "arousal"], dtype=float)
    table = runtime.collect(affect.orderBy("word", "valence", "arousal"))
    tokens = review_tokens(table["word"])
    single = tokens.lengths == 1
    words = np.array(tokens.names, object)[tokens.ids[tokens.offsets[:-1][single]]]
    return table.select(["valence", "arousal"]).to_pandas()[single].groupby(words).mean()
