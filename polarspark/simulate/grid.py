"""The grid of simulations: one Spark task for each run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from threadpoolctl import threadpool_limits

from polarspark.engine import buckets, runtime
from polarspark.kernels.statistics import paired_test
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import load_classifier
from polarspark.simulate.records import MEASURES, Setting, record_run
from polarspark.simulate.replay import replayed_world
from polarspark.simulate.worlds import World

KEYS = ["world", "scenario", "strategy", "discovery"]
_TABLES = ("rounds", "users", "traces", "descent")

Record = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Simulation:
    """Small pandas tables, each starting with world, scenario, strategy and discovery.

    rounds: round, ovhr_list, ovhr_picked, mse_train, mse_test; means over users and repeats.
    summary: rounds, n_users, those four measures over the first rounds, each with its `_std`
        across users, and the p_value of ovhr_list against plain NMF, paired by user.
    traces: user, likes, round, rank, colour, picked, mse_train, mse_test; a user of each side.
    descent: round, step, objective; for up to ten rounds.
    """

    rounds: pd.DataFrame
    summary: pd.DataFrame
    traces: pd.DataFrame
    descent: pd.DataFrame


def run_simulation(
    spark: SparkSession, replay: DataFrame | None = None, **options: Any
) -> Simulation:
    """Simulate every combination of the options; see `SimulationOptions`.

    With `replay`, those dense ratings are the world, and their camps are the two sides.
    """
    checked = SimulationOptions.checked(options)
    with runtime.workspace():
        world = None if replay is None else replayed_world(replay, checked)
        settings = grid_settings(checked, replayed=world is not None)
        return assemble(settings, play_all(spark, settings, world))


def grid_settings(options: SimulationOptions, *, replayed: bool) -> list[Setting]:
    """Each combination once. Plain NMF has no dial, so it runs at discovery 0 alone."""
    dials = [
        (strategy, 0.0 if strategy == "none" else discovery)
        for strategy, discovery in product(options.strategy, options.discovery)
    ]
    axes = ["replay"] if replayed else options.world, options.scenario, dials
    return [
        Setting(world, scenario, *dial, repeat, options)
        for world, scenario, dial in dict.fromkeys(product(*axes))
        for repeat in range(options.repeats)
    ]


def play_all(spark: SparkSession, settings: Sequence[Setting], world: World | None) -> list[Record]:
    """The record of each setting, in their order."""
    shared = runtime.share(spark, (settings, load_classifier(), world))

    def play_some(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        todo, classifier, replayed = shared.value
        for number in (number for batch in batches for number in batch["id"].to_pylist()):
            with threadpool_limits(1):
                record = record_run(todo[number], classifier, replayed)
            packed = {n: [buckets.to_bytes(pa.Table.from_pandas(record[n]))] for n in _TABLES}
            yield pa.RecordBatch.from_pydict({"id": [number], **packed})

    schema = "id long, " + ", ".join(f"{name} binary" for name in _TABLES)
    runs = spark.range(0, len(settings), 1, len(settings)).mapInArrow(play_some, schema)
    done = runtime.collect(runs).sort_by("id")
    return [
        {name: buckets.from_bytes(done[name][row]).to_pandas() for name in _TABLES}
        for row in range(len(done))
    ]


def assemble(settings: Sequence[Setting], records: Sequence[Record]) -> Simulation:
    index = [(*(getattr(each, key) for key in KEYS), each.repeat) for each in settings]

    def stacked(name: str) -> pd.DataFrame:
        parts = [record[name] for record in records]
        table = pd.concat(parts, keys=index, names=[*KEYS, "repeat", "row"])
        return table.reset_index().drop(columns="row")

    def first_repeat(name: str) -> pd.DataFrame:
        return stacked(name).query("repeat == 0").drop(columns="repeat").reset_index(drop=True)

    rounds = stacked("rounds").groupby([*KEYS, "round"], sort=False)[MEASURES].mean()
    summary = _summarize(stacked("users"))
    return Simulation(rounds.reset_index(), summary, *map(first_repeat, ("traces", "descent")))


def _summarize(users: pd.DataFrame) -> pd.DataFrame:
    pairing = ["world", "scenario", "repeat", "user"]
    plain = users.query("strategy == 'none'").set_index(pairing)["ovhr_list"].rename("plain")
    rows = []
    for key, group in users.merge(plain.reset_index(), "left", pairing).groupby(KEYS, sort=False):
        row = dict(zip(KEYS, key, strict=True), rounds=group["rounds"].max(), n_users=len(group))
        for name in MEASURES:
            row |= {name: group[name].mean(), f"{name}_std": group[name].std()}
        tested = group[group["strategy"] != "none"]
        rows.append(row | {"p_value": paired_test(tested["ovhr_list"], tested["plain"]).p_value})
    return pd.DataFrame(rows)
