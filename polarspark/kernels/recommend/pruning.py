"""Score only as much of the catalogue as can reach a user's list. The lists stay exact.

A score is a dot product, so it is at most the product of two lengths. Items are in order of
popularity, and the factors of rare ones are short: from some item on, none can beat what the user
has already found among the first.
"""

from collections.abc import Callable, Iterator

import numpy as np

from polarspark.kernels.recommend.ranker import PROFILES_AT_A_TIME, Ranker, Scored
from polarspark.kernels.recommend.scorers import Factors
from polarspark.kernels.similarity import row_blocks
from polarspark.kernels.users import Users

FIRST_ITEMS = 1024
_ROUNDING = 1.001

ToBeat = Callable[[Scored], np.ndarray]
"""From the scores of the first items: what a later one must reach to change each user's list."""


class Pruner:
    def __init__(self, ranker: Ranker, factors: Factors) -> None:
        self.ranker, self.weights = ranker, factors.weights
        # Stretching items one way and users the other keeps the scores, and tightens the bound.
        variances, axes = np.linalg.eigh(self.weights.astype(np.float64) @ factors.items)
        stretch = np.maximum(variances, 1e-6 * variances[-1] + 1e-30) ** 0.25
        self.user_axes = axes * stretch
        lengths = np.linalg.norm(factors.items @ (axes / stretch), axis=1)
        self.longest_from = np.maximum.accumulate(lengths[::-1])[::-1] * _ROUNDING

    @classmethod
    def of(cls, ranker: Ranker, k: int) -> "Pruner | None":
        """For lists of `k` items; None where nothing is to be gained."""
        if not isinstance(ranker.scorer, Factors) or ranker.borrowed is not None:
            return None
        is_long = len(ranker.scorer.items) >= 4 * FIRST_ITEMS and 4 * k <= FIRST_ITEMS
        return cls(ranker, ranker.scorer) if is_long else None

    def score(self, users: Users, to_beat: ToBeat) -> Iterator[Scored]:
        """As `Ranker.score`, but a block's scores may end early, and users come in any order."""
        for start in range(0, len(users), PROFILES_AT_A_TIME):
            some = users[start : start + PROFILES_AT_A_TIME]
            profiles = self.ranker.profiles(some)
            first = self._scored(start + np.arange(len(some)), some, profiles, FIRST_ITEMS)
            widths = self._widths(profiles, to_beat(first))
            for width in np.unique(widths):
                alike = np.flatnonzero(widths == width)
                for rows in (alike[part] for part in row_blocks(len(alike), width)):
                    chosen = Users(some.ratings[rows], some.keys[rows])
                    yield self._scored(start + rows, chosen, profiles[rows], width)

    def _scored(self, rows: np.ndarray, users: Users, profiles: np.ndarray, width: int) -> Scored:
        if width >= self.weights.shape[1]:
            return Scored(rows, users, profiles, *self.ranker.scores(profiles))
        nobody = np.zeros(len(users), bool)
        return Scored(rows, users, profiles, nobody, profiles @ self.weights[:, :width])

    def _widths(self, profiles: np.ndarray, to_beat: np.ndarray) -> np.ndarray:
        """How many items each user needs, rounded up so that many users share a width."""
        lengths = np.maximum(np.linalg.norm(profiles @ self.user_axes, axis=1), 1e-30)
        needed = np.searchsorted(-self.longest_from, -to_beat / lengths, side="right")
        doublings = np.log2(np.maximum(needed, FIRST_ITEMS))
        return np.minimum(
            np.ceil(2 ** (np.ceil(2 * doublings) / 2)), len(self.longest_from)
        ).astype(int)
