import numpy as np
import pytest

from polarspark import InputError
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import load_classifier
from polarspark.simulate.loop import play
from polarspark.simulate.records import Setting, record_run, summary_rounds
from polarspark.simulate.worlds import GREEN, first_ratings, generate_world


def recorded(strategy, discovery, world="G", scenario="a", **options):
    setting = Setting(world, scenario, strategy, discovery, 0, SimulationOptions(**options))
    return record_run(setting, load_classifier())


@pytest.mark.parametrize(
    ("gap", "dislikes", "likes"), [(2, [1, 2, 3, 4], [7, 8, 9, 10]), (7, [1], [9, 10])]
)
def test_worlds_leave_the_gap_empty(gap, dislikes, likes):
    world = generate_world(50, 200, gap, 0.8, np.random.default_rng(0))
    green = np.broadcast_to(world.colours == GREEN, world.truth.shape)
    assert np.unique(world.truth[world.opposite]).tolist() == dislikes
    assert np.unique(world.truth[~world.opposite & ~green]).tolist() == likes
    assert len(np.unique(world.truth[green])) == 10
    assert green.mean() == 0.2
    assert (first_ratings(world, 0.5, np.random.default_rng(0)).sum(axis=1) == 100).all()


def test_the_summary_covers_30_rounds_of_g_and_15_of_g_prime():
    options = SimulationOptions()
    worlds = [Setting(name, "a", "none", 0, 0, options).make_world() for name in ("G", "G-prime")]
    assert [summary_rounds(world, options) for world in worlds] == [30, 15]


@pytest.mark.parametrize(
    ("strategy", "discovery", "least", "most"),
    [("none", 0, 0, 0.01), ("paris", 1, 0.2, 1), ("prcp", 1, 0.05, 1), ("bridge", 0.3, 0.25, 0.35)],
)
def test_opposite_share_in_g(strategy, discovery, least, most):
    rounds = recorded(strategy, discovery, rounds=30)["rounds"]
    assert least <= rounds["ovhr_list"].mean() <= most
    assert rounds["ovhr_picked"].mean() == pytest.approx(rounds["ovhr_list"].mean(), abs=0.04)


@pytest.mark.parametrize("strategy", ["prcp", "paris"])
def test_discovery_zero_is_plain_nmf(strategy):
    assert recorded(strategy, 0, rounds=3)["rounds"].equals(recorded("none", 0, rounds=3)["rounds"])


def test_in_scenario_b_only_one_user_turns_the_dial():
    record = recorded("bridge", 1, scenario="b", rounds=2)
    assert record["rounds"]["ovhr_list"].tolist() == [1, 1]
    assert set(record["traces"]["colour"]) == {"blue"}  # the other user likes blue, and gets it


def test_a_decaying_chance_ends_near_the_true_ratings():
    small = {"n_users": 40, "n_items": 30, "probability": 1}
    constant, decaying = (
        recorded("prcp", 1, schedule=each, **small)["rounds"] for each in ("constant", "decaying")
    )
    assert constant.iloc[0].equals(decaying.iloc[0])
    assert decaying["mse_train"].iloc[-1] < constant["mse_train"].iloc[-1] / 3


@pytest.mark.parametrize("strategy", ["none", "bridge"])
def test_every_rating_that_exists_is_picked_once_and_then_the_run_ends(strategy):
    world = generate_world(30, 20, 2, 1, np.random.default_rng(0))
    world.truth[0, 4:] = np.nan
    options, rng = SimulationOptions(steps=50), np.random.default_rng(1)
    rated = first_ratings(world, 0.5, np.random.default_rng(1))
    rounds = list(play(world, strategy, np.full(30, 0.5), load_classifier(), options, rng))
    assert len(rounds) == 10
    for user, picks in enumerate(np.transpose([each.picked for each in rounds])):
        left = np.flatnonzero(~np.isnan(world.truth[user]) & ~rated[user])
        assert sorted(picks[picks >= 0]) == list(left)


def test_a_polarized_share_is_never_ignored():
    assert SimulationOptions.checked({"polarized_share": 0.8}).world == ("G-prime",)
    with pytest.raises(InputError, match="Add G-prime"):
        SimulationOptions.checked({"polarized_share": 0.8, "world": "G"})


@pytest.mark.parametrize("options", [{"n_users": 10**6}, {"repeats": 10**4}, {"strategy": []}])
def test_grids_beyond_the_limits_are_refused(options):
    with pytest.raises(InputError):
        SimulationOptions.checked(options)
