"""How alike two users or two items are, by the four measures of Amer-Yahia's lectures."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import with_data
from polarspark.kernels.top_k import top_k
from polarspark.kernels.users import minus_row_means


@dataclass(frozen=True)
class Similarity:
    """`zero` is where a rating of 0 lies on the centred scale; only plain cosine needs it."""

    measure: str
    zero: float = 0.0

    def vectors(self, ratings: sparse.csr_matrix) -> sparse.csr_matrix:
        """Users by items, holding what the measure compares."""
        if self.measure == "jaccard":
            values = np.ones_like(ratings.data)
        elif self.measure == "rounded":
            values = (ratings.data >= 0).astype(np.float32)
        elif self.measure == "centred":
            values = minus_row_means(ratings, ratings.data)
            values[np.abs(values) < 1e-6] = 0  # rounding must not pass for a taste
        else:
            values = ratings.data - np.float32(self.zero)
        vectors = with_data(ratings, values).copy()
        vectors.eliminate_zeros()
        return vectors

    def of(self, dots: np.ndarray, squares: np.ndarray, other_squares: np.ndarray) -> np.ndarray:
        """Similarities from dot products and the squared lengths of their rows and columns."""
        if self.measure == "jaccard":
            return dots / np.maximum(squares[:, None] + other_squares - dots, 1)
        dots *= _inverse_root(squares)[:, None]
        dots *= _inverse_root(other_squares)
        return dots


def _inverse_root(squares: np.ndarray) -> np.ndarray:
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


def squared_lengths(vectors: sparse.csr_matrix) -> np.ndarray:
    return with_data(vectors, vectors.data**2) @ np.ones(vectors.shape[1], np.float32)


def nearest(similarities: np.ndarray, k: int, at_least: float = 0) -> sparse.csr_matrix:
    """Each row's k greatest similarities, of those that are positive and reach `at_least`."""
    items, values = top_k(similarities, k)
    kept = (values > 0) & (values >= at_least)
    ends = np.r_[0, np.cumsum(kept.sum(axis=1))]
    return sparse.csr_matrix((values[kept], items[kept], ends), similarities.shape)


def row_blocks(rows: int, width: int, cells: int = 2**22) -> list[slice]:
    """Slices of `rows` such that a dense block of that `width` stays near `cells`.

    A very wide block may take eight times that: a product of only a few rows wastes the BLAS.
    """
    fitting = cells / max(width, 1)
    height = int(max(1, min(fitting, 4096), min(8 * fitting, 32)))
    return [slice(start, min(start + height, rows)) for start in range(0, rows, height)]
