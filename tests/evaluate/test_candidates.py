import numpy as np
import pandas as pd
import pytest

from polarspark import InputError
from polarspark.evaluate import notes
from polarspark.evaluate.candidates import POPULAR, asked_for, title, with_baselines
from polarspark.evaluate.results import (
    MetricSums,
    best_of,
    comparisons_table,
    metrics_table,
    recommend_options,
)
from polarspark.kernels.recommend.list_metrics import Ratio
from polarspark.options.evaluation import EvaluationOptions


def test_the_grid_varies_only_what_a_candidate_reads():
    grid = {"rank": [4, 8], "formula": "shrink"}
    options = EvaluationOptions(model="als,ease", strategy="none,prcp", discovery=0.3, grid=grid)
    assert [title(**each.key) for each in with_baselines(asked_for(options))] == [
        "als rank=4",
        "als, prcp at 0.3 rank=4 formula=shrink",
        "als rank=8",
        "als, prcp at 0.3 rank=8 formula=shrink",
        "ease",
        "ease, prcp at 0.3 formula=shrink",
        "als, random-opposite at 0.3 rank=4",
        "als, random-opposite at 0.3 rank=8",
        "ease, random-opposite at 0.3",
        "popular",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": "rnak=4"}, "grid= cannot take"),
        ({"grid": "rank=4,0"}, "rank= cannot be"),
        ({"grid": {"rank": list(range(1, 99))}}, "combinations"),
        ({"sides": "D"}, "two different"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        EvaluationOptions.checked(options)


@pytest.mark.parametrize(
    ("goal", "best"),
    [({}, 0.1), ({"min_ovhr": 0.2}, 0.3), ({"select": "rmse"}, 0.5), ({"min_ovhr": 0.9}, None)],
)
def test_the_best_meets_the_goal(goal, best):
    options = EvaluationOptions(strategy="bridge", rank=4, **goal)
    tallies = {candidate: MetricSums() for candidate in asked_for(options)}
    for candidate, tally in tallies.items():
        dial = np.full(2, candidate.discovery)
        values = {"ndcg": 1 - dial, "rmse": 1 - dial, "ovhr": dial}
        tally.add(pd.Index(["a", "b"]), {n: Ratio(v, np.ones(2)) for n, v in values.items()}, 1)
    found = best_of(metrics_table(tallies, None), list(tallies), options)
    rest = {"model": "als", "strategy": "bridge", "rank": 4}
    assert (found and recommend_options(found, options)) == (best and {"discovery": best, **rest})


def test_folds_add_up_user_by_user():
    tally = MetricSums()
    tally.add(pd.Index(["a", "b"]), {"ndcg": Ratio(np.array([1, 0.5]), np.ones(2))}, 0.2)
    tally.add(pd.Index(["b", "c"]), {"ndcg": Ratio(np.array([0.3, 0]), np.array([1, 0]))}, 0.4)
    table = metrics_table({asked_for(EvaluationOptions())[0]: tally}, None)
    assert table["value"].tolist() == pytest.approx([0.6, 0.3])
    assert table["n_users"][0] == 2


def tallies_of(als, popular):
    options, tallies = EvaluationOptions(strategy="none"), {}
    for candidate, values in ((asked_for(options)[0], als), (POPULAR, popular)):
        tallies[candidate] = MetricSums()
        ratio = Ratio(np.array(values), np.ones(len(values)))
        tallies[candidate].add(pd.RangeIndex(len(values)), {"ndcg": ratio}, 1)
    return options, tallies


@pytest.mark.parametrize(
    ("als", "said"),
    [([0.1, 0.2] * 20, "beat the best"), ([0, 0.65] * 20, "not clearly"), ([0.8, 0.9] * 20, None)],
)
def test_a_best_that_is_no_better_than_popular_says_so(als, said):
    options, tallies = tallies_of(als, [0.3] * 40)
    tables = metrics_table(tallies, None), comparisons_table(tallies, None)
    found = notes.against_popular(asked_for(options)[0], *tables, options)
    assert [said in note for note in found] == ([True] if said else [])
    assert notes.on_the_metrics(tables[0], has_ratings=False) == []


def test_a_metric_of_four_users_says_so_and_stays_within_its_range():
    _, tallies = tallies_of([1, 1, 1, 0], [0, 0, 0, 1])
    metrics = metrics_table(tallies, None)
    ndcg = metrics.query("metric == 'ndcg'")
    assert (ndcg["low"].min(), ndcg["high"].max()) == (0, 1)
    assert comparisons_table(tallies, None)["high"].max() == 1
    assert "Only 4 users can be measured for ndcg" in notes.on_the_metrics(metrics, False)[0]
