from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from polarspark.kernels.recommend.list_metrics import (
    Ratio,
    estimate,
    list_diversity,
    ranking_metrics,
)


@pytest.mark.parametrize("k", [1, 4, 12])
def test_ranking_metrics_equal_scikit_learn(k):
    relevant = np.random.default_rng(k).random((60, 12)) < 0.2  # items in the order of the list
    found = ranking_metrics(relevant[:, :k], relevant.sum(axis=1), k)
    value = {name: estimate(ratio).mean for name, ratio in found.items()}
    judged = relevant[relevant.any(axis=1)]
    scores, listed = (
        np.broadcast_to(row, judged.shape) for row in (-np.arange(12), np.arange(12) < k)
    )
    assert value["ndcg"] == pytest.approx(metrics.ndcg_score(judged, scores, k=k))
    assert value["precision"] == pytest.approx(
        metrics.precision_score(judged, listed, average="samples")
    )
    assert value["recall"] == pytest.approx(metrics.recall_score(judged, listed, average="samples"))
    assert value["hit_rate"] == pytest.approx(judged[:, :k].any(axis=1).mean())
    precisions = [
        sum(row[: at + 1].mean() for at in range(k) if row[at]) / min(k, row.sum())
        for row in judged
    ]
    assert value["map"] == pytest.approx(np.mean(precisions))


def test_a_list_shorter_than_k_is_judged_as_if_padded_with_misses():
    found = ranking_metrics(np.array([[True, False]]), np.array([3]), 5)
    assert [estimate(found[name]).mean for name in ("precision", "map")] == [1 / 5, 1 / 3]


def test_diversity_is_the_mean_distance_of_all_pairs():
    genres = [{0, 1}, {1}, {2, 0}, {0, 1}]
    sets = np.array([[[*each, -1][:2] for each in genres]] * 3)
    listed = np.arange(4) < np.array([[4], [2], [1]])
    distances = [1 - len(a & b) / len(a | b) for a, b in combinations(genres, 2)]
    result = estimate(list_diversity(sets, listed))
    assert (result.mean, result.n) == (pytest.approx((np.mean(distances) + 0.5) / 2), 2)


def test_a_difference_of_means_is_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 30))
    weight = np.arange(30) % 3 > 0
    found = estimate(Ratio(first * weight, weight), Ratio(second * weight, weight))
    assert found.p_value == pytest.approx(stats.ttest_rel(first[weight], second[weight]).pvalue)


def test_the_interval_of_rmse_is_as_wide_as_a_bootstrap_over_users():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 40, 500)
    squares = counts * rng.gamma(4, size=500)
    found = estimate(Ratio(squares, counts), root=True)
    picks = rng.integers(0, 500, (2000, 500))
    resampled = np.sqrt(squares[picks].sum(axis=1) / counts[picks].sum(axis=1))
    assert found.mean == pytest.approx(np.sqrt(squares.sum() / counts.sum()))
    assert found.high - found.low == pytest.approx(2 * 1.96 * resampled.std(), rel=0.06)
