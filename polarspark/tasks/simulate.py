"""The simulate job. Figure and table numbers in the report are those of Badami 2017."""

from collections.abc import Mapping

import pandas as pd

from polarspark.io.ratings.reader import load_ratings
from polarspark.options.ratings import RatingsOptions
from polarspark.options.simulation import SimulateJob, SimulationOptions
from polarspark.report import simulation as figures
from polarspark.report.page import Section
from polarspark.simulate.companions import companion_settings, sweep_settings
from polarspark.simulate.grid import KEYS, Record, Simulation, assemble, grid_settings, play_all
from polarspark.simulate.records import MEASURES, Setting
from polarspark.simulate.replay import replayed_world
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_pandas


def run(run: Run, job: SimulateJob) -> None:
    options, world = SimulationOptions(**job.pick(SimulationOptions)), None
    if job.replay:
        with run.stage("read"):
            how = RatingsOptions(**job.pick(RatingsOptions))
            world = replayed_world(run.take(load_ratings(run.spark, job.replay, how)), options)
    grid = grid_settings(options, replayed=world is not None)
    companions, sweep = (
        ({}, {}) if world else (companion_settings(options), sweep_settings(options))
    )
    with run.stage("simulate"):
        settings = list(dict.fromkeys([*grid, *companions.values(), *sweep.values()]))
        records = dict(zip(settings, play_all(run.spark, settings, world), strict=True))
        result = assemble(grid, [records[setting] for setting in grid])
    with run.stage("write"):
        for name, table in vars(result).items():
            write_pandas(run, name, table)
    with run.stage("figures"):
        run.facts["runs"] = len(grid)
        if (played := result.rounds["round"].max()) < options.rounds:
            run.findings.append(
                f"Every item was rated after {played} rounds, so the runs end there."
            )
        _describe_grid(run, result)
        if world:
            run.sections.append(Section("The world", figures=[figures.world_histograms(world)]))
        else:
            _describe_companions(run, companions, records)
            _describe_descent(run, records[companions["G"]], {s: records[sweep[s]] for s in sweep})
        text = (
            "Figure 5.8. Unless varied: gap 0.67, polarization 0.9, discovery 1, mean rating 5.5."
        )
        curves = figures.softening_curves(options.formula)
        run.sections.append(Section("What PrCP does to a rating", text, [curves]))


def _describe_grid(run: Run, result: Simulation) -> None:
    for (world, scenario), summary in result.summary.groupby(KEYS[:2], sort=False):
        where, n_first = f"World {world}, scenario {scenario}", summary["rounds"].max()
        for strategy, rows in summary.groupby("strategy", sort=False):
            shares = ", ".join(f"{share:.0%}" for share in rows["ovhr_list"])
            dials = ", ".join(f"{dial:g}" for dial in rows["discovery"])
            run.findings.append(
                f"{where}, {strategy}: {shares} opposite items in the first {n_first} rounds, "
                f"at discovery {dials}."
            )
        rounds = result.rounds.merge(summary[KEYS])
        text = (
            f"Table 5.3: mean ± standard deviation across users, over the first {n_first} rounds; "
            "later, users run out of their own colour. OVHR is the share of opposite items, in the "
            "list or among those picked. The p-value compares the list's with plain NMF's."
        )
        drawn = [figures.dial_response(summary), figures.share_by_round(rounds)]
        run.sections.append(Section(where, text, drawn, _table(summary)))

    first = result.summary.merge(result.summary[KEYS[:2]].head(1))
    highest = first.loc[first.groupby("strategy", sort=False)["discovery"].idxmax(), KEYS]
    traces = [
        figures.user_trace(traces, f"{strategy} at {discovery:g}")
        for (*_, strategy, discovery), traces in highest.merge(result.traces).groupby(
            KEYS, sort=False
        )
    ]
    text = "Figures 5.16 to 5.18. A column is one round's list, and the dot is the item picked."
    run.sections.append(Section("One user under each strategy", text, traces))


def _table(summary: pd.DataFrame) -> list[dict[str, object]]:
    def cell(row: pd.Series, name: str) -> str:
        mean, spread = row[name], row[f"{name}_std"]
        return f"{mean:.2f}" + ("" if pd.isna(spread) else f"\u00a0±\u00a0{spread:.2f}")

    return [
        {"strategy": row["strategy"], "discovery": row["discovery"]}
        | {name: cell(row, name) for name in MEASURES}
        | {"p": "<0.001" if row["p_value"] < 0.001 else row["p_value"]}
        for _, row in summary.iterrows()
    ]


def _describe_companions(
    run: Run, settings: Mapping[str, Setting], records: Mapping[Setting, Record]
) -> None:
    traces = {name: records[setting]["traces"] for name, setting in settings.items()}
    mostly = [
        figures.user_trace(traces["mostly polarized"], "80% of items polarized", likes)
        for likes in ("blue", "red")
    ]
    run.sections += [
        Section(
            "Plain NMF in a polarized world",
            "Figures 5.9 to 5.11, 5.14 and 5.15: the ratings of G, and plain NMF's lists.",
            [
                figures.world_histograms(settings["G"].make_world()),
                figures.user_trace(traces["G"], "G"),
                *mostly,
            ],
        ),
        Section(
            "Plain NMF with neutral items",
            "Figures 5.20 and 5.21: in G-prime, everyone rates the green items at random.",
            [
                figures.world_histograms(settings["G-prime"].make_world()),
                figures.user_trace(traces["G-prime"], "G-prime"),
            ],
        ),
        Section(
            "PrCP without a limit on its chance",
            "Figure 5.19: the chance of changing a rating starts at 1 and decays.",
            [
                figures.user_trace(
                    traces["unlimited"], f"prcp at {settings['unlimited'].discovery:g}"
                )
            ],
        ),
    ]


def _describe_descent(run: Run, plain: Record, sweep: Mapping[float, Record]) -> None:
    by_round = dict(iter(plain["descent"].groupby("round")))
    by_share = {share: record["descent"] for share, record in sweep.items()}
    text = "Figures 5.12 and 5.13: plain NMF's fits in G, and first fits as polarization grows."
    drawn = [
        figures.descent_curves(by_round, "round"),
        figures.descent_curves(by_share, "polarized share"),
    ]
    run.sections.append(Section("Gradient descent", text, drawn))
