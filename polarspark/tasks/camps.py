"""The camps job: users' positions and camps, items' lean and consensus."""

from polarspark.divides.camps import find_camps
from polarspark.options.divides import CampsJob, CampsOptions
from polarspark.report.camps import camp_sections
from polarspark.tasks.harness.run import Run


def run(run: Run, options: CampsJob) -> None:
    ratings = run.ratings("user_id", "rating")
    with run.stage("camps"):
        camps = find_camps(ratings, **options.pick(CampsOptions))
    with run.stage("write"):
        users = run.write("users", camps.users)
        run.write("items", camps.items)
    with run.stage("figures"):
        run.sections += camp_sections(camps, users, run.titles)
    run.facts |= camps.facts()
    run.findings.append(repr(camps))
