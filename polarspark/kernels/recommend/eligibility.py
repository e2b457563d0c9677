"""Which items may be listed for whom: the one rule for allowed and blocked items."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Eligibility:
    """A user to whom any list of allowed items applies gets only items that are on one of them.
    A blocked item is never listed, allowed or not.

    `allowed` and `blocked` apply to everyone, and have a flag for each item. The `own_` matrices
    are users by items. `has_own_allowed` marks the users with a list, which may hold no known item.
    """

    allowed: np.ndarray | None = None
    blocked: np.ndarray | None = None
    own_allowed: sparse.csr_matrix | None = None
    own_blocked: sparse.csr_matrix | None = None
    has_own_allowed: np.ndarray | None = None

    @property
    def has_rules(self) -> bool:
        return any(each is not None for each in vars(self).values())

    def of(self, rows: slice | np.ndarray) -> Eligibility:
        """The same for some of the users."""
        own = {name: each for name, each in vars(self).items() if "own_" in name}
        return replace(self, **{name: each[rows] for name, each in own.items() if each is not None})

    def barred(self, items: np.ndarray | None = None) -> np.ndarray:
        """True where an item may not be listed. It broadcasts to users by items, or to `items`,
        which is users by the numbers of their candidates.
        """
        is_blocked = _look_up(self.blocked, items) | _look_up(self.own_blocked, items)
        is_allowed = _look_up(self.allowed, items) | _look_up(self.own_allowed, items)
        if self.allowed is not None:
            return is_blocked | ~is_allowed
        if self.has_own_allowed is not None:
            return is_blocked | (~is_allowed & self.has_own_allowed[:, None])
        return is_blocked

    def hide(self, scores: np.ndarray, items: np.ndarray | None = None) -> None:
        """Set the scores of what may not be listed to -inf."""
        if self.has_rules:
            np.copyto(scores, -np.inf, where=self.barred(items))


def flags(numbers: np.ndarray, n_items: int) -> np.ndarray:
    """A flag for each item, set for those of `numbers`. A number of -1 stands for no item."""
    flagged = np.zeros(n_items, bool)
    flagged[numbers[numbers >= 0]] = True
    return flagged


def _look_up(table: np.ndarray | sparse.csr_matrix | None, items: np.ndarray | None) -> np.ndarray:
    if table is None:
        return np.zeros(1, bool)
    if isinstance(table, np.ndarray):
        return table if items is None else table[items]
    return (table if items is None else table[np.arange(len(items))[:, None], items]).toarray()
