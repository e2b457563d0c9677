"""The best k of each row of a block of scores."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MIN_CHUNKS = 128
_LOWEST = np.finfo(np.float32).min


class Lists(NamedTuple):
    """One row a list, best first. A list that ran out of items is padded with -1 and -inf."""

    items: np.ndarray
    scores: np.ndarray


Pick = Callable[[np.ndarray], Lists]


def top_k(scores: np.ndarray, k: int) -> Lists:
    """Ties go to the lower index, and -inf is never picked.

    A row is dealt into chunks, whose maxima take one vectorized pass. The k-th greatest of those is
    a floor that k scores reach, and seldom many more. Only they are sorted.
    """
    scores = np.ascontiguousarray(scores, np.float32)
    (rows, width), k = scores.shape, min(k, scores.shape[1])
    chunks = max(math.isqrt(2 * k * width), _MIN_CHUNKS)
    depth = width // chunks
    if depth < 3 or not (k and rows):
        return _best(scores, np.arange(width), k)
    maxima = scores[:, : depth * chunks].reshape(rows, depth, chunks).max(axis=1)
    rest = scores[:, depth * chunks :]
    np.maximum(maxima[:, : rest.shape[1]], rest, out=maxima[:, : rest.shape[1]])
    floors = np.maximum(np.partition(maxima, chunks - k, axis=1)[:, chunks - k], _LOWEST)
    # Where much of a row ties with its floor, take what is above, and fill up afterwards.
    has_ties = np.count_nonzero(maxima >= floors[:, None], axis=1) > 2 * k
    least = np.where(has_ties, np.nextafter(floors, np.float32(np.inf)), floors)
    lists = _best(*_reaching(scores, maxima, least, k), k)
    for row in np.flatnonzero(has_ties):
        empty = lists.items[row] < 0
        lists.items[row, empty] = np.flatnonzero(scores[row] == floors[row])[: empty.sum()]
        lists.scores[row, empty] = floors[row]
    return lists


def _reaching(
    scores: np.ndarray, maxima: np.ndarray, least: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's scores of at least `least`, and their columns; padded to k or more with -inf."""
    (rows, width), chunks = scores.shape, maxima.shape[1]
    row_of, chunk = np.divmod(np.flatnonzero(maxima >= least[:, None]), chunks)
    cells = (row_of * width + chunk)[:, None] + np.arange(0, width, chunks)
    reaches = scores.take(cells, mode="clip") >= least[row_of, None]
    reaches[:, -1] &= cells[:, -1] < (row_of + 1) * width  # the last chunks are one shorter
    cells = cells.take(np.flatnonzero(reaches))
    row_of, columns = np.divmod(cells, width)
    counts = np.bincount(row_of, minlength=rows)
    is_filled = np.arange(max(counts.max(), k)) < counts[:, None]
    values, items = np.full(is_filled.shape, -np.inf, np.float32), np.zeros(is_filled.shape, int)
    values[is_filled], items[is_filled] = scores.take(cells), columns
    return values, items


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
