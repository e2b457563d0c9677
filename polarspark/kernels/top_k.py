"""The best k of each row of a block of scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Lists(NamedTuple):
    """One row a list, best first. A list that ran out of items is padded with -1 and -inf."""

    items: np.ndarray
    scores: np.ndarray


Pick = Callable[[np.ndarray], Lists]


def top_k(scores: np.ndarray, k: int) -> Lists:
    """Ties go to the lower index, and -inf is never picked.

    The k best lie in the k chunks with the greatest maxima, so only those are searched. Chunks are
    interleaved, which makes finding their maxima one vectorized pass.
    """
    rows, width = scores.shape
    k = min(k, width)
    depth = int(np.sqrt(width / max(k, 1)))
    if depth < 4:
        return _best(scores, np.broadcast_to(np.arange(width), scores.shape), k)
    chunks = width // depth
    maxima = scores[:, : depth * chunks].reshape(rows, depth, chunks).max(axis=1)
    order = np.argpartition(maxima, chunks - k - 1, axis=1)
    inside = (order[:, -k:, None] + chunks * np.arange(depth)).reshape(rows, k * depth)
    tail = np.broadcast_to(np.arange(depth * chunks, width), (rows, width - depth * chunks))
    candidates = np.hstack([inside, tail])
    lists = _best(np.take_along_axis(scores, candidates, axis=1), candidates, k)
    runner_up, last = maxima[np.arange(rows), order[:, -k - 1]], lists.scores[:, -1]
    for row in np.flatnonzero((runner_up == last) & (last > -np.inf)):  # a tie outside the chunks
        tied = np.count_nonzero(lists.scores[row] == last[row])
        lists.items[row, -tied:] = np.flatnonzero(scores[row] == last[row])[:tied]
    return lists


def _best(scores: np.ndarray, items: np.ndarray, k: int) -> Lists:
    # One integer that sorts by falling score and then by item.
    bits = (np.float32(0) - scores.astype(np.float32, copy=False)).view(np.int32)
    keys = _in_order(bits).astype(np.int64) << 32 | items
    if k < keys.shape[1]:
        keys = np.partition(keys, k, axis=1)[:, :k]
    keys = np.sort(keys, axis=1)
    best = np.float32(0) - _in_order((keys >> 32).astype(np.int32)).view(np.float32)
    return Lists(np.where(best > -np.inf, keys & 0xFFFFFFFF, -1), best)


def _in_order(bits: np.ndarray) -> np.ndarray:
    """The bits of floats as integers in the same order. It is its own inverse."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)
