"""The PrCP formulas and the PaRIS target (Badami 2017, equations 4.4 and 4.5)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Values = Any  # an array; all but the ratings may also be a plain number

# The published formula is written for ratings of 1 to 10.
PAPER_LOW = 1.0
PAPER_RANGE = 9.0


@dataclass(frozen=True)
class Softener:
    """Moves the ratings of polarized items toward, or past, the line between like and dislike.

    `low`, `high`, `mean` (of all ratings) and `threshold` (the midpoint unless given) are on the
    ratings' own scale.
    """

    low: float
    high: float
    mean: float
    formula: Literal["paper", "shrink"] = "paper"
    threshold: float | None = None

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
        return np.where((rating != neutral) & (strength > 0), moved, rating)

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
        return np.where(
            rating > neutral,
            np.maximum(lowered, self.low),
            np.minimum(raised, self.high),
        )
