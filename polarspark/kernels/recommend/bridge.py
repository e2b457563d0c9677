"""The bridge quota: a set share of each list comes from the other side, and is the best of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class BridgedLists(NamedTuple):
    """One row a user. `items`, `scores` and `opposite` have k columns, padded -1, -inf, False."""

    items: NDArray[np.integer]
    scores: NDArray[np.floating]
    opposite: NDArray[np.bool_]
    quota: NDArray[np.int64]
    shortfall: NDArray[np.int64]


def bridge_quota(k: int, discovery: ArrayLike, draw: ArrayLike) -> NDArray[np.int64]:
    """floor(k·λ + U): with U uniform on [0, 1), the expected share is exactly λ."""
    return (
        np.floor(k * np.asarray(discovery, np.float64) + np.asarray(draw))
        .clip(0, k)
        .astype(np.int64)
    )


def bridge_lists(
    opposite_items: NDArray[np.integer],
    opposite_scores: NDArray[np.floating],
    other_items: NDArray[np.integer],
    other_scores: NDArray[np.floating],
    k: int,
    discovery: ArrayLike,
    draw: ArrayLike,
) -> BridgedLists:
    """Merge each user's best opposite and best other candidates into one list of k.

    Candidates are sorted best first and padded with -1 and -inf; pass up to k of each kind.
    When one kind runs out the other fills the list, so it holds k items while k remain.
    `shortfall` is the part of the quota for which no opposite item was left.
    """
    n_opposite = (opposite_items >= 0).sum(axis=1)
    n_other = (other_items >= 0).sum(axis=1)
    quota = bridge_quota(k, np.broadcast_to(discovery, n_other.shape), draw)
    length = np.minimum(k, n_opposite + n_other)
    taken = np.minimum(n_opposite, np.maximum(quota, length - n_other))

    ranks = np.arange(k)
    so_far = _opposite_so_far(taken, length, k)
    opposite = np.diff(so_far, axis=1, prepend=0) > 0
    source = np.where(opposite, so_far - 1, opposite_items.shape[1] + ranks - so_far)
    source[ranks >= length[:, None]] = -1

    def merge(first: NDArray, second: NDArray, padding: float) -> NDArray:
        last = np.full((len(first), 1), padding, dtype=second.dtype)
        return np.take_along_axis(np.hstack([first, second, last]), source, axis=1)

    return BridgedLists(
        items=merge(opposite_items, other_items, -1),
        scores=merge(opposite_scores, other_scores, -np.inf),
        opposite=opposite,
        quota=quota,
        shortfall=np.maximum(quota - taken, 0),
    )


def _opposite_so_far(taken: NDArray, length: NDArray, k: int) -> NDArray[np.int64]:
    """Opposite items among the first 1..k ranks: always within half an item of an even spread."""
    length = np.maximum(length, 1)[:, None]
    depth = np.minimum(np.arange(1, k + 1), length)
    # Halves round down, so the user's own best item leads unless most of the list is opposite.
    return (2 * depth * taken[:, None] + length - 1) // (2 * length)
