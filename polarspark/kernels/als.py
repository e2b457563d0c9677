"""One side of ALS: given the other side's factors, the least-squares factors of some rows.

The loss is MLlib's. Rows of nearly equal length are padded into rectangles, so that all the work
is batched BLAS on blocks that fit the cache.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

_CELLS_AT_A_TIME = 24_000
_ROWS_AT_A_TIME = 2048
_GRADIENT_STEPS = 3
_COORDINATE_SWEEPS = 6

# The rating objective fits 1..5, so that the regularizer means the same on every scale.
STARS_MIDDLE, STARS_HALF_RANGE = 3.0, 2.0


@dataclass(frozen=True)
class Loss:
    objective: str
    regularization: float
    alpha: float
    nonnegative: bool = False

    @property
    def implicit(self) -> bool:
        return self.objective == "ranking"

    def terms(self, ratings: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """Each rating's weight in the normal matrix (None for 1) and in the right-hand side."""
        if not self.implicit:
            return None, ratings * np.float32(STARS_HALF_RANGE) + np.float32(STARS_MIDDLE)
        confidence = np.abs(ratings) * np.float32(self.alpha)
        return confidence, (confidence + np.float32(1)) * (ratings > 0)


@dataclass(frozen=True)
class Rectangle:
    """Some rows, padded with column -1 and rating 0."""

    rows: np.ndarray
    columns: np.ndarray
    ratings: np.ndarray
    ridge: np.ndarray


@dataclass(frozen=True)
class Fixed:
    """The other side: its factors with a last row of zeros, and what every row's matrix shares."""

    factors: np.ndarray
    gram: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray, loss: Loss) -> "Fixed":
        rank = factors.shape[1]
        gram = factors.T @ factors if loss.implicit else np.zeros((rank, rank), np.float32)
        return cls(np.vstack([factors, np.zeros((1, rank), np.float32)]), gram)


def rectangles(ratings: sparse.csr_matrix, loss: Loss) -> Iterator[Rectangle]:
    """The rows that have something to fit. The factors of the others are zero."""
    lengths = np.diff(ratings.indptr)
    liked_before = np.r_[0, np.cumsum(ratings.data > 0)]
    counted = np.diff(liked_before[ratings.indptr]) if loss.implicit else lengths
    # A row's width depends on its length alone, so its sums do not depend on its neighbours.
    step = 2 ** np.maximum(np.log2(np.maximum(lengths, 1)).astype(int) - 3, 0)
    widths = -(-lengths // step) * step
    order = np.flatnonzero(counted)
    order = order[np.argsort(widths[order], kind="stable")]
    columns = np.r_[ratings.indices, -1].astype(np.int32)
    values = np.r_[ratings.data, np.float32(0)].astype(np.float32, copy=False)
    for start, stop in pairwise(np.flatnonzero(np.diff(widths[order], prepend=-1, append=-1))):
        places = np.arange(widths[order[start]])
        height = min(max(_CELLS_AT_A_TIME // len(places), 1), _ROWS_AT_A_TIME)
        for first in range(start, stop, height):
            rows = order[first : min(first + height, stop)]
            at = np.where(places < lengths[rows, None], ratings.indptr[rows, None] + places, -1)
            ridge = (loss.regularization * counted[rows]).astype(np.float32)
            yield Rectangle(rows, columns[at], values[at], ridge)


def normal_equations(block: Rectangle, fixed: Fixed, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """Each row's matrix, and its right-hand side as a row vector."""
    rated = fixed.factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    weighted = rated if weights is None else rated * weights[..., None]
    matrices = weighted.transpose(0, 2, 1) @ rated + fixed.gram
    np.einsum("nii->ni", matrices)[...] += block.ridge[:, None]
    return matrices, targets[:, None] @ rated


def solve(ratings: sparse.csr_matrix, fixed: Fixed, loss: Loss) -> np.ndarray:
    """The exact factors of each row: what MLlib's last step gives a user."""
    factors = np.zeros((ratings.shape[0], len(fixed.gram)), np.float32)
    for block in rectangles(ratings, loss):
        matrices, right = normal_equations(block, fixed, loss)
        if loss.nonnegative:
            factors[block.rows] = list(map(_solve_nonnegative, matrices, right[:, 0]))
        else:
            factors[block.rows] = np.linalg.solve(matrices, right.transpose(0, 2, 1))[..., 0]
    return factors


def _solve_nonnegative(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import lapack
    from scipy.optimize import nnls

    upper = lapack.dpotrf(matrix)[0]
    return nnls(upper, lapack.dtrtrs(upper, right, trans=1)[0], maxiter=50 * len(right))[0]


def improve(block: Rectangle, start: np.ndarray, fixed: Fixed, loss: Loss) -> np.ndarray:
    """Better factors than `start`, in a few cheap steps: all that an inner iteration needs."""
    descend = _coordinate_descent if loss.nonnegative else _conjugate_gradient
    return descend(block, start, fixed, loss)


def _conjugate_gradient(block: Rectangle, x: np.ndarray, fixed: Fixed, loss: Loss) -> np.ndarray:
    rated = fixed.factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)

    def times_matrix(vectors: np.ndarray, minus: np.ndarray | None = None) -> np.ndarray:
        along = (rated @ vectors[..., None])[..., 0]
        if weights is not None:
            along *= weights
        if minus is not None:
            along -= minus
        product = (along[:, None] @ rated)[:, 0] + block.ridge[:, None] * vectors
        return product + (vectors[:, None] @ fixed.gram)[:, 0] if loss.implicit else product

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", a, b)[:, None] + np.float32(1e-30)

    direction = residual = -times_matrix(x, targets)
    error = dot(residual, residual)
    for _ in range(_GRADIENT_STEPS):
        image = times_matrix(direction)
        step = error / dot(direction, image)
        x, residual = x + step * direction, residual - step * image
        before, error = error, dot(residual, residual)
        direction = residual + error / before * direction
    return x


def _coordinate_descent(block: Rectangle, x: np.ndarray, fixed: Fixed, loss: Loss) -> np.ndarray:
    matrices, right = normal_equations(block, fixed, loss)
    x = x.copy()
    for _ in range(_COORDINATE_SWEEPS):
        for i in range(x.shape[1]):
            slope = right[:, 0, i] - np.einsum("ij,ij->i", matrices[:, i], x)
            x[:, i] = np.maximum(x[:, i] + slope / matrices[:, i, i], 0)
    return x
