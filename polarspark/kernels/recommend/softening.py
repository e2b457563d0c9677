"""The PrCP formulas and the PaRIS target (Badami 2017, equations 4.4 and 4.5).

They use only arithmetic, comparisons and the `where` that the caller passes, so the same lines
serve NumPy arrays and Spark columns. The only divisors are Python constants.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Values = Any  # a NumPy array or a Spark column; all but the ratings may also be a plain number
Where = Callable[[Any, Any, Any], Any]

# The published formula is written for ratings of 1 to 10.
PAPER_LOW = 1.0
PAPER_RANGE = 9.0


@dataclass(frozen=True)
class Softener:
    """Moves the ratings of polarized items toward, or past, the line between like and dislike.

    `low`, `high`, `mean` (of all ratings) and `threshold` (the midpoint unless given) are on the
    ratings' own scale. For Spark, pass `where=lambda c, a, b: F.when(c, a).otherwise(b)`.
    """

    low: float
    high: float
    mean: float
    formula: Literal["paper", "shrink"] = "paper"
    threshold: float | None = None
    where: Where = np.where

    def soften(
        self, rating: Values, discovery: Values, polarization: Values, gap: Values
    ) -> Values:
        """Every rating transformed, as if PrCP's probability were 1. The caller makes the draw.

        A rating on the threshold, or with discovery or polarization 0, comes back bit for bit.
        """
        neutral = (self.low + self.high) / 2 if self.threshold is None else self.threshold
        strength = discovery * polarization
        if self.formula == "shrink":
            moved = rating - strength * (rating - neutral)
        else:
            moved = self._paper(rating, discovery, polarization, gap, neutral)
        return self.where((rating != neutral) & (strength > 0), moved, rating)

    def paris_target(
        self, rating: Values, discovery: Values, polarization: Values, gap: Values
    ) -> Values:
        """(1 - λ)r + λr'. Least squares on it has the same gradient as the PaRIS objective."""
        return rating - discovery * (rating - self.soften(rating, discovery, polarization, gap))

    def _paper(
        self, rating: Values, discovery: Values, polarization: Values, gap: Values, neutral: float
    ) -> Values:
        unit = (self.high - self.low) / PAPER_RANGE
        paper_rating = (rating - self.low) / unit + PAPER_LOW
        paper_mean = (self.mean - self.low) / unit + PAPER_LOW
        step = polarization ** (paper_rating + discovery) * discovery * unit
        lowered = rating - step * (gap + paper_mean)
        raised = rating - step * (gap - paper_mean)
        # gap <= 1 <= paper_mean, so each side can overshoot only the far end of the scale.
        return self.where(
            rating > neutral,
            self.where(lowered < self.low, self.low, lowered),
            self.where(raised > self.high, self.high, raised),
        )
