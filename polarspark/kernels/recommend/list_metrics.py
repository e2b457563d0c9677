"""How good lists are. Each metric is a ratio of sums over users, so folds simply add up."""

from typing import NamedTuple

import numpy as np

from polarspark.kernels.hashtags.metrics import average_precision
from polarspark.kernels.recommend.diversity import jaccard_distance
from polarspark.kernels.statistics import Estimate, mean_interval


class Ratio(NamedTuple):
    """Each user's part of a metric's numerator and denominator. A weight of 0 leaves them out."""

    total: np.ndarray
    weight: np.ndarray


def mean_of(values: np.ndarray, counted: np.ndarray) -> Ratio:
    """The mean of the `counted` cells of users by ranks."""
    return Ratio(np.where(counted, values, 0).sum(axis=1, dtype=float), counted.sum(axis=1))


def ranking_metrics(hits: np.ndarray, n_relevant: np.ndarray, k: int) -> dict[str, Ratio]:
    """Means over the users who have a relevant item. `hits` is users by at most `k` ranks."""
    discounts = 1 / np.log2(np.arange(2, k + 2))
    ideal = discounts.cumsum()[np.clip(n_relevant, 1, k) - 1]
    n_hits = hits.sum(axis=1)
    per_user = {
        "ndcg": hits @ discounts[: hits.shape[1]] / ideal,
        "precision": n_hits / k,
        "recall": n_hits / np.maximum(n_relevant, 1),
        "map": average_precision(np.pad(hits, ((0, 0), (0, k - hits.shape[1]))), n_relevant),
        "hit_rate": (n_hits > 0) * 1.0,
    }
    return {name: Ratio(values, (n_relevant > 0) * 1) for name, values in per_user.items()}


def list_diversity(sets: np.ndarray, listed: np.ndarray) -> Ratio:
    """Mean Jaccard distance between two items of a list; `sets` is users by ranks by members."""
    total = np.zeros(len(sets))
    for rank in range(1, sets.shape[1]):
        total += jaccard_distance(sets[:, :rank], sets[:, rank, None]).sum(axis=1) * listed[:, rank]
    length = listed.sum(axis=1)
    return Ratio(total / np.maximum(length * (length - 1) / 2, 1), (length > 1) * 1)


def estimate(ratio: Ratio, minus: Ratio | None = None, *, root: bool = False) -> Estimate:
    """A metric, or its difference from another on the same users, with the users as the sample.

    Where weights are 0 or 1 this is the (paired) t-test. `root` turns squared errors into RMSE.
    """
    ratios = [ratio] if minus is None else [ratio, minus]
    if not all(each.weight.any() for each in ratios):
        return mean_interval([])
    users = sum(each.weight for each in ratios) > 0
    first, *rest = (_linearized(each.total[users], each.weight[users], root) for each in ratios)
    return mean_interval(first - sum(rest))


def _linearized(total: np.ndarray, weight: np.ndarray, root: bool) -> np.ndarray:
    """A value for each user, with the metric as their mean and its variance as that mean's."""
    value = total.sum() / weight.sum()
    influence = (total - value * weight) / weight.mean()
    if root and value > 0:
        value = np.sqrt(value)
        influence /= 2 * value
    return value + influence
