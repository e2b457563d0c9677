"""The depolarize job: score the items and soften their ratings."""

from typing import Any

from pyspark.sql import DataFrame

from polarspark.io.small_tables import load_discovery, user_text
from polarspark.options.detection import DetectOptions
from polarspark.options.models import SoftenOptions
from polarspark.options.recommending import DepolarizeJob, RecommendJob
from polarspark.polarization.detect import detect_polarization
from polarspark.report.polarization import item_report
from polarspark.report.softening import count_shifts, softening_report
from polarspark.strategies.softening import depolarize
from polarspark.tasks.harness.run import Run


def run(run: Run, options: DepolarizeJob) -> None:
    softening = softening_options(run, options)
    ratings = run.ratings("user_id", "rating")
    note_unused_discovery(run, ratings, softening["discovery_table"])
    items = score_items(run, ratings, options)
    with run.stage("soften"):
        softened = depolarize(ratings, items, **softening)
        run.write("ratings", softened)
    with run.stage("figures"):
        finding, section = softening_report(count_shifts(softened), "PrCP")
    run.findings.insert(0, finding)
    run.sections.insert(0, section)


def softening_options(run: Run, options: DepolarizeJob | RecommendJob) -> dict[str, Any]:
    """The keywords of `depolarize`, with --discovery-table read."""
    table = None
    if path := options.discovery_table:
        table = run.take(load_discovery(run.spark, path, run.side_options), "discovery")
    return options.pick(SoftenOptions) | {"discovery_table": table}


def note_unused_discovery(run: Run, ratings: DataFrame, table: DataFrame | None) -> None:
    """Not an error: a few new users may come with the table that was made for all the others."""
    if table is None:
        return
    users = ratings.select(user_text().alias("user_id"))
    if users.join(table, "user_id", "left_semi").isEmpty():
        run.findings.append(
            "No user of the input is in --discovery-table, so all of them get --discovery. "
            "Check that both have the same ids."
        )


def score_items(run: Run, ratings: DataFrame, options: DetectOptions) -> DataFrame:
    """Write the items table and its part of the report."""
    with run.stage("detect"):
        items = run.write("items", detect_polarization(ratings, **options.pick(DetectOptions)))
        findings, sections = item_report(items, run.titles, options.min_ratings)
    run.findings += findings
    run.sections += sections
    return items
