"""Items as TF-IDF vectors, with the lectures' variants of both weights."""

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import row_of_entries, unit_rows, with_data


def term_weights(counts: sparse.csr_matrix, variant: str, k: float = 0.5) -> np.ndarray:
    """The weight of each stored count; `k` belongs to double normalization."""
    if variant == "binary":
        return np.ones_like(counts.data)
    if variant == "log":
        return 1 + np.log(counts.data)
    if variant == "double":
        return k + (1 - k) * counts.data / _row_maxima(counts)
    return counts.data


def inverse_weights(counts: sparse.csr_matrix, variant: str) -> np.ndarray:
    """The inverse document frequency that goes with each stored count."""
    total = counts.shape[0]
    having = np.bincount(counts.indices)[counts.indices].astype(np.float64)
    if variant == "unary":
        return np.ones_like(having)
    if variant == "smooth":
        return np.log1p(total / having)
    if variant == "max":
        return np.log1p(_row_maxima(with_data(counts, having)) / having)
    if variant == "probabilistic":  # as usual, a term of most items counts 0 and not against
        return np.log(np.maximum((total - having) / having, 1))
    return np.log(total / having)


def item_vectors(counts: sparse.csr_matrix, tf: str, idf: str, k: float) -> sparse.csr_matrix:
    weights = term_weights(counts, tf, k) * inverse_weights(counts, idf)
    vectors = with_data(counts, weights.astype(np.float32)).copy()
    vectors.eliminate_zeros()
    return unit_rows(vectors)


def _row_maxima(matrix: sparse.csr_matrix) -> np.ndarray:
    return matrix.max(axis=1).toarray().ravel()[row_of_entries(matrix)]
