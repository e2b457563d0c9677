"""The grid of simulations: one Spark task for each run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from threadpoolctl import threadpool_limits

from polarspark.engine import buckets, runtime
from polarspark.io.ratings.reader import as_ratings
from polarspark.kernels.statistics import paired_test
from polarspark.notebook import shown
from polarspark.options.models import Formula
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import load_classifier
from polarspark.scale import AnyScale
from polarspark.simulate.records import MEASURES, Setting, record_run
from polarspark.simulate.replay import replayed_world
from polarspark.simulate.worlds import World

_DEFAULT = SimulationOptions.defaults()
KEYS = ["world", "scenario", "strategy", "discovery"]
_TABLES = ("rounds", "users", "traces", "descent")

Record = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Simulation:
    """Small pandas tables, each starting with world, scenario, strategy and discovery.

    Attributes:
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

    def _repr_html_(self) -> str:
        return shown(self, "simulation_sections:describe")


def run_simulation(
    spark: SparkSession,
    replay: DataFrame | None = None,
    *,
    scale: AnyScale = None,
    seed: int = _DEFAULT.seed,
    strategy: str | Sequence[str] = _DEFAULT.strategy,
    discovery: float | Sequence[float] = _DEFAULT.discovery,
    world: str | Sequence[str] | None = None,
    scenario: str | Sequence[str] = _DEFAULT.scenario,
    rounds: int = _DEFAULT.rounds,
    repeats: int = _DEFAULT.repeats,
    summary_rounds: int | None = _DEFAULT.summary_rounds,
    gap: int = _DEFAULT.gap,
    polarized_share: float = _DEFAULT.polarized_share,
    n_users: int = _DEFAULT.n_users,
    n_items: int = _DEFAULT.n_items,
    rated_share: float = _DEFAULT.rated_share,
    probability: float = _DEFAULT.probability,
    schedule: str = _DEFAULT.schedule,
    formula: Formula = _DEFAULT.formula,
    top_k: int = _DEFAULT.top_k,
    rank: int = _DEFAULT.rank,
    steps: int = _DEFAULT.steps,
    learning_rate: float = _DEFAULT.learning_rate,
) -> Simulation:
    """Simulate users and a recommender in a feedback loop, for every combination of options.

    Args:
        spark: the session.
        replay: dense ratings to use as the world. Their camps are the two sides.
        scale: the rating scale of `replay`. It is inferred when absent.
        seed: the same seed gives the same result.
        strategy: strategies to run. none is plain NMF, and runs once, at discovery 0.
        discovery: discovery factors to run each strategy at.
        world: in G every item is red or blue. G-prime also has green items, which divide nobody.
            Default: G.
        scenario: (a) everyone has the discovery factor. b: one user has it, and only that user is
            measured.
        rounds: each round, every user rates one recommended item. A run ends early when none is
            left.
        repeats: runs to average over, each in a world drawn anew. Scenario b needs several.
        summary_rounds: the summary covers this many first rounds. Default: 30 in G, 15 in G-prime,
            as sized.
        gap: unused levels between dislikes and likes: 2 means ratings of 1-4 and 7-10.
        polarized_share: the share of red and blue items in G-prime. Given without `world`, it
            selects G-prime.
        n_users: users, in two equal groups.
        n_items: items.
        rated_share: the share of each user's ratings that is known at the start.
        probability: prCP's chance of changing a rating.
        schedule: (decaying) that chance falls to 0 in step with the user's unrated items.
        formula: how PrCP and PaRIS change a rating.
        top_k: items in each list.
        rank: factors of the NMF.
        steps: gradient steps in each round's fit.
        learning_rate: size of a gradient step. Larger ones than allowed diverge on ratings of 1-10.

    Returns:
        The pandas tables rounds, summary, traces and descent.

    Example:
        polarspark.run_simulation(spark, strategy="bridge", discovery=0.3, rounds=10).summary
    """
    # Left out, the world may follow from polarized_share.
    checked = SimulationOptions.among({k: v for k, v in locals().items() if v is not None})
    with runtime.workspace():
        replayed = None if replay is None else replayed_world(as_ratings(replay, scale), checked)
        settings = grid_settings(checked, replayed=replayed is not None)
        return assemble(settings, play_all(spark, settings, replayed))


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
        numbers = [number for batch in batches for number in batch["id"].to_pylist()]
        with threadpool_limits(1):
            records = [record_run(todo[number], classifier, replayed) for number in numbers]
        for number, record in zip(numbers, records, strict=True):
            packed = {n: [buckets.to_bytes(pa.Table.from_pandas(record[n]))] for n in _TABLES}
            yield pa.RecordBatch.from_pydict({"id": [number], **packed})

    schema = "id long, " + ", ".join(f"{name} binary" for name in _TABLES)
    numbers = spark.range(0, len(settings), 1, runtime.python_tasks(len(settings)))
    done = runtime.collect(numbers.mapInArrow(play_some, schema)).sort_by("id")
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
