"""Play one setting of the grid, and reduce it to a few small tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import Classifier
from polarspark.simulate.loop import Round, play
from polarspark.simulate.worlds import BLUE, GREEN, RED, World, generate_world

MEASURES = ["ovhr_list", "ovhr_picked", "mse_train", "mse_test"]
COLOUR_NAMES = {RED: "red", GREEN: "green", BLUE: "blue"}
# Later on, users run out of items of their own colour, and any recommender shows the other.
_SUMMARY_SHARE = 0.3
_DESCENTS_KEPT = 10


@dataclass(frozen=True)
class Setting:
    world: str
    scenario: str
    strategy: str
    discovery: float
    repeat: int
    options: SimulationOptions

    def make_world(self) -> World:
        """The same for all strategies, so that they can be compared user by user."""
        options, rng = self.options, np.random.default_rng([self.options.seed, self.repeat, 0])
        share = 1.0 if self.world == "G" else options.polarized_share
        return generate_world(options.n_users, options.n_items, options.gap, share, rng)


def summary_rounds(world: World, options: SimulationOptions) -> int:
    """30% of the red and blue items that a user has yet to rate."""
    coloured = (~np.isnan(world.truth) & (world.colours != GREEN)).sum(axis=1)
    default = max(1, round(_SUMMARY_SHARE * (1 - options.rated_share) * float(np.median(coloured))))
    return min(options.summary_rounds or default, options.rounds)


def record_run(
    setting: Setting, classifier: Classifier, replayed: World | None = None
) -> dict[str, pd.DataFrame]:
    """The tables `rounds`, `users` (means over the first rounds), `traces` and `descent`."""
    world, options = replayed or setting.make_world(), setting.options
    n_users = len(world.truth)
    measured = np.arange(n_users) if setting.scenario == "a" else [setting.repeat % n_users]
    discovery = np.zeros(n_users)
    discovery[measured] = setting.discovery
    rng = np.random.default_rng([options.seed, setting.repeat, 1])
    rounds = list(play(world, setting.strategy, discovery, classifier, options, rng))

    opposite = world.opposite
    measures = pd.concat(
        [_measure(each, opposite).iloc[measured] for each in rounds],
        keys=range(1, len(rounds) + 1),
        names=["round", "user"],
    )
    n_first = min(summary_rounds(world, options), len(rounds))
    return {
        "rounds": measures.groupby("round").mean().reset_index(),
        "users": measures.loc[:n_first].groupby("user").mean().reset_index().assign(rounds=n_first),
        "traces": _traces(rounds, world),
        "descent": _descent(rounds),
    }


def _measure(played: Round, opposite: np.ndarray) -> pd.DataFrame:
    users, listed = np.arange(len(opposite)), played.lists >= 0
    n_listed = np.where(listed.any(axis=1), listed.sum(axis=1), np.nan)
    in_list = (opposite[users[:, None], played.lists] & listed).sum(axis=1) / n_listed
    picked = np.where(played.picked >= 0, opposite[users, played.picked], np.nan)
    values = (in_list, picked, played.mse_train, played.mse_test)
    return pd.DataFrame(dict(zip(MEASURES, values, strict=True)))


def _traces(rounds: list[Round], world: World) -> pd.DataFrame:
    """Every list of the first user of each side."""
    followed = np.sort(np.unique(world.sides, return_index=True)[1])
    rows = [
        (
            *(int(user), COLOUR_NAMES[world.sides[user]], number, rank),
            *(COLOUR_NAMES[world.colours[item]], bool(item == played.picked[user])),
            *(played.mse_train[user], played.mse_test[user]),
        )
        for user in followed
        for number, played in enumerate(rounds, 1)
        for rank, item in enumerate(played.lists[user], 1)
        if item >= 0
    ]
    columns = ["user", "likes", "round", "rank", "colour", "picked", "mse_train", "mse_test"]
    return pd.DataFrame(rows, columns=columns)


def _descent(rounds: list[Round]) -> pd.DataFrame:
    kept = range(0, len(rounds), -(-len(rounds) // _DESCENTS_KEPT))
    curves = {at + 1: pd.Series(rounds[at].objective) for at in kept}
    return pd.concat(curves, names=["round", "step"]).rename("objective").reset_index()
