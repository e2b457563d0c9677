"""Lists whose items differ, by their attributes or by why they were recommended.

Either way an item is a small set of numbers padded with -1, and the distance is Jaccard's.
"""

import numpy as np

from polarspark.kernels.top_k import Lists, top_k


def jaccard_distance(sets: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Along the last axis; the rest broadcast. Two empty sets are not known to differ."""
    common = np.zeros(np.broadcast_shapes(sets.shape[:-1], others.shape[:-1]), np.int32)
    for member in np.moveaxis(np.where(others < 0, -2, others), -1, 0):
        for own in np.moveaxis(sets, -1, 0):
            common += own == member
    either = (sets >= 0).sum(axis=-1) + (others >= 0).sum(axis=-1) - common
    return (either - common) / np.maximum(either, 1)


def diversify(pool: Lists, sets: np.ndarray, k: int, weight: float, floor: float | None) -> Lists:
    """Pick k of each pool greedily, starting with its best item, and list them by score.

    Relevance runs from 0, the pool's worst, to 1, its best. Each pick maximizes (1 - weight) times
    relevance plus weight times the mean distance to the earlier picks. With a `floor`, it
    maximizes distance alone, among items with at least that share of the k-th best's relevance.
    """
    left = pool.items >= 0
    rows, k = np.arange(len(left)), min(k, left.shape[1])
    best = np.where(left[:, :1], pool.scores[:, :1], 0)
    worst = np.where(left, pool.scores, best).min(axis=1, keepdims=True)
    relevance = (np.where(left, pool.scores, worst) - worst) / np.maximum(best - worst, 1e-30)
    eligible = left if floor is None else left & (relevance >= floor * relevance[:, k - 1 : k])
    weight = weight if floor is None else 1 - 1e-6  # relevance still breaks ties
    distances = np.zeros(left.shape)
    for rank in range(k):
        merit = (1 - weight) * relevance + weight * distances / max(rank, 1)
        chosen = np.where(left & eligible, merit, -1).argmax(axis=1)
        left[rows, chosen] = False
        distances += jaccard_distance(sets, sets[rows, chosen][:, None])
    places, scores = top_k(np.where(left, np.float32(-np.inf), pool.scores), k)
    return Lists(np.where(places >= 0, np.take_along_axis(pool.items, places, axis=1), -1), scores)
