"""The camps job: users' positions, camps and blocs, and how each group rates each item."""

from polarspark.divides.camps import camps_of, wordings_of
from polarspark.divides.labels import read_labels
from polarspark.options.divides import CampsJob
from polarspark.recommend.histories import pack
from polarspark.report.camps import describe
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_arrow


def run(run: Run, options: CampsJob) -> None:
    ratings = run.ratings("user_id")
    with run.stage("camps"):
        files = options.user_labels, None
        labels = read_labels(run.spark, *files, options.sides, run.side_options, run.take)
        titles = wordings_of(run.item_details) | run.titles
        camps = camps_of(pack(ratings), options, titles, labels)
    with run.stage("blocs"):
        run.facts |= camps.facts()
    with run.stage("write"):
        run.write("users", camps.users)
        write_arrow(run, "items", camps.item_table)
        write_arrow(run, "blocs", camps.bloc_table)
        write_arrow(run, "bloc_items", camps.bloc_item_table)
        if labels:
            write_arrow(run, "label_items", camps.label_item_table)
    with run.stage("figures"):
        findings, sections = describe(camps)
    run.findings += findings
    run.sections += sections
