"""Places for the tags on a map: t-SNE (van der Maaten and Hinton 2008) on given affinities.

For the thousand tags of a map, the exact gradient is quicker than scikit-learn's approximate one.
"""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from polarspark.kernels.similarity import nearest
from polarspark.kernels.sparse import row_of_entries, with_data

NEIGHBOURS, EARLY_STEPS, STEPS, SPREADING_STEPS = 10, 60, 260, 40


def lay_out(affinity: np.ndarray, start: np.ndarray) -> np.ndarray:
    """A point of the unit square for each row, near its rows of greatest `affinity`."""
    n = len(affinity)
    near = nearest((affinity * (1 - np.eye(n))).astype(np.float32), NEIGHBOURS)
    row = row_of_entries(near)
    shares = with_data(near, near.data**2 / np.bincount(row, near.data**2, n)[row])
    links = (shares + shares.T).tocsr().astype(np.float32) / (2 * n)
    places, speed = start.astype(np.float32) * 0.01, np.zeros((n, 2), np.float32)
    for step in range(STEPS):
        exaggeration, momentum = (4, 0.5) if step < EARLY_STEPS else (1, 0.85)
        gradient = _gradient(places, links * exaggeration)
        speed = momentum * speed - n / exaggeration * gradient
        places = places + speed
    return _in_unit_square(_spread(_in_unit_square(places), min(0.5 / n**0.5, 0.1)))


def _gradient(places: np.ndarray, links: sparse.csr_matrix) -> np.ndarray:
    ones = np.ones((len(places), 1), np.float32)
    squares = (places**2).sum(axis=1, keepdims=True)
    # 1 / (1 + the squared distance) of every pair, from one matrix product.
    closeness = np.hstack([-2 * places, squares + 1, ones]) @ np.hstack([places, ones, squares]).T
    np.reciprocal(closeness, out=closeness)
    total = max(closeness.sum() - len(places), 1e-6)
    pull = with_data(links, links.data * closeness[row_of_entries(links), links.indices])
    push = np.square(closeness, out=closeness)
    with_ones = np.hstack([places, ones])
    sums = pull @ with_ones - push @ with_ones / total
    return sums[:, 2:] * places - sums[:, :2]


def _spread(places: np.ndarray, room: float) -> np.ndarray:
    """Move apart the points that are closer than `room`, or a tight story would be one blot."""
    for _ in range(SPREADING_STEPS):
        first, second = KDTree(places).query_pairs(room, output_type="ndarray").T
        apart = places[first] - places[second]
        distance = np.linalg.norm(apart, axis=1, keepdims=True) + 1e-12
        nudge = apart / distance * (room - distance) / 4
        np.add.at(places, first, nudge)
        np.subtract.at(places, second, nudge)
    return places


def _in_unit_square(places: np.ndarray) -> np.ndarray:
    return (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-12)
