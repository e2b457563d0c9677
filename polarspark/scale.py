"""The rating scale: its ends, its bins, and how it is inferred from ratings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polarspark.errors import InputError

MAX_LEVELS = 1001  # A finer scale is continuous; a table of counts may have no more columns.
MAX_BINS = 11
FINE_BINS = 10

_RARE = 0.01
_MISSING_CODES = (-9999, -999, -99, -9, 98, 99, 998, 999, 9999)
# Smallest first. The second list needs evidence: a hundred ratings that reach both ends.
_COMMON = (
    *((0, 1), (-1, 1), (1, 3), (1, 4), (1, 5), (0.5, 5), (-2, 2), (0, 5), (1, 7), (-3, 3)),
    *((1, 10), (0.5, 10), (0, 10), (-5, 5), (-10, 10), (0, 100), (-100, 100)),
)
_LESS_COMMON = ((1, 2), (0, 2), (0, 3), (0, 4), (0, 6), (1, 6), (1, 9), (0, 20), (1, 20))


@dataclass(frozen=True)
class Scale:
    """Ratings from `low` to `high` in `levels` equal steps, or continuous if that is None."""

    low: float
    high: float
    levels: int | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.span) and self.span > 0):
            raise InputError(f"A scale needs MIN below MAX, not {self.low:g}:{self.high:g}.")
        if self.levels is not None and not 2 <= self.levels <= MAX_LEVELS:
            raise InputError(
                f"A scale has 2 to {MAX_LEVELS:,} levels, not {self.levels:,}. "
                "Merge levels, or give single ratings, which may be continuous."
            )

    def __str__(self) -> str:
        steps = f"{self.levels} levels" if self.levels else "continuous"
        return f"{self.low:g} to {self.high:g}, {steps}"

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def midpoint(self) -> float:
        return (self.low + self.high) / 2

    @property
    def bin_per_level(self) -> bool:
        """Whether each level has its own bin. Finer scales get ten bins of equal width."""
        return self.levels is not None and self.levels <= MAX_BINS

    @property
    def n_bins(self) -> int:
        return self.levels if self.levels and self.bin_per_level else FINE_BINS

    @property
    def centres(self) -> np.ndarray:
        """The rating that each bin stands for."""
        if self.bin_per_level:
            return np.linspace(self.low, self.high, self.n_bins)
        return self.from_unit((np.arange(FINE_BINS) + 0.5) / FINE_BINS)

    def to_unit(self, rating: Any) -> Any:
        """Map a number, an array or a Spark column to 0..1."""
        return (rating - self.low) / self.span

    def from_unit(self, unit: Any) -> Any:
        return unit * self.span + self.low

    @property
    def tolerance(self) -> float:
        """A rating this close to an edge or the midpoint is on it, in any unit and in float32."""
        return self.span * 1e-7

    @property
    def cuts(self) -> list[tuple[float, float]]:
        """Two thresholds for each edge between bins. Each takes half of a rating above it across.

        So a rating on an edge goes to the bin nearer the midpoint, and one on the midpoint counts
        half on each side.
        """
        centres, cuts = self.centres.tolist(), []
        for index in range(1, self.n_bins):
            edge = (centres[index - 1] + centres[index]) / 2
            under, over = edge - self.tolerance, edge + self.tolerance
            left, right = 2 * index < self.n_bins, 2 * index > self.n_bins
            cuts.append((over if right else under, under if left else over))
        return cuts

    def histogram(self, values: ArrayLike) -> np.ndarray:
        """Ratings per bin along the last axis. NaN stands for no rating."""
        ratings = np.asarray(values, dtype=float)
        cuts = np.array([(-np.inf, -np.inf), *self.cuts, (np.inf, np.inf)])
        above = (ratings[..., None, None] > cuts).sum(axis=(-3, -1)) / 2
        return above[..., :-1] - above[..., 1:]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Scale:
        return cls(float(fields["low"]), float(fields["high"]), fields.get("levels"))


AnyScale = Scale | str | tuple[float, float] | None
"""A scale as callers give it: "1:5", (1, 5) or a `Scale`. None means that it is inferred."""


def parse_bounds(text: str) -> tuple[float, float]:
    """Read `MIN:MAX`."""
    try:
        low, high = (float(end) for end in text.split(":"))
    except ValueError:
        raise InputError(f"--scale takes MIN:MAX, such as 1:5 or -10:10, not {text!r}.") from None
    scale = Scale(low, high)
    return scale.low, scale.high


def infer_scale(
    values: ArrayLike, counts: ArrayLike, bounds: tuple[float, float] | None = None
) -> Scale:
    """The smallest common scale that holds `values`, which occur `counts` times.

    With `bounds`, values outside them are ignored and only the levels are inferred.
    """
    seen, times = np.asarray(values, dtype=float), np.asarray(counts, dtype=float)
    usable = np.isfinite(seen) & (times > 0)
    if bounds:
        usable &= (seen >= bounds[0]) & (seen <= bounds[1])
    seen, index = np.unique(seen[usable], return_inverse=True)
    times = np.bincount(index, times[usable])
    if bounds is None:
        if not len(seen):
            raise InputError("There are no ratings to infer a scale from. Check the rating column.")
        bounds = _ends(seen, times)
        _refuse_strays(seen, times)
        if bounds == (0, 10) and times[seen == 0].sum() > times.sum() / 2:
            raise InputError(
                f"{times[0] / times.sum():.0%} of the ratings are 0 on a scale of 0 to 10. If 0 "
                "means 'not rated', pass --missing 0. If it is a rating, pass --scale 0:10."
            )
    low, high = float(bounds[0]), float(bounds[1])
    return Scale(low, high, _levels(seen, times, Scale(low, high)))


def _ends(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    least, most = float(values[0]), float(values[-1])
    if (least, most) in _LESS_COMMON and counts.sum() >= 100:
        return least, most
    half_stars = (values % 0.5 == 0).all() and (values % 1 != 0).any()
    if half_stars and least >= 0.5 and 1 < most <= 5:
        return 0.5, 5
    own = (least, most) if least < most else (min(least, 0), max(most, 0))
    return next(((low, high) for low, high in _COMMON if low <= least and most <= high), own)


def _levels(values: np.ndarray, counts: np.ndarray, ends: Scale) -> int | None:
    def on_grid(levels: int) -> np.ndarray:
        steps = ends.to_unit(values) * (levels - 1)
        return np.abs(steps - np.round(steps)) < 1e-3

    grids = range(2, MAX_LEVELS + 1) if len(values) <= MAX_LEVELS else ()
    coarsest = next((levels for levels in grids if on_grid(levels).all()), None)
    if coarsest == len(values) and 4 <= coarsest <= MAX_BINS:
        return coarsest
    # Whole or half points, though some go unused or a few values fall between them.
    usual = [int(n) + 1 for n in (ends.span, 2 * ends.span) if n % 1 == 0 and n < MAX_BINS]
    exact = [levels for levels in usual if on_grid(levels).all()]
    if exact or (coarsest and coarsest <= MAX_BINS):
        return exact[0] if exact else coarsest
    close = (levels for levels in usual if counts[~on_grid(levels)].sum() < _RARE * counts.sum())
    return next(close, coarsest)


def _refuse_strays(values: np.ndarray, counts: np.ndarray) -> None:
    for stray in (_missing_codes(values), _rare_outliers(values, counts)):
        ends = _ends(values[~stray], counts[~stray])
        if ends != _ends(values, counts):
            named = ", ".join(f"{value:g}" for value in values[stray][:5])
            raise InputError(
                f"{counts[stray].sum():,.0f} of {counts.sum():,.0f} ratings ({named}) lie far "
                f"outside the rest, which fit {ends[0]:g} to {ends[1]:g}. Pass --scale "
                f"{ends[0]:g}:{ends[1]:g} to reject them, --missing {values[stray][0]:g} if that "
                "means 'not rated', or a wider --scale MIN:MAX if they are real."
            )


def _missing_codes(values: np.ndarray) -> np.ndarray:
    """Codes for 'no answer' that cannot be ratings, however often they occur."""
    coded = np.isin(values, (*_MISSING_CODES, -1))
    rest = values[~coded]
    if len(rest) < 3:
        return np.zeros(len(values), dtype=bool)
    beyond = np.maximum(rest[0] - values, values - rest[-1])
    return coded & np.where(values == -1, rest[0] > 0, beyond > 2 * (rest[-1] - rest[0]))


def _rare_outliers(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Values in the outer 1% that are cut off from the rest by more than a step."""
    share = counts / counts.sum()
    core = np.flatnonzero((np.cumsum(share) >= _RARE) & (np.cumsum(share[::-1])[::-1] >= _RARE))
    bulk = values[core]
    step = np.median(np.diff(bulk)) if len(bulk) > 1 else 1.0
    if len(bulk) > MAX_BINS and (bulk % 0.5 != 0).any():
        step = max(step, (bulk[-1] - bulk[0]) / FINE_BINS)
    run = np.concatenate([[0], np.cumsum(np.diff(values) > step * 1.001)])
    return (run < run[core[0]]) | (run > run[core[-1]])
