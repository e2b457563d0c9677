"""An axis cut into two camps, with the evidence for it: what ratings and clicks have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np

from polarspark.kernels.divides.leans import MARGIN, GroupTotals, group_sums, item_sides
from polarspark.kernels.users import Users

Summand = Callable[[Users], np.ndarray]
SumOverUsers = Callable[[Summand], np.ndarray]

_EDGES = np.linspace(-8, 8, 4097)
_MIN_BEYOND_CHANCE = 0.1


class Placing(Protocol):
    """Places any block of users on an axis, from their ratings or clicks alone."""

    def positions(self, users: Users) -> np.ndarray:
        """0 divides the camps. Positions lie about 1 from their mean."""

    def sides(self, users: Users) -> np.ndarray:
        """-1 for camp 0 and 1 for camp 1; 0 for a user who gives too little to go by."""

    def refitted(self, sample: Users, everyone: SumOverUsers) -> "Placing":
        """After a fit to `sample`: one pass over everyone places the items that it lacked."""

    def mirrored(self) -> "Placing":
        """With the camps swapped."""


@dataclass(frozen=True)
class Divide:
    """Two camps, of which camp 0 is the larger, and how sure we can be of them."""

    axis: Placing
    totals: GroupTotals
    agreement: float  # between the axes that two halves of the users give
    explained: float  # the axis's share of the variance
    beyond_chance: float  # what is left of that after chance has had its part
    # The part of each item's lean that is circular: its ratings helped to put users in their camps.
    inflation: np.ndarray | float = field(default=0.0, kw_only=True)

    @property
    def lean(self) -> np.ndarray:
        return self.totals.lean()[0]

    @property
    def error(self) -> np.ndarray:
        """The standard error of `lean`."""
        return self.totals.lean()[1]

    @property
    def counts(self) -> np.ndarray:
        """Camps by items."""
        return self.totals.counts

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.totals.sizes[0]), int(self.totals.sizes[1])

    def item_sides(self, margin: float = MARGIN) -> np.ndarray:
        """The camp that clearly prefers each item, as -1 or 1; or 0."""
        return item_sides(self.lean, self.error + self.inflation, margin)

    def is_stable(self, min_agreement: float = 0.8, min_explained: float = 0.2) -> bool:
        return not self.doubt(min_agreement, min_explained)

    def doubt(self, min_agreement: float, min_explained: float) -> str:
        """Why there are no camps, as a clause; empty if there are."""
        if self.agreement < min_agreement:
            return "the leading axis does not repeat"
        if self.explained < min_explained:
            return "the axis is too weak"
        if self.beyond_chance < min(_MIN_BEYOND_CHANCE, min_explained / 2):
            return "chance explains as much"
        return "" if min(self.sizes) else "everyone is on one side"

    def evidence(self, min_agreement: float, min_explained: float) -> str:
        """What was measured, as a sentence without its stop."""
        return (
            f"Two halves of the users agree on the axis at r = {self.agreement:.2f} "
            f"({min_agreement:g} is needed), and it explains {self.explained:.0%} of the "
            f"variance ({min_explained:.0%} is needed)"
        )


def over_blocks(blocks: Iterable[Users]) -> SumOverUsers:
    """Passes over blocks that are in memory."""
    held = list(blocks)
    return lambda summand: np.sum([summand(block) for block in held], axis=0)


def in_first_half(users: Users, seed: int) -> np.ndarray:
    return users.draw(seed + 2**32) < 0.5


def position_histogram(positions: np.ndarray) -> np.ndarray:
    return np.histogram(positions.clip(_EDGES[0], _EDGES[-1]), _EDGES)[0]


def two_means(histogram: np.ndarray) -> tuple[float, tuple[int, int], float]:
    """The best cut of a `position_histogram`, the users below and above it, and the variance
    between those two parts.
    """
    moments = np.cumsum(histogram * (_EDGES[:-1] + _EDGES[1:]) / 2)
    below = np.cumsum(histogram, dtype=np.float64)
    above = below[-1] - below
    low, high = moments / np.maximum(below, 1), (moments[-1] - moments) / np.maximum(above, 1)
    between = below * above * (high - low) ** 2 / max(below[-1], 1) ** 2
    best = between.argmax()
    return float(low[best] + high[best]) / 2, (int(below[best]), int(above[best])), between[best]


def oriented_cut(histogram: np.ndarray, loadings: np.ndarray) -> tuple[int, float]:
    """The sign that puts the larger camp below the cut, and the cut under that sign.

    Between camps of one size, the strongest loading comes out positive.
    """
    cut, (below, above), _ = two_means(histogram)
    strongest = loadings[np.abs(loadings).argmax()]
    sign = -1 if (above, -strongest) > (below, strongest) else 1
    return sign, sign * cut


def camp_totals(total: SumOverUsers, axis: Placing, *, are_clicks: bool) -> GroupTotals:
    return GroupTotals.of(total(partial(_camp_sums, axis)), are_clicks)


def camps_on(axis: Placing, users: Users) -> np.ndarray:
    """Each user's camp, 0 or 1; and -1 for none."""
    return np.array([-1, 1, 0])[axis.sides(users)]


def _camp_sums(axis: Placing, users: Users) -> np.ndarray:
    return group_sums(users, camps_on(axis, users), 2)
