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
_INNER_PIVOTS, _BLOCK_PIVOTS, _MAX_PIVOTS = 3, 10, 1000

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
    """The other side: its factors with a last row of zeros, and their Gram matrix."""

    factors: np.ndarray
    gram: np.ndarray
    eigenvalues: np.ndarray
    eigenvectors: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray) -> "Fixed":
        gram = factors.T @ factors
        values, vectors = np.linalg.eigh(gram)
        padded = np.vstack([factors, np.zeros((1, len(gram)), np.float32)])
        return cls(padded, gram, values.clip(0), vectors)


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
    """Each row's matrix, and its right-hand side."""
    rated = fixed.factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    weighted = rated if weights is None else rated * weights[..., None]
    matrices = weighted.transpose(0, 2, 1) @ rated
    if loss.implicit:
        matrices += fixed.gram
    np.einsum("nii->ni", matrices)[...] += block.ridge[:, None]
    return matrices, (targets[:, None] @ rated)[:, 0]


def solve(ratings: sparse.csr_matrix, fixed: Fixed, loss: Loss) -> np.ndarray:
    """The exact factors of each row: what MLlib's last step gives a user."""
    factors = np.zeros((ratings.shape[0], len(fixed.gram)), np.float32)
    for block in rectangles(ratings, loss):
        if _is_short(block, fixed, loss):
            factors[block.rows] = _solve_short(block, fixed, loss)
            continue
        matrices, right = normal_equations(block, fixed, loss)
        if loss.nonnegative:
            factors[block.rows] = _pivot(matrices, right, right > 0, _MAX_PIVOTS)
        else:
            factors[block.rows] = np.linalg.solve(matrices, right[..., None])[..., 0]
    return factors


def improve(block: Rectangle, start: np.ndarray, fixed: Fixed, loss: Loss) -> np.ndarray:
    """Better factors than `start`, in a few cheap steps: all that an inner iteration needs."""
    if _is_short(block, fixed, loss):
        return _solve_short(block, fixed, loss)
    if not loss.nonnegative:
        return _conjugate_gradient(block, start, fixed, loss)
    matrices, right = normal_equations(block, fixed, loss)
    free = np.where(start.any(axis=1, keepdims=True), start > 0, right > 0)
    return _pivot(matrices, right, free, _INNER_PIVOTS)


def _is_short(block: Rectangle, fixed: Fixed, loss: Loss) -> bool:
    return not loss.nonnegative and 2 * block.columns.shape[1] <= len(fixed.gram)


def _solve_short(block: Rectangle, fixed: Fixed, loss: Loss) -> np.ndarray:
    """Exact factors from a system with an unknown a rating, not a factor (Woodbury's identity).

    The rest of a row's matrix, the ridge and the Gram matrix, is diagonal in the latter's basis.
    """
    (height, width), basis = block.columns.shape, fixed.eigenvectors
    rated = (fixed.factors.take(block.columns.ravel(), axis=0) @ basis).reshape(height, width, -1)
    weights, targets = loss.terms(block.ratings)
    scaled = rated / (block.ridge[:, None] + loss.implicit * fixed.eigenvalues)[:, None]
    matrices = scaled @ rated.transpose(0, 2, 1)
    if weights is not None:
        matrices *= weights[..., None]
    np.einsum("nii->ni", matrices)[...] += 1
    shares = np.linalg.solve(matrices, targets[..., None])
    return (shares.transpose(0, 2, 1) @ scaled)[:, 0] @ basis.T


def _conjugate_gradient(block: Rectangle, x: np.ndarray, fixed: Fixed, loss: Loss) -> np.ndarray:
    """Preconditioned by the matrix that a row would have if it had rated average columns."""
    rated = fixed.factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    ridge, basis, height = block.ridge[:, None], fixed.eigenvectors, len(fixed.factors)
    if weights is None:
        share = ridge / np.float32(loss.regularization * height)
    else:
        share = 1 + weights.sum(axis=1, keepdims=True) / np.float32(height)
    inverse = 1 / (share * fixed.eigenvalues + ridge)

    def times_matrix(vectors: np.ndarray, minus: np.ndarray | None = None) -> np.ndarray:
        along = (rated @ vectors[..., None])[..., 0]
        if weights is not None:
            along *= weights
        if minus is not None:
            along -= minus
        product = (along[:, None] @ rated)[:, 0] + ridge * vectors
        return product + vectors @ fixed.gram if loss.implicit else product

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", a, b)[:, None] + np.float32(1e-30)

    residual, direction, error = -times_matrix(x, targets), np.zeros_like(x), np.ones_like(ridge)
    for _ in range(_GRADIENT_STEPS):
        guess = (residual @ basis * inverse) @ basis.T
        before, error = error, dot(residual, guess)
        direction = guess + error / before * direction
        image = times_matrix(direction)
        step = error / dot(direction, image)
        x, residual = x + step * direction, residual - step * image
    return x


def _pivot(matrices: np.ndarray, right: np.ndarray, free: np.ndarray, steps: int) -> np.ndarray:
    """Non-negative least squares by block principal pivoting; `free` is a first guess of x > 0."""
    x, rows, identity = (
        np.zeros_like(right),
        np.arange(len(right)),
        np.eye(right.shape[1], dtype=bool),
    )
    for step in range(steps):
        reduced = matrices * (free[:, :, None] & free[:, None] | identity)
        x[rows] = solved = np.linalg.solve(reduced, (right * free)[..., None])[..., 0]
        slope = right - (matrices @ solved[..., None])[..., 0]
        wrong = np.where(free, solved < 0, slope > 1e-5 * np.abs(right).max(axis=1, keepdims=True))
        if step >= _BLOCK_PIVOTS:  # swapping all at once may cycle; one at a time cannot
            wrong &= wrong.cumsum(axis=1) == 1
        if not (left := wrong.any(axis=1)).any():
            break
        rows, matrices, right, free = rows[left], matrices[left], right[left], (free ^ wrong)[left]
    return x.clip(0)
