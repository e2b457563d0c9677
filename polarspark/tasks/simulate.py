"""The simulate job: users and a recommender in a feedback loop, under each strategy."""

from polarspark.io.ratings.reader import load_ratings
from polarspark.options.ratings import RatingsOptions
from polarspark.options.simulation import SimulateJob, SimulationOptions
from polarspark.report import simulation_sections as report
from polarspark.report.page import Section
from polarspark.report.simulation import world_cards
from polarspark.simulate.companions import companion_settings, sweep_settings
from polarspark.simulate.grid import assemble, grid_settings, play_all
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
        run.findings[:0], run.sections = report.describe(result)
        if (played := result.rounds["round"].max()) < options.rounds:
            run.note(f"Every item was rated after {played} rounds, so the runs end there.")
        if world:
            run.sections.append(Section("The replayed ratings", figures=[world_cards(world)]))
        else:
            by_share = {share: records[setting] for share, setting in sweep.items()}
            run.sections += report.companion_sections(companions, records)
            run.sections.append(report.descent_section(records[companions["G"]], by_share))
        run.sections.append(report.softening_section(options.formula))
