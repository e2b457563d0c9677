"""Fit the sentiment models on the driver, on a sample of bounded size."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.kernels.reviews.models import LogisticSentiment, PooledSentiment
from polarspark.kernels.reviews.text import count_terms, review_tokens
from polarspark.kernels.sparse import with_data
from polarspark.kernels.text.genres import genre_lists
from polarspark.kernels.text.vader import load_lexicon
from polarspark.options.reviews import SentimentOptions
from polarspark.scale import Scale

Model = LogisticSentiment | PooledSentiment

_MIN_ITEMS_PER_FOLD = 4
# A text so short and so common, such as "Great!", was written many times rather than copied.
_PHRASE_LETTERS, _PHRASE_SHARE = 40, 0.05
_BYTES_PER_CHARACTER = 20  # of the counts, two folds of them and the solver's copy, together


def genres_of(reviews: DataFrame) -> Column:
    """The genres as they were written; null for reviews that have no such column."""
    return (F.col("genres") if "genres" in reviews.columns else F.lit(None)).cast("string")


def with_folds(reviews: DataFrame, options: SentimentOptions) -> DataFrame:
    """Add a column `fold`, such that a model of the other folds knows nothing of a review.

    Whole items are held out where there are enough, or names and plots would give labels away.
    Shops show one review under every variant of a product, so copies of a text stay together too.
    """
    item, text = F.col("item_id").cast("string"), F.trim("text")
    keyed = reviews.withColumn("text_key", F.xxhash64(text))
    by_text = keyed.groupBy("text_key").agg(
        F.min(item).alias("first_item"),
        F.count("*").alias("n"),
        F.max(F.length(text)).alias("size"),
    )
    is_stock_phrase = (F.col("size") < _PHRASE_LETTERS) & (
        F.col("n") > _PHRASE_SHARE * reviews.count()
    )
    copies = by_text.where((F.col("n") > 1) & ~is_stock_phrase).select("text_key", "first_item")
    joined = keyed.join(runtime.materialize(copies), "text_key", "left")
    unit = F.coalesce("first_item", item)
    n_units = joined.where(F.col("rating").isNotNull()).select(unit).distinct().count()
    unit = unit if n_units >= _MIN_ITEMS_PER_FOLD * options.folds else text
    fold = F.pmod(F.xxhash64(F.lit(options.seed), unit), F.lit(options.folds))
    return joined.select(*reviews.columns, fold.alias("fold"))


def fit_models(
    reviews: DataFrame, scale: Scale, n_folds: int, options: SentimentOptions
) -> list[Model]:
    """For each value of the column `fold`, a model of the others; with one fold, of all."""
    rated = reviews.where(F.col("rating").isNotNull())
    n_rated, n_characters = rated.agg(F.count("*"), F.sum(F.length("text"))).collect()[0]
    share = min(1, options.max_train_reviews / n_rated)
    check_memory(
        share * n_characters * _BYTES_PER_CHARACTER, "Training", "Lower --max-train-reviews."
    )
    draw = F.pmod(F.xxhash64("text", F.lit(options.seed)), F.lit(2**40)) / 2**40
    sample = rated.where(draw < share).select(
        draw.alias("draw"),
        "fold",
        (F.col("rating") > scale.midpoint).alias("positive"),
        genres_of(reviews).alias("genres"),
        "text",
    )
    table, counts = _collect_counts(sample)
    order = pc.sort_indices(table, [(name, "ascending") for name in ("draw", "fold", "positive")])
    table, counts = table.take(order), counts[order.to_numpy()]
    return _fit_folds(table, counts, n_folds, options)


def _collect_counts(sample: DataFrame) -> tuple[pa.Table, sparse.csr_matrix]:
    """The other columns, and the counts of each text's terms, which the executors work out."""

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            others = pa.Table.from_batches([batch]).drop_columns(["text"])
            terms = count_terms(review_tokens(batch["text"]))
            narrowest = np.min_scalar_type(int(terms.data.max(initial=0)))  # spares the JVM's heap
            cell = buckets.freeze((others, with_data(terms, terms.data.astype(narrowest))))
            yield pa.RecordBatch.from_pydict({"cell": [cell]})

    cells = runtime.collect(sample.mapInArrow(count, "cell binary"))["cell"]
    if not len(cells):
        raise InputError("The sample to train on is empty. Raise --max-train-reviews.")
    tables, counts = zip(*map(buckets.thaw, cells), strict=True)
    return pa.concat_tables(tables), sparse.vstack(counts, "csr", np.float32)


def _fit_folds(
    table: pa.Table, counts: sparse.csr_matrix, n_folds: int, options: SentimentOptions
) -> list[Model]:
    positive, folds = (np.array(table[name].to_pylist()) for name in ("positive", "fold"))
    kept = [np.flatnonzero((folds != fold) | (n_folds == 1)) for fold in range(n_folds)]
    if any(len(set(positive[rows])) < 2 for rows in kept):
        raise InputError(
            f"Training needs reviews on both sides of the scale's midpoint"
            f"{' in every fold' if n_folds > 1 else ''}, and {int(positive.sum()):,} of "
            f"{len(positive):,} are above it. Check --scale, or give more reviews with --train."
        )
    if any(counts.getnnz(axis=1)[rows].sum() == 0 for rows in kept):
        raise InputError("The reviews to train on have no words. Check --columns text=NAME.")
    if options.method == "logistic":
        with ThreadPoolExecutor(2) as driver:  # one fold is weighted while another is solved
            return list(
                driver.map(lambda at: LogisticSentiment.fit(counts[at], positive[at]), kept)
            )
    genres = genre_lists(table["genres"].combine_chunks()).to_pylist()
    lexicon, least = load_lexicon().valences, options.min_genre_reviews
    return [
        PooledSentiment.fit(counts[rows], positive[rows], [genres[i] for i in rows], lexicon, least)
        for rows in kept
    ]
