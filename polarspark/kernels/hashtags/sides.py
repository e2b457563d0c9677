"""Put authors on one of two sides: by their label, or by the tags and accounts that they use."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.kernels.divides.clicks import find_click_divide
from polarspark.kernels.divides.divide import Placing
from polarspark.kernels.hashtags.blocks import Activity
from polarspark.kernels.sparse import find_sorted
from polarspark.kernels.text.tokens import count_matrix
from polarspark.kernels.users import Users


@dataclass(frozen=True)
class ByLabel:
    """Camp 0 has the first label and camp 1 the second. With no labels, nobody has a camp."""

    labels: tuple[str, ...] = ()

    def place(self, activity: Activity) -> tuple[np.ndarray, np.ndarray]:
        """Each author's position, and their camp or -1."""
        found = pc.index_in(activity.labels, pa.array(self.labels, pa.string()))
        camps = found.fill_null(-1).to_numpy()
        return 2.0 * camps - 1, camps


@dataclass(frozen=True)
class ByItems:
    """The leading axis of authors by items. `item_keys` are sorted, one for each loading."""

    item_keys: np.ndarray
    axis: Placing

    def place(self, activity: Activity) -> tuple[np.ndarray, np.ndarray]:
        items = find_sorted(self.item_keys, activity.item_keys)
        shape = len(activity.keys), len(self.item_keys)
        authors = Users(count_matrix(activity.item_authors, items, shape), activity.keys)
        sides = self.axis.sides(authors)
        return self.axis.positions(authors), np.where(sides == 0, -1, sides > 0)


Placement = ByLabel | ByItems


def sampled_cells(activity: Activity, share: float) -> np.ndarray:
    """Rows of an author's key and an item's key, for a share of the authors."""
    authors = activity.keys[activity.item_authors]
    return np.column_stack([authors, activity.item_keys])[authors / 2.0**64 <= share]


def fit_placement(cells: np.ndarray, seed: int) -> ByItems | None:
    """From rows of `sampled_cells`, in any order. None if the authors show no real divide."""
    item_keys, n_authors = np.unique(cells[:, 1], return_counts=True)
    item_keys = item_keys[n_authors > 1]
    if not len(item_keys):
        return None
    keys, authors = np.unique(cells[:, 0], return_inverse=True)
    used = count_matrix(authors, find_sorted(item_keys, cells[:, 1]), (len(keys), len(item_keys)))
    divide = find_click_divide(Users(used, keys), seed)
    return ByItems(item_keys, divide.axis) if divide.is_stable() else None
