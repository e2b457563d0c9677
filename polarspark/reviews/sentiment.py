"""Score the sentiment of every review, on the executors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.reviews import REVIEWS, TRAINING_REVIEWS, load_affect_lexicon, load_reviews
from polarspark.io.scaled import scale_of
from polarspark.io.table.columns import TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.kernels.reviews.text import count_terms, mean_norms, review_tokens
from polarspark.kernels.text.genres import genre_lists
from polarspark.options.ratings import ScaleOptions
from polarspark.options.reviews import SentimentOptions
from polarspark.reviews.training import Model, fit_models, genres_of, with_folds
from polarspark.scale import AnyScale

_SCORES = ("sentiment", "valence", "arousal")
_DEFAULT, _READING = SentimentOptions.defaults(), ScaleOptions.defaults()


def score_reviews(
    reviews: DataFrame,
    train: DataFrame | None = None,
    affect_lexicon: Input | None = None,
    *,
    scale: AnyScale = None,
    train_scale: AnyScale = None,
    missing: float | Sequence[float] = _READING.missing,
    columns: str | Mapping[str, str] | None = _READING.columns,
    method: Literal["logistic", "pooled"] = _DEFAULT.method,
    folds: int = _DEFAULT.folds,
    max_train_reviews: int = _DEFAULT.max_train_reviews,
    min_genre_reviews: int = _DEFAULT.min_genre_reviews,
    seed: int = _DEFAULT.seed,
) -> DataFrame:
    """Score how positive each review reads, from 0 to 1.

    The model learns from ratings: a review is positive if its rating is above the midpoint.

    Args:
        reviews: Columns: item_id, text; optionally review_id, user_id, rating and genres.
        train: Rated reviews to learn from. Without them, each review is scored by a model of the
            other reviews that saw neither its item nor a copy of its text.
        affect_lexicon: A path or DataFrame with the columns word, valence and arousal.
        scale: The rating scale, as in "1:5". It is inferred when absent.
        train_scale: The scale of `train`, where it differs.
        missing: Values that mean "not rated", such as 0.
        columns: Columns by name, as in "text=body", where their names are not the usual ones.
        method: "logistic" regression on words and word pairs, or naive Bayes "pooled" with a
            lexicon, a model a genre.
        folds: Without `train`, the parts that the reviews are dealt into.
        max_train_reviews: Train on a sample of about this many reviews. All are scored.
        min_genre_reviews: The training reviews that a genre needs for a pooled model of its own.
        seed: The same seed gives the same scores.

    Returns:
        Columns: review_id, item_id, sentiment, valence and arousal (null without a lexicon),
        genres (an array), and user_id and rating where the input has them. Reviews that come
        without ids get a hash of their content, and keep their text.

    Example:
        scored = polarspark.score_reviews(polarspark.read_reviews(spark, "reviews.csv"))
        scored.orderBy("sentiment").show(5)
    """
    spark, options = reviews.sparkSession, SentimentOptions.among(locals())

    def read(frame: DataFrame, spec: TableSpec, given: AnyScale) -> DataFrame:
        how = {"scale": given or scale_of(frame), "missing": missing, "columns": columns}
        return load_reviews(spark, frame, ScaleOptions.checked(how), spec).frame

    with runtime.workspace():
        return score_read_reviews(
            read(reviews, REVIEWS, scale),
            None if train is None else read(train, TRAINING_REVIEWS, train_scale or scale),
            None if affect_lexicon is None else load_affect_lexicon(spark, affect_lexicon).frame,
            options,
        )


def score_read_reviews(
    reviews: DataFrame, train: DataFrame | None, affect: DataFrame | None, options: SentimentOptions
) -> DataFrame:
    """`score_reviews` for tables that come straight from their readers."""
    scale = scale_of(reviews if train is None else train)
    if scale is None:
        raise InputError(
            "The reviews to train on have no ratings. Say which column holds them with "
            "--columns rating=NAME, or give other reviews that have ratings with --train."
        )
    if train is None:
        reviews = with_folds(reviews, options)
        models = fit_models(reviews, scale, options.folds, options)
    else:
        reviews = reviews.withColumn("fold", F.lit(0))
        models = fit_models(train.withColumn("fold", F.lit(0)), scale, 1, options)
    shared = runtime.share(reviews.sparkSession, (models, _norms(affect)))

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
        "fold",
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
