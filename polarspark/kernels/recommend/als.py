"""One side of ALS: given the other side's factors, the least-squares factors of some rows.

The loss is MLlib's. Rows of nearly equal length are padded into rectangles, so that all the work
is batched BLAS on blocks that fit the cache.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import keep_entries

_CELLS_AT_A_TIME = 32_000
_ROWS_AT_A_TIME = 2048
_STARTS = 2**14
_FEW_RATINGS = 1_000_000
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

    @cached_property
    def rotated(self) -> np.ndarray:
        """The factors in the basis of the eigenvectors."""
        return self.factors @ self.eigenvectors

    @classmethod
    def of(cls, factors: np.ndarray) -> "Fixed":
        gram = factors.T @ factors
        values, vectors = np.linalg.eigh(gram)
        padded = np.vstack([factors, np.zeros((1, len(gram)), np.float32)])
        return cls(padded, gram, values.clip(0), vectors)


def rectangles(
    ratings: sparse.csr_matrix, loss: Loss, *, is_part: bool = False
) -> Iterator[Rectangle]:
    """The rows that have something to fit. The factors of the others are zero.

    If this `is_part` of each row, one without a like is kept: it may have some elsewhere.
    """
    if loss.implicit and not ratings.data.all():  # a rating on the midpoint weighs nothing
        ratings = keep_entries(ratings, ratings.data != 0)
    lengths = np.diff(ratings.indptr)
    counted = lengths
    if loss.implicit:
        counted = np.diff(np.searchsorted(np.flatnonzero(ratings.data > 0), ratings.indptr))
    # A row's width depends on its length alone, so its sums do not depend on its neighbours.
    step = 2 ** np.maximum(np.log2(np.maximum(lengths, 1)).astype(int) - 3, 0)
    widths = -(-lengths // step) * step
    order = np.flatnonzero(lengths if is_part else counted)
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
    matrices, right = own_terms(block, fixed.factors, loss)
    if loss.implicit:
        matrices += fixed.gram
    return matrices, right


def own_terms(block: Rectangle, factors: np.ndarray, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
    """What a row's own ratings add to its normal equations. The parts of a row simply add up."""
    rated = factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    weighted = rated if weights is None else rated * weights[..., None]
    matrices = weighted.transpose(0, 2, 1) @ rated
    np.einsum("nii->ni", matrices)[...] += block.ridge[:, None]
    return matrices, _each_times(targets, rated)


def solve(ratings: sparse.csr_matrix, fixed: Fixed, loss: Loss) -> np.ndarray:
    """The exact factors of each row: what MLlib's last step gives a user."""
    factors = np.zeros((ratings.shape[0], len(fixed.gram)), np.float32)
    for block in rectangles(ratings, loss):
        factors[block.rows] = solve_block(block, fixed, loss)
    return factors


def solve_block(block: Rectangle, fixed: Fixed, loss: Loss) -> np.ndarray:
    if _is_short(block, fixed, loss):
        return _solve_short(block, fixed, loss)
    return solve_equations(*normal_equations(block, fixed, loss), loss)


def solve_equations(matrices: np.ndarray, right: np.ndarray, loss: Loss) -> np.ndarray:
    if loss.nonnegative:
        return _pivot(matrices, right, right > 0, _MAX_PIVOTS)
    return np.linalg.solve(matrices, right[..., None])[..., 0]


def steps_for(half_iteration: int, loss: Loss, n_ratings: int) -> int:
    """After two iterations the factors move so little that fewer steps follow them nearly as well.

    With few ratings, that would save too little time to be worth it.
    """
    if half_iteration < 4 or n_ratings < _FEW_RATINGS:
        return 3
    return 1 if loss.implicit else 2


def random_start(keys: np.ndarray, rank: int, seed: int, loss: Loss) -> np.ndarray:
    """A random unit vector for each user, as in MLlib.

    It follows from their key alone, so a refit with a few more users starts nearly as the last did.
    """
    starts = np.random.default_rng(seed).standard_normal((_STARTS, rank), np.float32)
    starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    if not loss.implicit:  # many users share each vector, and their common mean slows this fit
        starts = np.vstack([starts, -starts])
    return starts[keys.view(np.uint64) % np.uint64(len(starts))]


def improve(
    block: Rectangle, start: np.ndarray, fixed: Fixed, loss: Loss, steps: int = 3
) -> np.ndarray:
    """Better factors than `start`, in a few cheap steps: all that an inner iteration needs."""
    if _is_short(block, fixed, loss):
        return _solve_short(block, fixed, loss)
    if not loss.nonnegative:
        return _conjugate_gradient(block, start, fixed, loss, steps)
    matrices, right = normal_equations(block, fixed, loss)
    free = np.where(start.any(axis=1, keepdims=True), start > 0, right > 0)
    return _pivot(matrices, right, free, _INNER_PIVOTS)


def _is_short(block: Rectangle, fixed: Fixed, loss: Loss) -> bool:
    return not loss.nonnegative and 2 * block.columns.shape[1] <= len(fixed.gram)


def _solve_short(block: Rectangle, fixed: Fixed, loss: Loss) -> np.ndarray:
    """Exact factors from a system with an unknown a rating, not a factor (Woodbury's identity).

    The rest of a row's matrix, the ridge and the Gram matrix, is diagonal in the latter's basis.
    """
    rated = fixed.rotated.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    scaled = rated / (block.ridge[:, None] + loss.implicit * fixed.eigenvalues)[:, None]
    matrices = scaled @ rated.transpose(0, 2, 1)
    if weights is not None:
        matrices *= weights[..., None]
    np.einsum("nii->ni", matrices)[...] += 1
    shares = np.linalg.solve(matrices, targets[..., None])
    return _each_times((shares.transpose(0, 2, 1) @ scaled)[:, 0], fixed.eigenvectors.T)


def _each_times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, a row at a time. In one product, BLAS would round a row by its place in the
    block, and so by the size of the cluster.
    """
    return (rows[:, None] @ matrix)[:, 0]


def _conjugate_gradient(
    block: Rectangle, x: np.ndarray, fixed: Fixed, loss: Loss, steps: int
) -> np.ndarray:
    """Preconditioned by the matrix that a row would have if it had rated average columns."""
    rated = fixed.factors.take(block.columns, axis=0)
    weights, targets = loss.terms(block.ratings)
    ridge, basis, height = block.ridge[:, None], fixed.eigenvectors, len(fixed.factors)
    if weights is None:
        share = ridge / np.float32(loss.regularization * height)
    else:
        share = 1 + weights.sum(axis=1, keepdims=True) / np.float32(height)
    inverse = 1 / (share * fixed.eigenvalues + ridge)

    def times_matrix(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half of the product: the vectors along each rating, that weighted, and all the rest."""
        along = (rated @ vectors[..., None])[..., 0]
        rest = ridge * vectors
        if loss.implicit:
            rest += _each_times(vectors, fixed.gram)
        return along, along if weights is None else along * weights, rest

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", a, b)[:, None] + np.float32(1e-30)

    _, weighted, rest = times_matrix(x)
    residual = _each_times(targets - weighted, rated) - rest
    direction, error = np.zeros_like(x), np.ones_like(ridge)
    for left in reversed(range(steps)):
        guess = _each_times(_each_times(residual, basis) * inverse, basis.T)
        before, error = error, dot(residual, guess)
        direction = guess + error / before * direction
        along, weighted, rest = times_matrix(direction)
        step = error / (dot(along, weighted) + dot(direction, rest))
        x = x + step * direction
        if left:
            residual = residual - step * (_each_times(weighted, rated) + rest)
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
