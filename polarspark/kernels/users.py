"""A block of users and what they rated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import cell_keys, find_sorted


@dataclass(frozen=True)
class Users:
    """`ratings` is users by items, centred and scaled to -1..1. A stored 0 is a rating.

    `keys` are hashes of the users' ids.
    """

    ratings: sparse.csr_matrix
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice) -> Users:
        start, stop, _ = rows.indices(len(self))
        if stop - start == len(self):  # making a matrix costs a single request as much as scoring
            return self
        ends = self.ratings.indptr[start : stop + 1]
        held = slice(ends[0], ends[-1])
        parts = (self.ratings.data[held], self.ratings.indices[held], ends - ends[0])
        return Users(
            sparse.csr_matrix(parts, (stop - start, self.ratings.shape[1])), self.keys[rows]
        )

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.ratings.indptr)

    def draw(self, seed: int) -> np.ndarray:
        """A number in [0, 1) for each user that depends only on their id and the seed."""
        mixed = self.keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        return (mixed >> np.uint64(11)) / 2.0**53


def row_sums(matrix: sparse.csr_matrix, values: np.ndarray) -> np.ndarray:
    """The sum over each row of `values`, which has one for each stored cell."""
    cells = sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
    return cells @ np.ones(matrix.shape[1], np.result_type(values, np.float32))


def minus_row_means(matrix: sparse.csr_matrix, values: np.ndarray) -> np.ndarray:
    counts = np.diff(matrix.indptr)
    means = row_sums(matrix, values) / np.maximum(counts, 1).astype(values.dtype)
    return values - np.repeat(means, counts)


def values_at(matrix: sparse.csr_matrix, cells: sparse.csr_matrix) -> np.ndarray:
    """The value of `matrix` in each stored cell of `cells`, or NaN where it has none."""
    matrix = matrix.sorted_indices()
    return np.append(matrix.data, np.nan)[find_sorted(cell_keys(matrix), cell_keys(cells))]


def overlay(newer: sparse.csr_matrix, older: sparse.csr_matrix) -> sparse.csr_matrix:
    """The cells of both; where both have one, the newer."""
    new, old = newer.tocoo(), older.tocoo()
    rows, columns = np.r_[new.row, old.row], np.r_[new.col, old.col]
    _, first = np.unique(rows.astype(np.int64) * newer.shape[1] + columns, return_index=True)
    cells = (np.r_[new.data, old.data][first], (rows[first], columns[first]))
    return sparse.csr_matrix(cells, newer.shape)
