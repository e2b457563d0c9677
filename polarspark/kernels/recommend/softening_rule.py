"""A softening strategy with all that it needs, so that a model can apply it to any rating later."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from polarspark.kernels.ids import as_text, matching_text
from polarspark.kernels.recommend.centring import centred, uncentred
from polarspark.kernels.recommend.dials import Dials
from polarspark.kernels.recommend.softening import Softener
from polarspark.kernels.sparse import row_of_entries, with_data
from polarspark.options.models import SoftenOptions
from polarspark.options.strategies import STRATEGIES
from polarspark.scale import Scale

_PRIME = 2**31 - 1


@dataclass(frozen=True)
class ItemScores:
    """How polarized each item is. `ids` are text, and `mean` is that of all ratings.

    `histograms` is None for scores that the user worked out in some other way.
    """

    ids: pa.Array
    polarization: np.ndarray
    gap: np.ndarray
    mean: float
    histograms: np.ndarray | None


class SoftenedItems(NamedTuple):
    """What the formulas need of each of some items."""

    checksums: np.ndarray
    polarization: np.ndarray
    gap: np.ndarray


class SoftenedUsers(NamedTuple):
    """What the formulas need of each of some users."""

    checksums: np.ndarray
    discovery: np.ndarray


@dataclass(frozen=True)
class Softening:
    """`strategy` is prcp or paris. An item that has no score is not softened."""

    strategy: str
    options: SoftenOptions
    scale: Scale
    scores: ItemScores
    dials: Dials

    @property
    def title(self) -> str:
        return STRATEGIES[self.strategy].title

    def items(self, ids: pa.Array) -> SoftenedItems:
        at = pc.index_in(matching_text(ids), value_set=self.scores.ids).fill_null(-1).to_numpy()
        scores = (np.append(each, 0)[at] for each in (self.scores.polarization, self.scores.gap))
        return SoftenedItems(_crc32(ids), *scores)

    def users(self, ids: pa.Array) -> SoftenedUsers:
        return SoftenedUsers(_crc32(ids), self.dials.of(ids))

    def apply(
        self,
        ratings: np.ndarray,
        cells: tuple[np.ndarray, np.ndarray],
        users: SoftenedUsers,
        items: SoftenedItems,
    ) -> np.ndarray:
        """Ratings on their own scale, softened. `cells` has each one's user and item."""
        options, scale, (user, item) = self.options, self.scale, cells
        softener = Softener(
            scale.low, scale.high, self.scores.mean, options.formula, options.threshold
        )
        if self.strategy == "paris":
            rows, formula = np.arange(len(ratings)), softener.paris_target
        else:
            drawn = _is_drawn(users.checksums[user], items.checksums[item], options)
            rows, formula = np.flatnonzero(drawn), softener.soften
        softened, at = ratings.copy(), item[rows]
        softened[rows] = formula(
            ratings[rows], users.discovery[user[rows]], items.polarization[at], items.gap[at]
        )
        return softened

    def apply_centred(
        self, ratings: sparse.csr_matrix, users: SoftenedUsers, items: SoftenedItems
    ) -> sparse.csr_matrix:
        """`apply` for users by items, as a model holds them."""
        cells = row_of_entries(ratings), ratings.indices
        softened = self.apply(uncentred(ratings.data, self.scale), cells, users, items)
        return with_data(ratings, centred(softened, self.scale).astype(np.float32))


def _is_drawn(user: np.ndarray, item: np.ndarray, options: SoftenOptions) -> np.ndarray:
    """A hash of the seed and of the CRC-32 of both ids, in arithmetic that never overflows."""
    mixed = ((user + options.seed) * 48271 + item) % _PRIME
    for salt in (user, item):
        mixed = (mixed * (mixed + 16807) + salt) % _PRIME
    return mixed < options.probability * _PRIME


def _crc32(ids: pa.Array) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, as_text(ids).cast(pa.binary()).to_numpy(False)), np.int64)
