"""Teach the classifier your own idea of 'polarized'."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.histograms import as_histograms, scale_or_bins
from polarspark.io.table.raw_table import Input
from polarspark.options.detection import TrainOptions
from polarspark.polarization.batches import as_matrix
from polarspark.polarization.classifier import Classifier
from polarspark.polarization.labelling.agreement import Votes
from polarspark.polarization.labels import load_labels
from polarspark.polarization.validation import Trial, cross_validate, fit_classifier

MAX_VOTES = 1_000_000


@dataclass(frozen=True)
class Training:
    """`metrics` has the columns method, metric, value. `n_items` had both a label and ratings."""

    classifier: Classifier
    metrics: DataFrame
    trials: dict[str, Trial]
    tally: Votes
    n_items: int


def train_classifier(data: DataFrame, labels: Input, **options: Any) -> Training:
    """Fit a classifier to ratings or histograms, and cross-validate it; see `TrainOptions`.

    `labels` is a label store, a file or a DataFrame with item_id and label.
    """
    chosen = TrainOptions.checked(options)
    with runtime.workspace():
        votes = load_labels(data.sparkSession, labels).frame
        return train_on_votes(as_histograms(data), votes, chosen)


def train_on_votes(histograms: DataFrame, votes: DataFrame, options: TrainOptions) -> Training:
    """As `train_classifier`, from what the readers of histograms and of labels return."""
    cast = runtime.collect(votes.limit(MAX_VOTES + 1)).to_pydict()
    if len(cast["label"]) > MAX_VOTES:
        raise InputError(f"There are over {MAX_VOTES:,} labels, which is the limit. Use a sample.")
    tally = Votes.of(zip(cast["item_id"], cast["label"], strict=True))
    counts, labels = _examples(histograms, votes, tally.majority)
    if min(labels.sum(), (~labels).sum()) < options.folds:
        raise InputError(
            f"{options.folds} folds need {options.folds} items of each kind, and the labels give "
            f"{labels.sum()} polarized and {(~labels).sum()} not. Label more, or lower --folds."
        )
    scale = scale_or_bins(histograms)
    trials = cross_validate(counts, labels, scale, options.folds, options.seed)
    rows = [(name, *metric) for name, trial in trials.items() for metric in trial.metrics().items()]
    metrics = votes.sparkSession.createDataFrame(rows, "method string, metric string, value double")
    classifier = fit_classifier(counts, labels, options.features, options.seed)
    return Training(classifier, metrics, trials, tally, len(labels))


def _examples(
    histograms: DataFrame, votes: DataFrame, majority: dict[str, bool]
) -> tuple[np.ndarray, np.ndarray]:
    """Counts and label of each item that has both, in the order of the ids as text."""
    keyed = histograms.select(F.col("item_id").cast("string").alias("item_id"), "histogram")
    table = runtime.collect(keyed.join(votes, "item_id", "left_semi")).sort_by("item_id")
    if not len(table):
        raise InputError(
            f"No labelled item ({', '.join(list(majority)[:3])}, ...) is in the input. Ids are "
            "compared as text, so 007 is not 7. Check that --labels and --input belong together."
        )
    ids = table["item_id"].to_pylist()
    is_decided = [item in majority for item in ids]
    labels = np.array([majority[item] for item in ids if item in majority], dtype=bool)
    return as_matrix(table["histogram"].combine_chunks())[is_decided], labels
