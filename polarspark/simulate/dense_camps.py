"""The product's camps, fitted to a matrix in memory."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from polarspark.kernels.divides.camps import find_divide
from polarspark.kernels.divides.divide import over_blocks
from polarspark.kernels.users import Users
from polarspark.scale import Scale


class Sides(NamedTuple):
    """-1, 0 or 1 for each user and item. An item is opposite where the product is negative."""

    users: np.ndarray
    items: np.ndarray


def dense_camps(ratings: np.ndarray, scale: Scale, seed: int) -> Sides | None:
    """None without stable camps. NaN stands for no rating."""
    cells = np.nonzero(~np.isnan(ratings))
    centred = (2 * scale.to_unit(ratings[cells]) - 1).astype(np.float32)
    users = Users(sparse.csr_matrix((centred, cells), ratings.shape), np.arange(len(ratings)))
    divide = find_divide(over_blocks([users]), seed)
    if not divide.is_stable():
        return None
    return Sides(divide.axis.sides(users), divide.item_sides())
