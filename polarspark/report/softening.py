"""Ratings before and after softening."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from polarspark.engine import runtime
from polarspark.io.ratings.packed import Ratings, Tables
from polarspark.io.scaled import required_scale
from polarspark.report.page import Section
from polarspark.report.style import BLUE, GREY, new_figure
from polarspark.scale import MAX_BINS, Scale

_STEPS = 180  # every level of the usual scales falls on one


@dataclass(frozen=True)
class Shifts:
    """How many ratings went from each step of the scale to each other."""

    counts: np.ndarray
    scale: Scale

    @property
    def moved(self) -> int:
        return int(self.counts.sum() - np.trace(self.counts))


def count_shifts(softened: Ratings) -> Shifts:
    """From the result of `depolarize`."""
    scale, width = required_scale(softened), _STEPS + 1

    def count(tables: Tables) -> Iterator[pa.RecordBatch]:
        for _, table in tables:
            before, after = (
                np.rint(scale.to_unit(table[name].to_numpy()) * _STEPS).astype(np.int64)
                for name in ("original_rating", "rating")
            )
            cells, counts = np.unique(before * width + after, return_counts=True)
            yield pa.record_batch([cells, counts], ["cell", "n"])

    found = runtime.collect(
        softened.packed.map(count, "cell long, n long").groupBy("cell").sum("n")
    )
    counts = np.zeros(width**2, np.int64)
    counts[found.column(0).to_numpy()] = found.column(1).to_numpy()
    return Shifts(counts.reshape(width, width), scale)


def shifts_figure(shifts: Shifts) -> Figure:
    """The share of ratings in each bin, before and after."""
    scale, (figure, axes) = shifts.scale, new_figure(height=2.8)
    if scale.bin_per_level:  # on a coarse scale, a softened rating would stay in its own bin
        gaps = scale.n_bins - 1
        scale = Scale(scale.low, scale.high, gaps * ((MAX_BINS - 1) // gaps) + 1)
    bins_of_step = scale.histogram(scale.from_unit(np.linspace(0, 1, _STEPS + 1))[:, None])
    width = 0.4 * (scale.centres[1] - scale.centres[0])
    for axis, offset, colour, name in (
        (1, -width / 2, GREY, "before"),
        (0, width / 2, BLUE, "after"),
    ):
        shares = shifts.counts.sum(axis) @ bins_of_step / max(shifts.counts.sum(), 1)
        axes.bar(scale.centres + offset, shares, width, color=colour, label=name)
    axes.set(xlabel="rating", ylabel="share of ratings", xticks=scale.centres)
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def softening_report(shifts: Shifts, name: str, of: str) -> tuple[str, Section]:
    """A finding and a section; `of` says which ratings were counted."""
    steps = np.arange(_STEPS + 1)
    distance = (shifts.counts * np.abs(steps[:, None] - steps)).sum() / max(shifts.moved, 1)
    finding = (
        f"{name} moved {shifts.moved / max(shifts.counts.sum(), 1):.1%} of {of}, "
        f"by {distance / _STEPS * shifts.scale.span:.2g} on average."
    )
    return finding, Section(f"Ratings before and after {name}", finding, [shifts_figure(shifts)])
