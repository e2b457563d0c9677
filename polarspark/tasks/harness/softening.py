"""What the recommend job says of softening."""

from polarspark.io.ratings.packed import Ratings
from polarspark.report.softening import count_shifts, softening_report
from polarspark.tasks.harness.dial import note_idle_softening
from polarspark.tasks.harness.run import Run


def describe_softening(run: Run, softened: Ratings, title: str) -> None:
    shifts = count_shifts(softened)
    finding, section = softening_report(shifts, title)
    run.findings.append(finding)
    run.sections.append(section)
    note_idle_softening(run, title, shifts.mean_change)
