"""When the ratings were made, leaving aside the few whose time is plainly wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.ratings.common_scales import RARE
from polarspark.io.ratings.packed import PackedRatings, Tables
from polarspark.kernels.polarization.timeline import MICROS_A_DAY

NO_TIME = -(2**63)

_STRAY_GAP = 366 * MICROS_A_DAY
_SLOT_BITS = 42  # microseconds are counted in slots of about seven weeks


class UsualTimes(NamedTuple):
    """How many ratings have a time; and the first and last that is no stray, in microseconds."""

    n_timed: int
    first: int
    last: int


def micros_of(table: pa.Table) -> np.ndarray:
    """The times of a packed table in microseconds since 1970, or NO_TIME."""
    return table["timestamp"].cast(pa.int64()).fill_null(NO_TIME).to_numpy()


def usual_times(ratings: PackedRatings) -> UsualTimes:
    """A time is a stray if it is in the outer 1%, and over a year lies between it and the rest.

    A time of 0 is what programs write for none, so that is a stray however often it occurs.
    """

    def by_slot(tables: Tables) -> Iterator[pa.RecordBatch]:
        for _, table in tables:
            micros = micros_of(table)
            micros = micros[micros != NO_TIME]
            slots = pa.table({"slot": micros >> _SLOT_BITS, "time": micros})
            found = slots.group_by("slot", use_threads=False).aggregate(
                [("time", "count"), ("time", "min"), ("time", "max")]
            )
            yield from found.select(["slot", "time_count", "time_min", "time_max"]).to_batches()

    columns = "slot long, time_count long, time_min long, time_max long"
    slots = ratings.map(by_slot, columns, with_times=True).groupBy("slot")
    found = runtime.collect(slots.agg(F.sum("time_count"), F.min("time_min"), F.max("time_max")))
    counts, firsts, lasts = (column.to_numpy() for column in found.sort_by("slot").columns[1:])
    return without_strays(counts, firsts, lasts)


def without_strays(counts: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> UsualTimes:
    """From stretches of time in order: the ratings in each, and its first and last time."""
    if not len(counts):
        return UsualTimes(0, 0, 0)
    eras = np.r_[0, np.cumsum(firsts[1:] - lasts[:-1] > _STRAY_GAP)]
    sizes = np.bincount(eras, np.where((firsts == 0) & (lasts == 0), 0, counts))
    least = RARE * sizes.sum()
    is_usual = (np.cumsum(sizes) > least) & (np.cumsum(sizes[::-1])[::-1] > least)
    usual = is_usual[eras] if is_usual.any() else np.ones(len(eras), bool)
    return UsualTimes(int(counts.sum()), int(firsts[usual][0]), int(lasts[usual][-1]))
