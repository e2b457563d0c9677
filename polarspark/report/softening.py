"""Ratings before and after softening."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polarspark.engine import runtime
from polarspark.io.ratings.packed import Ratings, Tables
from polarspark.io.scaled import required_scale
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Section
from polarspark.report.polarization import rating_axis
from polarspark.report.style import GREY, INK
from polarspark.scale import MAX_BINS, Scale

_STEPS = 180  # every level of the usual scales falls on one
_SAMPLED_RATINGS = 500_000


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


def sampled_softening_report(softened: Ratings, name: str) -> tuple[str, Section]:
    """`softening_report` of a sample, so that a figure never costs a pass over many ratings."""
    sample = softened.packed.sample(_SAMPLED_RATINGS)
    is_whole = sample.n_ratings == softened.packed.n_ratings
    counted = "the ratings" if is_whole else "a sample of the ratings"
    return softening_report(count_shifts(sample.rows()), name, counted)


def softening_report(shifts: Shifts, name: str, of: str) -> tuple[str, Section]:
    """A finding and a section. `name` is the method's, and `of` says which ratings were counted."""
    scale, steps = shifts.scale, np.arange(_STEPS + 1)
    if shifts.moved:
        distance = (shifts.counts * np.abs(steps[:, None] - steps)).sum() / shifts.moved
        finding = (
            f"Softening ({name}) moved {shifts.moved / shifts.counts.sum():.1%} of {of}. On "
            f"average they moved by {distance / _STEPS * scale.span:.2g}, on a scale from "
            f"{scale.low:g} to {scale.high:g}."
        )
    else:
        finding = f"Softening ({name}) moved none of {of} noticeably."
    text = (
        "Softening moves ratings away from the ends of the scale, the more so the more polarized "
        f"the item is, so that a recommender learns less of the divide. The chart is of {of}."
    )
    return finding, Section("Ratings before and after softening", text, [_shifts_chart(shifts)])


def _shifts_chart(shifts: Shifts) -> Chart:
    """The share of ratings in each bin, before and after."""
    scale = shifts.scale
    if scale.bin_per_level:  # on a coarse scale, a softened rating would stay in its own bin
        gaps = scale.n_bins - 1
        scale = Scale(scale.low, scale.high, gaps * ((MAX_BINS - 1) // gaps) + 1)
    bins_of_step = scale.histogram(scale.from_unit(np.linspace(0, 1, _STEPS + 1))[:, None])
    shares = shifts.counts / max(shifts.counts.sum(), 1)
    series = [
        Series("bars", scale.centres, shares.sum(axis=1) @ bins_of_step, "Before", GREY),
        Series("bars", scale.centres, shares.sum(axis=0) @ bins_of_step, "After", INK),
    ]
    share = Axis("Share of the ratings", is_percent=True)
    return Chart(series, rating_axis(shifts.scale), share, height=300)
