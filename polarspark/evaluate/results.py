"""Add the folds up, and turn them into metrics, paired comparisons and a winner."""

from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from polarspark.evaluate.candidates import POPULAR, RANDOM_OPPOSITE, Candidate
from polarspark.kernels.recommend.list_metrics import Ratio, estimate
from polarspark.kernels.statistics import holm_adjust
from polarspark.options.evaluation import EvaluationOptions, Metric
from polarspark.options.recommending import RecommendJob
from polarspark.scale import Scale

KEYS = ["model", "strategy", "discovery", "settings"]
_COMPARED = [*KEYS, "against", "metric", "difference", "low", "high", "p_value", "p_adjusted"]


@dataclass
class MetricSums:
    """One candidate's sums so far: a row a user, and two columns a metric."""

    sums: pd.DataFrame | None = None
    coverages: list[float] = field(default_factory=list)

    def add(self, users: pd.Index, ratios: dict[str, Ratio], coverage: float) -> None:
        columns = {
            (name, part): values
            for name, ratio in ratios.items()
            for part, values in ratio._asdict().items()
        }
        fold = pd.DataFrame(columns, users, dtype=float).sort_index()  # alike for all candidates
        self.sums = fold if self.sums is None else self.sums.add(fold, fill_value=0)
        self.coverages.append(coverage)

    def ratios(self) -> dict[str, Ratio]:
        """The metrics to which any user contributes."""
        assert self.sums is not None
        sums = self.sums.fillna(0)
        found = {
            name: Ratio(sums[name, "total"].to_numpy(), sums[name, "weight"].to_numpy())
            for name in get_args(Metric)
            if (name, "total") in sums
        }
        return {name: ratio for name, ratio in found.items() if ratio.weight.any()}


def metrics_table(tallies: dict[Candidate, MetricSums], scale: Scale | None) -> pd.DataFrame:
    rows = []
    for candidate, tally in tallies.items():
        for name, ratio in tally.ratios().items():
            found = estimate(ratio, root=name == "rmse")
            value, low, high, _, n_users = found.within(*_possible(name, scale))
            measured = {"value": value, "low": low, "high": high, "n_users": n_users}
            rows.append(candidate.key | {"metric": name} | measured)
        rows.append(candidate.key | {"metric": "coverage", "value": np.mean(tally.coverages)})
    columns = [*KEYS[:3], "metric", "value", "low", "high", "n_users", "settings"]
    return pd.DataFrame(rows, columns=columns).astype({"n_users": "Int64"})


def comparisons_table(tallies: dict[Candidate, MetricSums], scale: Scale | None) -> pd.DataFrame:
    """Each candidate against the hotlist and its own plain model; bridge also against random."""
    rows = []
    for candidate, tally in tallies.items():
        rivals = {"popular": POPULAR, "none": candidate.plain()}
        if candidate.strategy == "bridge":
            rivals[RANDOM_OPPOSITE] = replace(candidate, strategy=RANDOM_OPPOSITE)
        own = tally.ratios()
        for against, rival in rivals.items():
            theirs = tallies[rival].ratios() if rival in tallies and rival != candidate else {}
            for name in (name for name in own if name in theirs):
                lowest, highest = _possible(name, scale)
                found = estimate(own[name], theirs[name], root=name == "rmse")
                found = found.within(lowest - highest, highest - lowest)
                rows.append([*candidate.key.values(), against, name, *found[:4], np.nan])
    numbers = dict.fromkeys(["discovery", *_COMPARED[-5:]], float)
    table = pd.DataFrame(rows, columns=_COMPARED).astype(
        dict.fromkeys(_COMPARED, "string") | numbers
    )
    for _, family in table.groupby("metric"):
        table.loc[family.index, "p_adjusted"] = holm_adjust(family["p_value"])
    return table


def _possible(metric: str, scale: Scale | None) -> tuple[float, float]:
    if scale and metric in ("list_rating", "opposite_rating"):
        return scale.low, scale.high
    if scale and metric == "rmse":
        return 0, scale.span
    return 0, np.inf if metric == "novelty" else 1


def best_of(
    metrics: pd.DataFrame, candidates: list[Candidate], options: EvaluationOptions
) -> Candidate | None:
    """The best by `select` of those that reach `min_ovhr`. Of equals, the first."""
    values = metrics.set_index([*KEYS, "metric"])["value"].to_dict()

    def value(candidate: Candidate, metric: str) -> float:
        return values.get((*candidate.key.values(), metric), np.nan)

    eligible = [
        each
        for each in candidates
        if not np.isnan(value(each, options.select))
        and (not options.min_ovhr or value(each, "ovhr") >= options.min_ovhr)
    ]
    sign = -1 if options.select == "rmse" else 1
    return max(eligible, key=lambda each: sign * value(each, options.select), default=None)


def recommend_options(best: Candidate, options: EvaluationOptions) -> dict[str, Any]:
    """A candidate as options of the recommend job."""
    shared = options.model_dump(exclude_defaults=True, exclude_none=True)
    taken = {name: shared[name] for name in RecommendJob.model_fields if name in shared}
    chosen = {"model": best.model, "strategy": best.strategy, "discovery": best.discovery}
    return chosen | {k: v for k, v in taken.items() if k not in chosen} | dict(best.settings)
