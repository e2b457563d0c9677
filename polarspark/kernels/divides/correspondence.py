"""Correspondence analysis of who meets what. Camps from clicks, blocs and taste all rest on it.

Take each cell of the 0/1 matrix, less what the user's and the item's degrees alone would give, and
divide by the roots of those degrees. The leading singular vectors of that are the axes. Degrees are
raised first, or small cliques would take the leading axes. The dense matrix is never formed.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import column_sums, presence, row_of_entries

_SPARE_AXES, _SWAP_ROUNDS = 8, 10


@dataclass(frozen=True)
class Axes:
    """`traits` is items by axes; a user's place is the mean trait of their items, 0 on average.

    That place times `lifts` says how much more often than everybody such a user meets each item:
    0 is as often, and -1 is never.
    """

    traits: np.ndarray
    lifts: np.ndarray
    strengths: np.ndarray  # the squared singular values, falling
    inertia: float  # what all axes together would sum to


def leading_axes(
    met: sparse.csr_matrix, rank: int, seed: int, *, steps: int = 6, damping: float = 1
) -> Axes:
    """Of a float32 matrix with 1 in each stored cell, by `steps` of subspace iteration.

    An item's degree is raised by `damping` times the mean. Axes that the matrix lacks are 0.
    """
    of_user, of_item = np.diff(met.indptr).astype(np.float32), column_sums(met)
    shares = of_item / np.float32(max(met.nnz, 1))
    user_weights = 1 / (of_user + np.float32(max(met.nnz / max(len(of_user), 1), 1)))
    item_weights = (of_item + np.float32(damping * max(of_item.mean(), 1)))[:, None] ** -0.5

    def times_covariance(vectors: np.ndarray) -> np.ndarray:
        weighted = vectors * item_weights
        places = (met @ weighted - np.outer(of_user, shares @ weighted)) * user_weights[:, None]
        return (met.T @ places - np.outer(shares, of_user @ places)) * item_weights

    start = np.random.default_rng(seed).normal(size=(len(shares), rank + _SPARE_AXES))
    images = start.astype(np.float32)
    for _ in range(steps):
        basis = np.linalg.qr(images)[0]
        images = times_covariance(basis)
    strengths, turn = np.linalg.eigh(basis.T @ images)
    lacking = max(rank - len(strengths), 0)
    strengths = np.pad(strengths[::-1][:rank], (0, lacking))
    is_real = strengths > 1e-7
    vectors = np.pad(basis @ turn[:, ::-1][:, :rank], ((0, 0), (0, lacking))) * is_real
    traits = vectors * item_weights
    lifts = vectors / (item_weights * np.where(shares > 0, shares, np.inf)[:, None])

    squared = item_weights[:, 0] ** 2
    by_user = met @ squared - 2 * of_user * (met @ (shares * squared))
    inertia = user_weights @ (by_user + of_user**2 * (shares**2 @ squared))
    return Axes(traits - shares @ traits, lifts, strengths * is_real, float(inertia))


def shuffled(met: sparse.csr_matrix, seed: int) -> sparse.csr_matrix:
    """What chance would give: every user and item keeps its degree, and nothing else.

    In each round, cells pair up at random and swap their columns, unless a new cell is taken. A
    hash table says which are; when it errs, one swap fewer is made.
    """
    rng, half = np.random.default_rng(seed), met.nnz // 2
    order = rng.permutation(met.nnz)
    rows, columns = row_of_entries(met)[order], met.indices[order]
    starts = rows.astype(np.int64) * met.shape[1]
    size = min(met.shape[0] * met.shape[1], 16 * met.nnz + 1)
    for _ in range(_SWAP_ROUNDS if half else 0):
        shift = rng.integers(half)
        partners = np.r_[np.roll(columns[half : 2 * half], shift), np.roll(columns[:half], -shift)]
        wanted = (starts[: 2 * half] + partners) % size
        claims, tickets = np.zeros(size, np.uint16), rng.integers(1, 2**16, 2 * half, np.uint16)
        claims[wanted] = tickets
        claims[(starts + columns) % size] = 0
        is_free = claims[wanted] == tickets
        is_swapped = is_free[:half] & np.roll(is_free[half:], shift)
        np.copyto(
            columns[: 2 * half], partners, where=np.r_[is_swapped, np.roll(is_swapped, -shift)]
        )
    return presence(sparse.csr_matrix((met.data, (rows, columns)), met.shape))


def commonest(met: sparse.csr_matrix, at_least: int, at_most: int) -> np.ndarray:
    """The columns of the `at_most` most met items, of those that `at_least` users met."""
    counts = column_sums(met)
    leading = np.argsort(-counts, kind="stable")[:at_most]
    return np.sort(leading[counts[leading] >= at_least])


def widened(rows: np.ndarray, items: np.ndarray, n_items: int) -> np.ndarray:
    """A row for every item, from the rows of some `items`; the others get zeros."""
    whole = np.zeros((n_items, *rows.shape[1:]), rows.dtype)
    whole[items] = rows
    return whole
