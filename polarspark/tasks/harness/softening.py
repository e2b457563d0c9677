"""What the recommend job says of softening."""

import numpy as np

from polarspark.io.ratings.packed import Ratings
from polarspark.report.softening import count_shifts, softening_report
from polarspark.tasks.harness.dial import note_idle_softening
from polarspark.tasks.harness.run import Run

_SAMPLED_RATINGS = 500_000


def describe_softening(run: Run, softened: Ratings, title: str) -> None:
    sample = softened.packed.sample(_SAMPLED_RATINGS)
    is_whole = sample.n_ratings == softened.packed.n_ratings
    shifts = count_shifts(sample.rows())
    counted = "the input's ratings" if is_whole else "a sample of the input's ratings"
    finding, section = softening_report(shifts, title, counted)
    run.findings.append(finding)
    run.sections.append(section)
    steps = np.linspace(0, 1, len(shifts.counts))
    note_idle_softening(run, title, np.average(abs(steps[:, None] - steps), weights=shifts.counts))
