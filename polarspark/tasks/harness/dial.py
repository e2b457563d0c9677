"""For the jobs that turn the dial: the labels, the other side, and what to say of both."""

from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.divides.labels import Labels, read_labels
from polarspark.divides.other_side import OtherSide, check_outside, find_other_side
from polarspark.io.small_tables import user_text
from polarspark.kernels.divides.outside import Outside
from polarspark.options.divides import LabelFiles
from polarspark.recommend.histories import Histories
from polarspark.report.page import Section
from polarspark.report.tables import Table
from polarspark.strategies.bridge import dial_report
from polarspark.tasks.harness.run import Run

_IDLE_SOFTENING = 0.005  # the mean change of a rating, as a share of the scale
_SHOWN_ITEMS = 500


def check_dial(options: LabelFiles, *, has_genres: bool) -> None:
    """Refuse, before the ratings are read, a definition whose inputs were not given."""
    has_labels = bool(options.user_labels or options.item_labels)
    check_outside(options.outside, has_genres=has_genres, has_labels=has_labels)


def job_labels(run: Run, options: LabelFiles) -> Labels | None:
    files = options.user_labels, options.item_labels
    return read_labels(run.spark, *files, options.sides, run.side_options, run.take)


def obtain_other_side(
    run: Run,
    options: LabelFiles,
    histories: Histories,
    genres: np.ndarray | None,
    stored: Outside | None = None,
) -> OtherSide:
    """`stored` is a saved model's definition. It is kept unless the options ask for another."""
    with run.stage("outside"):
        labels = job_labels(run, options)
        other = find_other_side(histories, options, genres=genres, labels=labels, stored=stored)
    if labels and other.outside.kind != "labels":
        unused = f"The labels are not used, since --outside is {options.outside}."
        other = replace(other, summary=f"{other.summary} {unused}")
    run.facts["outside"] = other.outside.kind
    if other.axis:
        run.facts |= {"stable": other.axis.stable, "camps": other.axis.facts()}
    run.findings.append(other.summary)
    return other


def describe_dial(run: Run, other: OtherSide, lists: DataFrame, k: int) -> None:
    run.facts["bridge"] = dial = dial_report(lists, k) | {"outside": other.outside.kind}
    finding = (
        f"From the other side: {dial['share_asked']:.1%} asked for, "
        f"{dial['share_delivered']:.1%} delivered."
    )
    if dial["users_short"]:
        finding += (
            f" {dial['users_short']:,} of {dial['users']:,} users had too few such items left, "
            "or too few ratings to tell their side."
        )
    run.findings.append(finding)
    opposite = F.count(F.when(F.col("opposite"), 1)).alias("opposite")
    counted = lists.groupBy(user_text("item_id").alias("item")).agg(opposite, F.count("*"))
    commonest = counted.where("opposite > 0").orderBy(F.desc("opposite"), "item")
    rows = [
        {"Item": run.titles.get(item, item), "Listed as outside": outside, "Listed in all": total}
        for item, outside, total in commonest.head(_SHOWN_ITEMS)
    ]
    evidence = f" {other.axis.evidence}." if other.axis else ""
    text = f"{other.summary}{evidence} These are the items that the dial brought in most often."
    run.sections.append(Section("From the other side", text, [Table(rows)] if rows else []))


def note_idle_softening(run: Run, name: str, share_moved: float) -> None:
    """`share_moved` is the mean size of the change over all ratings, as a share of the scale."""
    if share_moved < _IDLE_SOFTENING:
        run.findings.append(
            f"{name} changed next to nothing: it acts on polarized items, and moved the average "
            f"rating by {share_moved:.2%} of the scale. To open the lists, use the dial: "
            "--strategy bridge gives the share --discovery of each list to the other side."
        )
