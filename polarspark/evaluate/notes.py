"""What a reader must know before trusting an evaluation's figures."""

import pandas as pd

from polarspark.evaluate.candidates import POPULAR, Candidate, title
from polarspark.evaluate.results import KEYS, best_of
from polarspark.evaluate.training import Baseline
from polarspark.options.evaluation import EvaluationOptions

FEW_USERS = 30


def on_the_other_side(baselines: list[Baseline]) -> list[str]:
    """`baselines` has one for each fold."""
    first, kinds = baselines[0], [each.dialled.outside.kind for each in baselines]
    notes = [first.dialled.summary]
    if differing := sum(kind != kinds[0] for kind in kinds):
        notes.append(
            f"In {differing} of {len(kinds)} folds it did not go by {kinds[0]}, so the figures mix "
            "two definitions. --outside sets one."
        )
    if first.measured is not first.dialled:
        notes.append("The dial does not see the labels, but its share is measured by them.")
    if first.histories.scale is None:
        notes.append("These are clicks: nothing is polarized, so PrCP and PaRIS change nothing.")
    return notes


def on_the_metrics(metrics: pd.DataFrame, has_ratings: bool) -> list[str]:
    notes, measured = [], set(metrics["metric"])
    if "ndcg" not in measured:
        notes.append("No held-out rating counts as a hit. Lower --relevant-from.")
    most_users = metrics.dropna(subset="n_users").groupby("metric", sort=False)["n_users"].max()
    for count, names in most_users[most_users < FEW_USERS].groupby(most_users):
        users = "user" if count == 1 else "users"
        notes.append(
            f"Only {count} {users} can be measured for {', '.join(names.index)}: "
            "too few to trust those figures or their intervals."
        )
    if "rmse" not in measured and has_ratings:
        notes.append("No RMSE: these scores only rank. als with --objective rating predicts.")
    return notes


def against_popular(
    best: Candidate | None,
    metrics: pd.DataFrame,
    compared: pd.DataFrame,
    options: EvaluationOptions,
) -> list[str]:
    """Whether the winner is any better than giving everyone the most popular items."""
    rows = metrics[metrics["metric"] == options.select].set_index(KEYS)["value"]
    if best is None or best == POPULAR or tuple(POPULAR.key.values()) not in rows:
        return []
    own, popular = (rows[tuple(each.key.values())] for each in (best, POPULAR))
    figures = f"{options.select} {popular:.3f} against {own:.3f} for {title(**best.key)}"
    if popular > own:
        qualifies = best_of(metrics, [POPULAR], options) is not None
        aside = "" if qualifies else " It shows less of the other side than was asked for, though."
        return [f"The baseline popular, one list for everyone, beat the best: {figures}.{aside}"]
    tests = compared[(compared["metric"] == options.select) & (compared["against"] == "popular")]
    lows = tests.set_index(KEYS)["low"].to_dict()
    if lows.get(tuple(best.key.values()), 1) > 0:
        return []
    return [f"The best is not clearly better than the baseline popular: {figures}."]
