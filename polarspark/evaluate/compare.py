"""Measure models and strategies on held-out ratings."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame

from polarspark import notebook
from polarspark.divides.labels import Labels
from polarspark.divides.other_side import check_outside
from polarspark.engine import runtime
from polarspark.evaluate import notes
from polarspark.evaluate.candidates import POPULAR, Candidate, asked_for, title, with_baselines
from polarspark.evaluate.held_out import HeldOut, lowest_hit
from polarspark.evaluate.results import (
    MetricSums,
    best_of,
    comparisons_table,
    metrics_table,
    recommend_options,
)
from polarspark.evaluate.splits import hold_outs, train_and_test
from polarspark.evaluate.training import Baseline, Training
from polarspark.io.ratings.packed import Ratings
from polarspark.options.evaluation import EvaluationOptions

Stage = Callable[[str], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Evaluation:
    """Two small pandas tables, the winner's options for `recommend`, and what to know of them.

    Attributes:
        metrics: model, strategy, discovery, metric, value, low and high (its 95% interval),
            n_users, settings (the point of the grid).
        comparisons: model, strategy, discovery, settings, against, metric, difference, low, high,
            p_value (paired by user), p_adjusted (Holm, within the metric).
        best: The winner's options for `recommend`, if there is a winner.
        notes: Warnings about the figures, such as that they rest on few users.
        outside: What the dial went by: camps, taste, genres or labels.
        options: The options that the evaluation ran with.
    """

    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    best: dict[str, Any] | None
    notes: list[str]
    outside: str
    options: EvaluationOptions

    def _repr_html_(self) -> str:
        return notebook.shown(self, "evaluation:describe")


def evaluate(
    ratings: Ratings,
    items: DataFrame | None,
    labels: Labels | None,
    options: EvaluationOptions,
    stage: Stage = lambda name: nullcontext(),
) -> Evaluation:
    """`evaluate_recommenders` for tables that have been read. `stage` wraps each step."""
    check_outside(options.outside, has_genres=items is not None, has_labels=labels is not None)
    lowest_hit(ratings.scale, options.relevant_from)  # refuses a bad one before the work
    asked = asked_for(options)
    tallies = {candidate: MetricSums() for candidate in with_baselines(asked)}
    baselines: list[Baseline] = []
    for rule in hold_outs(ratings.packed, options):
        with runtime.temporary():
            with stage("split"):
                train, test = train_and_test(ratings.packed, rule)
            with stage("prepare"):
                training = Training(train, items, labels, options)
                for candidate in tallies:
                    training.prepare(candidate)
                baselines.append(training.prepare(POPULAR))
                held_out = HeldOut.of(test, baselines[0].histories.n_users, len(tallies), options)
            _measure(training, held_out, tallies, stage)
    metrics, compared = (
        each(tallies, ratings.scale) for each in (metrics_table, comparisons_table)
    )
    best = best_of(metrics, asked, options)
    remarks = [
        *notes.against_popular(best, metrics, compared, options),
        *notes.on_the_other_side(baselines),
        *notes.on_the_metrics(metrics, has_ratings=ratings.scale is not None),
    ]
    chosen = recommend_options(best, options) if best else None
    return Evaluation(
        metrics, compared, chosen, remarks, baselines[0].dialled.outside.kind, options
    )


def _measure(
    training: Training, held_out: HeldOut, tallies: dict[Candidate, MetricSums], stage: Stage
) -> None:
    sharing_a_model: dict[object, dict[Candidate, MetricSums]] = defaultdict(dict)
    for candidate, tally in tallies.items():
        sharing_a_model[training.fit_key(candidate)][candidate] = tally
    for group in sharing_a_model.values():
        first = next(iter(group))
        fitted = first if training.softens(first) else first.plain()
        with stage(title(**fitted.key)), runtime.temporary():
            held_out.measure(training.fit(fitted), training.prepare(fitted), group)
