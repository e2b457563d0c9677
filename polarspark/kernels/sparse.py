"""The few operations on sparse rows that SciPy lacks, and how a sparse matrix is stored."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse


def row_of_entries(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_data(matrix: sparse.csr_matrix, data: np.ndarray) -> sparse.csr_matrix:
    """Other values in the same cells."""
    return sparse.csr_matrix((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_rows(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Each row scaled to length 1; an empty row stays empty."""
    squares = np.ravel(with_data(matrix, (matrix.data**2).astype(np.float64)).sum(axis=1))
    norms = np.sqrt(np.where(squares > 0, squares, 1)).astype(matrix.dtype)
    return with_data(matrix, matrix.data / np.repeat(norms, np.diff(matrix.indptr)))


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `start .. start + length`, one after the other."""
    ends = np.cumsum(lengths)
    places = np.repeat(starts - (ends - lengths), lengths)
    places += np.arange(len(places))
    return places


def top_per_row(matrix: sparse.csr_matrix, k: int) -> sparse.csr_matrix:
    """The `k` largest entries of each row, largest first; ties go to the lower column."""
    data, bounds = matrix.data, matrix.indptr
    lengths = np.diff(bounds)
    floors = np.full(len(lengths), -np.inf, data.dtype)
    for row in np.flatnonzero(lengths > k).tolist():
        floors[row] = np.partition(data[bounds[row] : bounds[row + 1]], -k)[-k]
    kept = np.flatnonzero(data >= np.repeat(floors, lengths))
    starts = np.searchsorted(kept, bounds)
    rows = np.repeat(np.arange(len(lengths)), np.diff(starts))
    kept = kept[np.lexsort((matrix.indices[kept], -data[kept], rows))]
    lengths = np.minimum(lengths, k)
    kept = kept[spans(starts[:-1], lengths)]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    return sparse.csr_matrix((data[kept], matrix.indices[kept], bounds), shape=matrix.shape)


def rank_in_row(matrix: sparse.csr_matrix) -> np.ndarray:
    """The place of each stored entry in its row, from 0."""
    return np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))


def presence(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """1 in every stored cell."""
    return with_data(matrix, np.ones(matrix.nnz, np.float32))


def keep_entries(matrix: sparse.csr_matrix, keep: np.ndarray) -> sparse.csr_matrix:
    """The stored entries where `keep` is true, in their order."""
    kept = np.flatnonzero(keep)
    parts = matrix.data[kept], matrix.indices[kept], np.searchsorted(kept, matrix.indptr)
    return sparse.csr_matrix(parts, shape=matrix.shape)


def cell_keys(matrix: sparse.csr_matrix) -> np.ndarray:
    """One number for each stored cell; ascending if the matrix has sorted indices."""
    return row_of_entries(matrix).astype(np.int64) * matrix.shape[1] + matrix.indices


def find_sorted(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The place of each key in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(keys.shape, -1)
    places = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[places] == keys, places, -1)


def without_cells(matrix: sparse.csr_matrix, banned: sparse.csr_matrix) -> sparse.csr_matrix:
    return keep_entries(matrix, find_sorted(np.sort(cell_keys(banned)), cell_keys(matrix)) < 0)


def same_row(row: np.ndarray, n_rows: int) -> sparse.csr_matrix:
    """The non-zero entries of a vector, in each of `n_rows` rows."""
    columns = np.flatnonzero(row)
    bounds = np.arange(n_rows + 1) * len(columns)
    parts = np.tile(row[columns], n_rows), np.tile(columns, n_rows), bounds
    return sparse.csr_matrix(parts, shape=(n_rows, len(row)))


def column_sums(matrix: sparse.csr_matrix, data: np.ndarray | None = None) -> np.ndarray:
    """The sum of `data` in each column; without it, the number of entries."""
    return np.bincount(matrix.indices, data, matrix.shape[1]).astype(np.float32)


def to_arrays(matrix: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A matrix for a file: its values, their columns, and where each row starts."""
    return matrix.data, matrix.indices, matrix.indptr


def from_arrays(arrays: Sequence[np.ndarray], width: int) -> sparse.csr_matrix:
    """The inverse of `to_arrays`. Arrays that make no matrix raise a ValueError."""
    values, columns, starts = arrays
    matrix = sparse.csr_matrix((values, columns, starts), (len(starts) - 1, width))
    matrix.check_format()
    return matrix


def to_binary_rows(matrix: sparse.csr_matrix, dtype: type = np.float32) -> list[pa.Array]:
    """A matrix for a table: each row's columns (int32) and its values, as two binary columns.

    Arrow lays out a binary column just as CSR does, so neither direction loops over the rows.
    """

    def column(cells: np.ndarray) -> pa.Array:
        offsets = matrix.indptr.astype(np.int32) * np.int32(cells.itemsize)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(cells)]
        return pa.Array.from_buffers(pa.binary(), matrix.shape[0], buffers)

    return [column(matrix.indices.astype(np.int32)), column(matrix.data.astype(dtype))]


def from_binary_rows(
    columns: pa.Array, values: pa.Array, width: int, dtype: type = np.float32
) -> sparse.csr_matrix:
    """The inverse of `to_binary_rows`, without a copy. A null row is an empty one."""
    (indices, starts), (data, _) = _cells(columns, np.int32), _cells(values, dtype)
    return sparse.csr_matrix((data, indices, starts), (len(columns), width))


def _cells(column: pa.Array, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, data = column.cast(pa.binary()).buffers()
    starts = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1]
    starts = starts // np.dtype(dtype).itemsize
    cells: np.ndarray = np.frombuffer(data or b"", dtype, starts[-1])
    return cells[starts[0] :], starts - starts[0]
