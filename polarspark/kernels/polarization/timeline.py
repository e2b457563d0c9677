"""Each item's ratings by period, and running measures over all of them up to a period's end."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from polarspark.scale import Scale

MICROS_A_DAY = 86_400_000_000
MEASURES = ("mean", "variance", "deviation", "kurtosis")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_TICKS = 2**32  # ratings are summed as whole ticks, so that no sum depends on the rows' order


@dataclass(frozen=True)
class Periods:
    """A row for each item and period in which it was rated, in order of both."""

    items: np.ndarray
    first_days: np.ndarray
    histograms: np.ndarray
    running_histograms: np.ndarray
    running_measures: dict[str, np.ndarray]


def by_period(
    items: np.ndarray, ratings: np.ndarray, micros: np.ndarray, period: str, scale: Scale
) -> Periods:
    """From all the ratings of some items: item numbers, values, and microseconds since 1970."""
    by_time = np.argsort(micros)
    narrow = items.astype(np.min_scalar_type(items.max()))  # up to 16 bits get a radix sort
    order = by_time[np.argsort(narrow[by_time], kind="stable")]
    items, micros = items[order], micros[order]
    levels, values = pd.factorize(ratings[order], sort=True)
    centred = scale.to_unit(values) - 0.5
    days = micros // MICROS_A_DAY
    days = first_days(np.arange(days.min(), days.max() + 1), period)[days - days.min()]
    starts = np.flatnonzero(_changes(items) | _changes(days))

    cells = np.ones(len(items)), levels, np.r_[starts, len(items)]
    counts = sparse.csr_matrix(cells, (len(starts), len(values)))
    counts.sum_duplicates()
    histograms = counts @ scale.histogram(values[:, None])
    powers = counts @ np.vander(centred, 5, increasing=True)
    surprises = _surprises(items, micros, np.rint(centred * _TICKS).astype(np.int64)[levels])
    sums = np.column_stack([powers, np.add.reduceat(surprises, starts) / _TICKS, histograms])
    so_far = pd.DataFrame(sums).groupby(items[starts]).cumsum().to_numpy()
    measures = _measures(so_far[:, 1:6] / so_far[:, :1], scale)
    return Periods(items[starts], days[starts], histograms, so_far[:, 6:], measures)


def distinct_rows(histograms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct histograms, and which of them each one is. Small ones repeat all the time."""
    which, hashes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(histograms), index=False))
    example = np.empty(len(hashes), int)
    example[which] = np.arange(len(which))
    return histograms[example], which


def first_days(days: np.ndarray, period: str) -> np.ndarray:
    """The day on which each day's period begins, both counted from 1970. Weeks begin on Monday."""
    if period not in _MONTHS:
        return days if period == "day" else days - (days + 3) % 7
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    first = months - months.astype(np.int64) % _MONTHS[period]
    return first.astype("datetime64[D]").astype(np.int64)


def _changes(column: np.ndarray) -> np.ndarray:
    return np.r_[True, column[1:] != column[:-1]]


def _surprises(items: np.ndarray, micros: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """How far each rating lies from the mean of its item's earlier ones; 0 if there are none.

    Ratings of the same instant do not see each other, so no order among them is needed.
    """
    is_new_item = _changes(items)
    item_start, instant_start = (
        np.maximum.accumulate(np.where(is_new, np.arange(len(items)), 0))
        for is_new in (is_new_item, is_new_item | _changes(micros))
    )
    before, n_earlier = np.cumsum(ticks) - ticks, instant_start - item_start
    means = (before[instant_start] - before[item_start]) // np.maximum(n_earlier, 1)
    return np.where(n_earlier > 0, np.abs(ticks - means), 0)


def _measures(means: np.ndarray, scale: Scale) -> dict[str, np.ndarray]:
    """Matakos and Tsaparas' mean, variance, mean deviation and excess kurtosis."""
    mean, square, cube, fourth, surprise = means.T
    variance = np.maximum(square - mean**2, 0)
    moment = fourth - mean * (4 * cube - mean * (6 * square - 3 * mean**2))
    kurtosis = moment / np.where(variance > 1e-7, variance, np.nan) ** 2 - 3
    on_scale = scale.from_unit(mean + 0.5), variance * scale.span**2, surprise * scale.span
    return dict(zip(MEASURES, np.round([*on_scale, kurtosis], 6), strict=True))
