"""Users as points on the leading few axes of their ratings or clicks, for finding blocs among."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from polarspark.kernels.divides.clicks import MAX_ITEMS, core
from polarspark.kernels.divides.correspondence import commonest, leading_axes, shuffled, widened
from polarspark.kernels.sparse import column_sums, presence, with_data
from polarspark.kernels.users import Users

MAX_AXES = 7  # eight groups can span seven
_STEPS, _ITEM_RIDGE = 8, 3.0


class Placement(Protocol):
    def points(self, users: Users) -> np.ndarray:
        """Users by axes, the strongest first. Near points have like ratings."""


@dataclass(frozen=True)
class RatingPlacement:
    """A low-rank fit to the cells that were rated. `turn` makes its distances those of ratings."""

    means: np.ndarray
    loadings: np.ndarray
    ridge: float
    turn: np.ndarray

    def points(self, users: Users) -> np.ndarray:
        residuals = _residuals(users.ratings, self.means)
        return _least_squares(residuals, self.loadings, self.ridge) @ self.turn


@dataclass(frozen=True)
class ClickPlacement:
    traits: np.ndarray

    def points(self, users: Users) -> np.ndarray:
        met = presence(users.ratings)
        return met @ self.traits / np.maximum(met @ self.traits.any(axis=1), 1)[:, None]


def place_by_ratings(users: Users, seed: int) -> RatingPlacement:
    """Alternating least squares from the singular vectors. A user's own mean is part of the fit:
    in a parliament, voting yes more often than others is a position.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import, and no task needs it

    means = column_sums(users.ratings, users.ratings.data)
    means /= np.maximum(column_sums(users.ratings), 1)
    items = commonest(users.ratings, 1, MAX_ITEMS)
    residuals = _residuals(users.ratings, means)[:, items]
    rank = int(np.clip(min(residuals.shape) // 3, 1, MAX_AXES))
    ridge = max(float(np.mean(residuals.data**2)), 1e-6)
    by_item = residuals.T.tocsr()
    points = randomized_svd(residuals, rank, random_state=seed)[0]
    for _ in range(_STEPS):
        points = points / np.maximum(np.sqrt(np.mean(points**2, axis=0)), 1e-9)
        loadings = _least_squares(by_item, points, _ITEM_RIDGE)
        points = _least_squares(residuals, loadings, ridge)
    weights = np.sqrt(column_sums(residuals) / residuals.nnz)[:, None]
    stretch = np.linalg.qr(loadings * weights)[1].T
    turn = stretch @ np.linalg.svd(points @ stretch, full_matrices=False)[2].T
    return RatingPlacement(means, widened(loadings, items, len(means)), ridge, turn)


def place_by_clicks(users: Users, seed: int) -> ClickPlacement:
    """Each axis of the correspondence analysis counts by how far it exceeds chance."""
    (fitted, items), n_items = core(users), users.ratings.shape[1]
    if not len(fitted):
        return ClickPlacement(np.zeros((n_items, 1)))
    axes = leading_axes(fitted.ratings, MAX_AXES, seed)
    chance = leading_axes(shuffled(fitted.ratings, seed), 1, seed).strengths[0]
    weights = np.sqrt((1 - chance / np.maximum(axes.strengths, 1e-9)).clip(0.01))
    return ClickPlacement(widened(axes.traits * weights, items, n_items))


def _residuals(ratings: sparse.csr_matrix, means: np.ndarray) -> sparse.csr_matrix:
    return with_data(ratings, ratings.data - means.take(ratings.indices))


def _least_squares(cells: sparse.csr_matrix, other: np.ndarray, ridge: float) -> np.ndarray:
    """For each row, the ridge fit of its stored cells to the rows of `other`."""
    rank, rated = other.shape[1], presence(cells)
    matrices = np.stack([rated @ (other * other[:, [axis]]) for axis in range(rank)], axis=1)
    return np.linalg.solve(matrices + ridge * np.eye(rank), (cells @ other)[..., None])[..., 0]
