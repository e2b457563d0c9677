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
    is_sample: bool

    @property
    def mean_change(self) -> float:
        """Over all the ratings, moved or not, as a share of the scale."""
        steps = np.linspace(0, 1, _STEPS + 1)
        return float(np.average(np.abs(steps[:, None] - steps), weights=self.counts))

    @property
    def moved(self) -> int:
        return int(self.counts.sum() - np.trace(self.counts))


def count_shifts(softened: Ratings) -> Shifts:
    """From the result of `depolarize`. Many ratings are sampled, to save a pass over them."""
    sample = softened.packed.sample(_SAMPLED_RATINGS)
    scale, width = required_scale(softened), _STEPS + 1

    def count(tables: Tables) -> Iterator[pa.RecordBatch]:
        for _, table in tables:
            before, after = (
                np.rint(scale.to_unit(table[name].to_numpy()) * _STEPS).astype(np.int64)
                for name in ("original_rating", "rating")
            )
            cells, counts = np.unique(before * width + after, return_counts=True)
            yield pa.record_batch([cells, counts], ["cell", "n"])

    found = runtime.collect(sample.map(count, "cell long, n long").groupBy("cell").sum("n"))
    counts = np.zeros(width**2, np.int64)
    counts[found.column(0).to_numpy()] = found.column(1).to_numpy()
    return Shifts(counts.reshape(width, width), scale, sample.n_ratings < softened.packed.n_ratings)


def softening_report(shifts: Shifts, name: str) -> tuple[str, Section]:
    """A finding and a section. `name` is the method's."""
    scale = shifts.scale
    of = "a sample of the input's ratings" if shifts.is_sample else "the input's ratings"
    if shifts.moved:
        share = shifts.moved / shifts.counts.sum()
        finding = (
            f"Softening ({name}) moved {share:.1%} of {of}. On "
            f"average they moved by {shifts.mean_change / share * scale.span:.2g}, on a scale from "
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
