"""Measure models and strategies on held-out ratings."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame

from polarspark.divides.camps import Camps
from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.evaluate.candidates import (
    POPULAR,
    RANDOM_OPPOSITE,
    Candidate,
    asked_for,
    title,
    with_baselines,
)
from polarspark.evaluate.held_out import HeldOut, sampled_users
from polarspark.evaluate.results import MetricSums, best_options, comparisons_table, metrics_table
from polarspark.evaluate.sides import Labels, labels_of, load_labels, sides_of_camps
from polarspark.evaluate.splits import split_ratings
from polarspark.evaluate.training import Training
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import on_scale, scale_of
from polarspark.io.small_tables import as_items
from polarspark.io.table.raw_table import Input
from polarspark.options.evaluation import EvaluationOptions, SplitOptions
from polarspark.options.strategies import SOFTENING

Stage = Callable[[str], AbstractContextManager[Any]]
_BYTES_PER_USER = 200  # of one candidate's sums


@dataclass(frozen=True)
class Evaluation:
    """Two small pandas tables, the winner's options for `recommend`, and what to know of them.

    metrics: model, strategy, discovery, metric, value, low and high (its 95% interval), n_users,
        settings (the point of the grid).
    comparisons: model, strategy, discovery, settings, against, metric, difference, low, high,
        p_value (paired by user), p_adjusted (Holm, within the metric).
    """

    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    best: dict[str, Any] | None
    notes: list[str]


def evaluate_recommenders(
    ratings: DataFrame,
    *,
    items: DataFrame | None = None,
    user_labels: Input | None = None,
    item_labels: Input | None = None,
    scratch_dir: str | None = None,
    **options: Any,
) -> Evaluation:
    """Split, fit every combination, and judge its lists; see `EvaluationOptions`.

    Labels (an id and `label`) say what is opposite. Without them, camps fitted on the training
    part do. `items` adds diversity, by genres, and is needed by the content model.
    """
    checked, spark = EvaluationOptions.checked(options), ratings.sparkSession
    with runtime.workspace(scratch_dir):
        users, sided_items = (
            None if data is None else load_labels(spark, data, of).frame
            for of, data in (("user", user_labels), ("item", item_labels))
        )
        labels = labels_of(users, sided_items, checked.sides)
        details = None if items is None else as_items(items)
        return evaluate(as_ratings(ratings), details, labels, checked)


def evaluate(
    ratings: DataFrame,
    items: DataFrame | None,
    labels: Labels | None,
    options: EvaluationOptions,
    stage: Stage = lambda name: nullcontext(),
) -> Evaluation:
    """`evaluate_recommenders` for tables that have been read. `stage` wraps each step."""
    asked = asked_for(options)
    candidates = with_baselines(asked)
    tallies = {candidate: MetricSums() for candidate in candidates}
    camps_by_fold: list[Camps | None] = []
    with stage("split"):
        splits = split_ratings(ratings, **options.pick(SplitOptions))
        measured = sampled_users(ratings, options)
    for train, test in splits:
        with runtime.temporary():
            with stage("prepare"):
                training = Training(_read_again(train), items, options)
                held_out, camps = _prepare(
                    training, on_scale(test.where(measured), scale_of(test)), labels, candidates
                )
            camps_by_fold.append(camps)
            if not (camps and camps.stable):
                tallies = {
                    c: tally for c, tally in tallies.items() if c.strategy != RANDOM_OPPOSITE
                }
            _measure(training, held_out, tallies, stage)
    metrics = metrics_table(tallies)
    notes = _notes(metrics, labels, camps_by_fold)
    return Evaluation(
        metrics, comparisons_table(tallies), best_options(metrics, asked, options), notes
    )


def _read_again(train: DataFrame) -> DataFrame:
    """In the reader's packed form, which every fit then shares."""
    if train.isEmpty():
        raise InputError("The split leaves nothing to train on. Lower --test-share.")
    return as_ratings(train)


def _prepare(
    training: Training, test: DataFrame, labels: Labels | None, candidates: list[Candidate]
) -> tuple[HeldOut, Camps | None]:
    options = training.options
    for candidate in candidates:
        training.prepare(candidate)
    camps = training.prepare(POPULAR)[1]
    sides = labels.sides(training.train, options.margin) if labels else None
    if not labels and camps and camps.stable:
        sides = sides_of_camps(camps, options.margin)
    held_out = HeldOut.of(test, sides, options)
    if held_out.users.empty:
        raise InputError(
            "The split leaves nothing to test on. Give more ratings, or raise --test-share."
        )
    if labels and not (held_out.users["side"].any() and len(held_out.item_sides)):
        raise InputError(
            "By these labels, no measured user or no item has a side. Check that their ids are "
            "those of the ratings, or lower --margin."
        )
    needed = len(held_out.users) * len(candidates) * _BYTES_PER_USER
    check_memory(needed, "The users' metrics", "Lower --max-users, or try fewer combinations.")
    return held_out, camps


def _measure(
    training: Training, held_out: HeldOut, tallies: dict[Candidate, MetricSums], stage: Stage
) -> None:
    sharing_a_model = defaultdict(list)
    for candidate in tallies:
        sharing_a_model[training.fit_key(candidate)].append(candidate)
    for group in sharing_a_model.values():
        fitted = group[0] if group[0].strategy in SOFTENING else group[0].plain()
        with stage(title(**fitted.key)), runtime.temporary():
            model = training.fit(fitted)
            errors = {"rmse": held_out.squared_errors(model)} if model.predicts_ratings else {}
            for candidate in group:
                lists = training.lists(candidate, model, held_out.user_ids)
                ratios, coverage = held_out.list_metrics(model, lists)
                tallies[candidate].add(held_out.users.index, ratios | errors, coverage)


def _notes(metrics: pd.DataFrame, labels: Labels | None, by_fold: list[Camps | None]) -> list[str]:
    notes, measured = [], set(metrics["metric"])
    unstable = [camps for camps in by_fold if camps and not camps.stable]
    if not by_fold[0]:
        notes.append("These are clicks: nothing is polarized, so the strategies change nothing.")
    elif unstable:
        where = f" in {len(unstable)} of {len(by_fold)} folds" if len(by_fold) > 1 else ""
        notes.append(f"{unstable[0]} So bridge gives the plain lists{where}.")
    if labels:
        notes.append(f"The opposite view is judged by the labels {' and '.join(labels.names)}.")
    elif "ovhr" in measured:
        notes.append("The opposite view is judged by camps fitted on the training part.")
    else:
        notes.append("There is no opposite view to measure. --item-labels can supply one.")
    if "ndcg" not in measured:
        notes.append("No held-out rating counts as a hit. Lower --relevant-from.")
    if "rmse" not in measured and by_fold[0]:
        notes.append("No RMSE: these scores only rank. als with --objective rating predicts.")
    return notes
