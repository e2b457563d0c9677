"""The rating scale: its ends and its bins."""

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
