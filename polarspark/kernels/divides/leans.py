"""How groups of users rate each item, how far two of them differ, and which items take a side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polarspark.kernels.sparse import row_of_entries
from polarspark.kernels.users import Users

RANGE = 2.0  # of centred ratings, and of a lean of clicks
MARGIN = 0.15
BYTES_PER_CELL = 5 * 8  # of `group_sums`, for one group and one item


def group_sums(users: Users, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """What `GroupTotals.of` takes. It adds up over blocks. A user of group -1 is left out."""
    ratings, width = users.ratings, users.ratings.shape[1] + 1
    own = groups[row_of_entries(ratings)]
    cells = own[own >= 0].astype(np.int64) * width + ratings.indices[own >= 0]
    values = ratings.data[own >= 0].astype(np.float64)
    parts = (None, values, values**2, values < -1e-6, values > 1e-6)
    sums = np.array([np.bincount(cells, each, n_groups * width) for each in parts], np.float64)
    sums = sums.reshape(len(parts), n_groups, width)
    sums[0, :, -1] = np.bincount(groups[groups >= 0], minlength=n_groups)
    return sums


@dataclass(frozen=True)
class GroupTotals:
    """Groups by items, of centred ratings. `low` and `high` count those off the midpoint."""

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sizes: np.ndarray  # users in each group
    are_clicks: bool

    @classmethod
    def of(cls, sums: np.ndarray, are_clicks: bool) -> GroupTotals:
        counts, totals, squares, low, high = sums[..., :-1]
        return cls(counts, totals, squares, low, high, sums[0, :, -1].astype(np.int64), are_clicks)

    def pooled(self, members: np.ndarray) -> GroupTotals:
        """The totals of unions of these groups: a row of 0 and 1 for each union."""
        parts = (self.counts, self.sums, self.squares, self.low, self.high, self.sizes)
        counts, sums, squares, low, high, sizes = (members @ each for each in parts)
        return GroupTotals(counts, sums, squares, low, high, sizes, self.are_clicks)

    def against_the_rest(self, group: int) -> GroupTotals:
        """Two groups: all the others together, and this one."""
        is_own = (np.arange(len(self.sizes)) == group).astype(int)
        return self.pooled(np.stack([1 - is_own, is_own]))

    @property
    def means(self) -> np.ndarray:
        """The mean rating, NaN without any. Of clicks, the share of the group that clicked."""
        return quotient(self.counts if self.are_clicks else self.sums, self.voters)

    @property
    def voters(self) -> np.ndarray:
        """Who had a say on each item: those who rated it, or for clicks the whole group."""
        return (
            np.broadcast_to(self.sizes[:, None], self.counts.shape)
            if self.are_clicks
            else self.counts
        )

    @property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the voters against and for. Clicks say nothing against."""
        if self.are_clicks:
            return np.full(self.counts.shape, np.nan), self.means
        return quotient(self.low, self.counts), quotient(self.high, self.counts)

    @property
    def variances(self) -> np.ndarray:
        """Of `means`. Two pseudo-ratings keep a few equal ratings from looking certain."""
        if self.are_clicks:
            smoothed = (self.counts + 1) / (self.voters + 2)
            return quotient(smoothed * (1 - smoothed), self.voters)
        scatter = self.squares - self.sums * self.means + 2 * (RANGE / 4) ** 2
        return scatter / (self.counts + 2) / np.maximum(self.counts, 1)

    def lean(self, first: int = 0, second: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """How far each item leans toward the `second` group, and the standard error of that."""
        pair = [first, second]
        if self.are_clicks:
            return click_lean(self.counts[pair], self.sizes[pair])
        means = self.means
        return means[second] - means[first], np.sqrt(self.variances[pair].sum(axis=0))


def click_lean(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(a - b) / (a + b) and its standard error; NaN for an item that neither side used.

    `counts` is sides 0 and 1 by items, and `sizes` has their numbers of users. a is the share of
    side 1 that used an item, and b that of side 0. The error counts one more user of each side who
    used the item and one who did not, so that a handful of users never looks certain.
    """
    sizes = np.reshape(sizes, (2, 1))
    b, a = quotient(counts, sizes)
    lean = quotient(a - b, a + b)
    shares = (counts + 1) / (sizes + 2)
    variances = shares * (1 - shares) / (sizes + 2)
    error = 2 * np.sqrt((shares[::-1] ** 2 * variances).sum(axis=0)) / shares.sum(axis=0) ** 2
    return lean, np.where(np.isnan(lean), np.nan, error)


def item_sides(lean: np.ndarray, error: np.ndarray, margin: float = MARGIN) -> np.ndarray:
    """-1 or 1 where the lean, less its error, exceeds `margin` of the scale; elsewhere 0."""
    is_clear = np.nan_to_num(np.abs(lean) - error) > margin * RANGE
    return np.where(is_clear, np.sign(lean), 0).astype(np.int8)


def quotient(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where `bottom` is 0."""
    return top / np.where(bottom != 0, bottom, np.nan)
