"""The bridge quota: a set share of each list comes from the other side, and is the best of it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polarspark.kernels.divides.outside import Outside
from polarspark.kernels.top_k import Lists, Pick, top_k
from polarspark.kernels.users import Users

_MIN_HEAD, _HEAD_SHARE = 2048, 0.2
_MINUS_INFINITY = np.float32(-np.inf).view(np.uint32)


class BridgedLists(NamedTuple):
    """One row a user. `items`, `scores` and `opposite` have k columns, padded -1, -inf, False."""

    items: NDArray[np.integer]
    scores: NDArray[np.floating]
    opposite: NDArray[np.bool_]
    quota: NDArray[np.int64]
    shortfall: NDArray[np.int64]

    @property
    def to_beat(self) -> NDArray[np.floating]:
        """No further item with a lower score would change a user's list."""
        return np.where(self.opposite.sum(axis=1) == self.quota, self.scores.min(axis=1), -np.inf)


def dial_users(
    scores: np.ndarray,
    users: Users,
    outside: Outside,
    k: int,
    discovery: ArrayLike,
    seed: int,
    labels: np.ndarray | None = None,
    pick: Pick | None = None,
) -> BridgedLists:
    """`dial_lists` for a block of users and their scores of the catalogue, or of its start.

    Items are in order of popularity, so most lists lie within the head of a long catalogue. Only
    for the users whose lists may not is all of it searched. The lists are the same either way.
    """
    draws, dials = users.draw(seed), np.broadcast_to(discovery, len(users))
    head, scored = max(_MIN_HEAD, int(_HEAD_SHARE * scores.shape[1])), slice(scores.shape[1])
    if pick or scores.shape[1] < 2 * head:
        return dial_lists(scores, outside.mask(users, labels, scored), k, dials, draws, pick)
    lists = dial_lists(scores[:, :head], outside.mask(users, labels, slice(head)), k, dials, draws)
    rows = np.flatnonzero(lists.to_beat < scores[:, head:].max(axis=1))
    if len(rows):
        some = Users(users.ratings[rows], users.keys[rows])
        is_outside = outside.mask(some, None if labels is None else labels[rows], scored)
        again = dial_lists(scores[rows], is_outside, k, dials[rows], draws[rows])
        for whole, part in zip(lists, again, strict=True):
            whole[rows] = part
    return lists


def dial_lists(
    scores: np.ndarray,
    is_outside: np.ndarray,
    k: int,
    discovery: ArrayLike,
    draws: ArrayLike,
    pick: Pick | None = None,
) -> BridgedLists:
    """Lists of k columns of `scores`, of which the share `discovery` is the best that is outside.

    `scores` has -inf for what may not be listed. `draws`, from 0 to 1, round each user's quota.
    `pick` chooses k from a block of scores; by default, the best.
    """
    opposite, other = best_of_each_kind(scores, is_outside, pick or partial(top_k, k=k))
    return bridge_lists(*opposite, *other, k, discovery, draws)


def best_of_each_kind(
    scores: np.ndarray, is_outside: np.ndarray, pick: Pick
) -> tuple[Lists, Lists]:
    """The outside items and the others that a list may draw on, at any setting of the dial."""
    return pick(_without(scores, ~is_outside)), pick(_without(scores, is_outside))


def random_outside(
    scores: np.ndarray, is_outside: np.ndarray, k: int, keys: np.ndarray, seed: int
) -> Lists:
    """The obvious alternative to the best outside items: k at random, by each user's key."""
    drawn = np.full((len(scores), min(k, scores.shape[1])), -1)
    for row, is_allowed in enumerate(is_outside & (scores > -np.inf)):
        pool, rng = np.flatnonzero(is_allowed), np.random.default_rng([seed, int(keys[row])])
        size = min(k, len(pool))
        drawn[row, :size] = rng.choice(pool, size, replace=False)
    return Lists(drawn, np.take_along_axis(scores, drawn, axis=1))


def _without(scores: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """-inf where `hidden`. Adding 0 or -inf is several times faster than `np.where`."""
    penalties = np.multiply(hidden, _MINUS_INFINITY, dtype=np.uint32).view(np.float32)
    return np.add(scores, penalties, out=penalties if scores.dtype == np.float32 else None)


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
