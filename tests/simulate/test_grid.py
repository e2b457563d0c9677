import numpy as np
import pandas as pd
import pytest

from polarspark import InputError, run_job, run_simulation
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import load_classifier
from polarspark.simulate.records import MEASURES, Setting, record_run
from polarspark.simulate.worlds import generate_world


@pytest.mark.smoke
def test_simulate_job(spark, tmp_path):
    options = {"strategy": "none,bridge", "discovery": 0.4, "rounds": 3, "repeats": 2}
    run_job("simulate", spark, output=tmp_path / "out", **options)
    rounds = pd.read_parquet(tmp_path / "out/rounds")
    assert list(rounds) == ["world", "scenario", "strategy", "discovery", "round", *MEASURES]
    assert rounds[
        ["world", "scenario", "strategy", "discovery"]
    ].drop_duplicates().values.tolist() == [
        ["G", "a", "none", 0],
        ["G", "a", "bridge", 0.4],
    ]
    settings = [Setting("G", "a", "bridge", 0.4, n, SimulationOptions(rounds=3)) for n in (0, 1)]
    on_driver = sum(record_run(each, load_classifier())["rounds"][MEASURES] for each in settings)
    np.testing.assert_allclose(rounds[MEASURES][3:], on_driver / 2)
    summary = pd.read_parquet(tmp_path / "out/summary")
    assert summary["n_users"].tolist() == [100, 100]
    assert summary["p_value"].fillna(1).tolist() == pytest.approx([1, 0])


def as_ratings(spark, polarized_share):
    truth = generate_world(60, 40, 2, polarized_share, np.random.default_rng(0)).truth
    rows = [(*map(int, cell), float(rating)) for cell, rating in np.ndenumerate(truth * 10 - 10)]
    return spark.createDataFrame(rows[:-7], ["user_id", "item_id", "rating"])


def test_a_replay_is_judged_by_its_own_camps(spark):
    result = run_simulation(spark, as_ratings(spark, 1), strategy="none,bridge", discovery=0.4)
    assert result.summary["ovhr_list"].tolist() == pytest.approx([0, 0.4], abs=0.06)
    assert (set(result.rounds["world"]), result.rounds["round"].max()) == ({"replay"}, 20)


def test_a_replay_without_camps_is_refused(spark):
    with pytest.raises(InputError, match="no stable camps"):
        run_simulation(spark, as_ratings(spark, 0))
