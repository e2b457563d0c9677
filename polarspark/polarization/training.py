"""Teach the classifier your own idea of 'polarized'."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.histograms import as_histograms, scale_or_bins
from polarspark.io.table.raw_table import Input
from polarspark.notebook import shown
from polarspark.options.detection import FeatureSet, TrainOptions
from polarspark.polarization.batches import as_matrix
from polarspark.polarization.classifier import Classifier
from polarspark.polarization.labelling.agreement import Votes, votes_in
from polarspark.polarization.labels import load_labels, store_at
from polarspark.polarization.validation import Trial, cross_validate, fit_classifier
from polarspark.scale import AnyScale, Scale
from polarspark.storage.label_store import LabelStore

MAX_VOTES = 1_000_000
_DEFAULT = TrainOptions.defaults()


@dataclass(frozen=True)
class Training:
    """A new classifier, and how it did in cross-validation. A notebook shows it as a report.

    Attributes:
        classifier: pass it as `classifier=`, or keep it with its `save`.
        metrics: method, metric and value, for this classifier and its rivals.
        trials: each method's score and verdict for each item.
        tally: the votes.
        n_items: how many items had both a majority and a histogram.
    """

    classifier: Classifier
    metrics: DataFrame
    trials: dict[str, Trial]
    tally: Votes[Any]
    n_items: int

    def _repr_html_(self) -> str:
        return shown(self, "classifier:describe")


@dataclass(frozen=True)
class Examples:
    """A row of `counts` and a label for each item that has a majority in `tally`."""

    counts: np.ndarray
    labels: np.ndarray
    scale: Scale
    tally: Votes[Any]


def train_classifier(
    data: DataFrame,
    labels: Input,
    *,
    scale: AnyScale = None,
    features: FeatureSet = _DEFAULT.features,
    folds: int = _DEFAULT.folds,
    seed: int = _DEFAULT.seed,
) -> Training:
    """Fit a polarization classifier to your labels, and cross-validate it.

    Args:
        data: the ratings or histograms of the labelled items. A label store holds the histograms
            that its raters saw, and those are used in their place.
        labels: a file or DataFrame with item_id, label and optionally rater; or a label store.
        scale: the rating scale of `data`, as in "1:5", where it does not state its own.
        features: what the classifier sees of a histogram. All four sets are measured.
        folds: the folds of the cross-validation. Each class needs as many items.
        seed: the same seed gives the same result.

    Returns:
        A `Training`, with the `classifier` and its `metrics` (method, metric, value).

    Example:
        training = polarspark.train_classifier(ratings, "labels.csv")
        polarspark.detect_polarization(ratings, classifier=training.classifier)
    """
    options, spark = TrainOptions.among(locals()), data.sparkSession
    if store := store_at(spark, labels):
        return train_on(spark, seen_examples(store), options)
    with runtime.workspace():
        votes = load_labels(spark, labels).frame
        return train_on(spark, matched_examples(as_histograms(data, scale), votes), options)


def seen_examples(store: LabelStore) -> Examples:
    """Each histogram as its raters saw it, whatever has become of the item since."""
    tally = votes_in(store)
    if not tally.items:
        raise InputError(f"{store.path} holds no votes yet. Label some items with the label job.")
    majority = tally.majority
    counts = np.array([item.histogram for item in majority], dtype=float)
    return Examples(counts, np.array(list(majority.values()), dtype=bool), store.scale(), tally)


def matched_examples(histograms: DataFrame, votes: DataFrame) -> Examples:
    """The items that have both a histogram and votes, in the order of their ids as text."""
    cast = runtime.collect(votes.limit(MAX_VOTES + 1)).to_pydict()
    if len(cast["label"]) > MAX_VOTES:
        raise InputError(f"There are over {MAX_VOTES:,} labels, which is the limit. Use a sample.")
    tally: Votes[str] = Votes.of(zip(cast["item_id"], cast["label"], strict=True))
    keyed = histograms.select(F.col("item_id").cast("string").alias("item_id"), "histogram")
    table = runtime.collect(keyed.join(votes, "item_id", "left_semi")).sort_by("item_id")
    if not len(table):
        raise InputError(
            f"No labelled item ({', '.join(tally.items[:3])}, ...) is in the input. Ids are "
            "compared as text, so 007 is not 7. Check that --labels and --input belong together."
        )
    ids, majority = table["item_id"].to_pylist(), tally.majority
    counts = as_matrix(table["histogram"].combine_chunks())[[item in majority for item in ids]]
    labels = np.array([majority[item] for item in ids if item in majority], dtype=bool)
    return Examples(counts, labels, scale_or_bins(histograms), tally)


def train_on(spark: SparkSession, examples: Examples, options: TrainOptions) -> Training:
    counts, labels = examples.counts, examples.labels
    if min(labels.sum(), (~labels).sum()) < options.folds:
        raise InputError(
            f"{options.folds} folds need {options.folds} items of each kind, and the labels give "
            f"{labels.sum()} polarized and {(~labels).sum()} not. Label more, or lower --folds."
        )
    trials = cross_validate(counts, labels, examples.scale, options.folds, options.seed)
    rows = [(name, *metric) for name, trial in trials.items() for metric in trial.metrics().items()]
    metrics = spark.createDataFrame(rows, "method string, metric string, value double")
    classifier = fit_classifier(counts, labels, options.features, options.seed)
    return Training(classifier, metrics, trials, examples.tally, len(labels))
