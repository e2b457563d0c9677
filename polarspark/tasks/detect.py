"""The detect job: score each item and, where ratings have times, follow it over time."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StringType

from polarspark.errors import InputError
from polarspark.io.ratings.binning import bin_ratings
from polarspark.io.ratings.histograms import load_histograms
from polarspark.io.scaled import on_scale, required_scale
from polarspark.io.small_tables import titles_of
from polarspark.options.detection import DetectJob, ScoreOptions, TimelineOptions
from polarspark.options.ratings import RatingsJob, RatingsOptions
from polarspark.polarization.batches import with_kernel_columns
from polarspark.polarization.classifier import load_classifier
from polarspark.polarization.detect import score_histograms
from polarspark.polarization.timeline import polarization_over_time
from polarspark.report.histogram_shapes import gaussian_sections, shape_sections
from polarspark.report.polarization import describe_items, overview_of
from polarspark.report.timeline import timeline_report
from polarspark.tasks.harness.run import Run


def run(run: Run, options: DetectJob) -> None:
    model: dict[str, Any] = {"classifier": load_classifier(options.classifier, run.spark)}
    histograms, ratings = read_input(run, options)
    timed = _ratings_for_timeline(run, options, ratings)
    with run.stage("detect"):
        scored = score_histograms(histograms, **options.pick(ScoreOptions) | model)
        items = run.write("items", _with_wording(run, scored))
    with run.stage("figures"):
        has_own_titles = "title" in histograms.columns and not options.items
        titles = titles_of(histograms) if has_own_titles else run.titles
        overview = overview_of(items, options.min_ratings)
        findings, sections = describe_items(overview, titles)
        details = [*shape_sections(overview, titles), *gaussian_sections(overview, titles)]
    run.facts |= {"n_items": overview.n_items, "n_polarized": overview.n_polarized}
    run.findings += findings
    run.sections += sections
    if timed is not None:
        with run.stage("timeline"):
            timeline = polarization_over_time(timed, **options.pick(TimelineOptions) | model)
            findings, sections = timeline_report(run.write("timeline", timeline), titles)
        run.findings += findings
        run.sections += sections
    run.sections += details


def _with_wording(run: Run, items: DataFrame) -> DataFrame:
    """A survey's questions are in no table that the reader could join, so they go in this one."""
    if not run.row_counts["input"].notes.get("titles"):
        return items
    titles = run.titles

    def look_up(batch: pa.RecordBatch) -> dict[str, np.ndarray]:
        ids = batch["item_id"].to_pylist()
        return {"title": np.array([titles.get(str(each), "") for each in ids], dtype=object)}

    titled = with_kernel_columns(items, look_up, {"title": StringType()})
    return on_scale(titled, required_scale(items))


def read_input(run: Run, options: RatingsJob) -> tuple[DataFrame, DataFrame | None]:
    """The histograms of --input, and its ratings unless it holds only counts."""
    if options.format != "histograms":
        ratings = run.ratings("rating")
        return bin_ratings(ratings), ratings
    with run.stage("read"):
        how = RatingsOptions(**options.pick(RatingsOptions))
        histograms = run.take(load_histograms(run.spark, options.input, how))
    run.note(f"Scale: {required_scale(histograms)}.")
    if unused := run.row_counts["input"].notes["unused_columns"]:
        run.note(f"Columns not taken for counts: {', '.join(unused)}.")
    return histograms, None


def _ratings_for_timeline(
    run: Run, options: DetectJob, ratings: DataFrame | None
) -> DataFrame | None:
    if options.timeline is False:
        return None
    is_asked_for = options.timeline or options.period != "auto"
    if ratings is None or "timestamp" not in ratings.columns:
        if is_asked_for:
            raise InputError(
                f"A timeline needs ratings with times, and {options.input} has none. Say which "
                "column holds them with --columns time=NAME, or drop --timeline and --period."
            )
        return None
    return ratings
