"""Other people's scored candidates, laid out as the block of scores that the dial selects from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import cell_keys, find_sorted

_CELLS_AT_A_TIME = 2**18


@dataclass(frozen=True)
class Candidates:
    """Some users by their candidates from the best down, padded with -1.

    `entries` says where each stands among those that were given, and `items` has its number.
    """

    rows: np.ndarray
    entries: np.ndarray
    items: np.ndarray

    def scores(self) -> np.ndarray:
        """Ranks stand in for the given scores, whose differences float32 might lose."""
        ranks = np.arange(self.items.shape[1], dtype=np.float32)
        return np.where(self.items >= 0, -ranks, np.float32(-np.inf))


def candidate_blocks(
    users: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
    rated: sparse.csr_matrix,
    *,
    keep_rated: bool,
) -> Iterator[Candidates]:
    """From a user, item and score for each candidate. `rated` is those users by all items.

    A candidate that is given twice has its higher score, and a tie goes to the lower item number.
    """
    order = np.lexsort((items, -scores, users))
    cells = users[order].astype(np.int64) * rated.shape[1] + items[order]
    kept = np.sort(np.unique(cells, return_index=True)[1])
    if not keep_rated:
        kept = kept[find_sorted(np.sort(cell_keys(rated)), cells[kept]) < 0]
    entries = np.append(order[kept], -1)
    lengths = np.bincount(users[entries[:-1]], minlength=rated.shape[0])
    starts, numbers = np.cumsum(lengths) - lengths, np.append(items, -1)
    left = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(left):  # the longest first, so that one long list does not pad all the others
        places = np.arange(lengths[left[0]])
        rows, left = np.split(left, [max(_CELLS_AT_A_TIME // len(places), 1)])
        block = entries[np.where(places < lengths[rows, None], starts[rows, None] + places, -1)]
        yield Candidates(rows, block, numbers[block])
