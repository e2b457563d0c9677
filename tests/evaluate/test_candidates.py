import numpy as np
import pandas as pd
import pytest

from polarspark import InputError
from polarspark.evaluate.candidates import asked_for, title, with_baselines
from polarspark.evaluate.results import MetricSums, best_options, metrics_table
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
    found = best_options(metrics_table(tallies), list(tallies), options)
    rest = {"model": "als", "strategy": "bridge", "solver": "arrow", "rank": 4}
    assert found == (best and {"discovery": best, **rest})


def test_folds_add_up_user_by_user():
    tally = MetricSums()
    tally.add(pd.Index(["a", "b"]), {"ndcg": Ratio(np.array([1, 0.5]), np.ones(2))}, 0.2)
    tally.add(pd.Index(["b", "c"]), {"ndcg": Ratio(np.array([0.3, 0]), np.array([1, 0]))}, 0.4)
    table = metrics_table({asked_for(EvaluationOptions())[0]: tally})
    assert table["value"].tolist() == pytest.approx([0.6, 0.3])
    assert table["n_users"][0] == 2
