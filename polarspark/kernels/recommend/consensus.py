"""A group's score for each item: relevance against disagreement (Amer-Yahia and others, 2009)."""

from itertools import combinations

import numpy as np


def group_scores(
    members: np.ndarray, relevance: str, disagreement: str, weight: float
) -> np.ndarray:
    """`weight * relevance + (1 - weight) * (1 - disagreement)` from members by items in 0..1.

    Disagreement is scaled so that it is 1 for a group split evenly between the two ends.
    """
    size = len(members)
    relevant = members.mean(axis=0) if relevance == "average" else members.min(axis=0)
    if disagreement == "none":
        return relevant
    opposed_pairs = max((size // 2) * (size - size // 2), 1)
    spread = members.var(axis=0) * size**2 if disagreement == "variance" else _gaps(members)
    return weight * relevant + (1 - weight) * (1 - spread / opposed_pairs)


def _gaps(members: np.ndarray) -> np.ndarray:
    """The sum of |a - b| over all pairs of members."""
    size = len(members)
    if size <= 12:  # sorting many short columns is slower than this
        return sum((np.abs(a - b) for a, b in combinations(members, 2)), np.zeros_like(members[0]))
    return np.arange(1 - size, size, 2, dtype=members.dtype) @ np.sort(members, axis=0)
