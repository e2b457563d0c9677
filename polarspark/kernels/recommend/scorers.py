"""What each model contributes: scores. All are linear, as `profile(users) @ weights`.

A profile is worked out from a user's ratings when it is needed, and never stored. So a user who
was not in training is scored by the very code that scores the others.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from polarspark.kernels.recommend import als
from polarspark.kernels.similarity import Similarity, nearest, row_blocks, squared_lengths
from polarspark.kernels.sparse import unit_rows, with_data
from polarspark.kernels.users import Users

Matrix = Any  # a NumPy array or a SciPy CSR matrix


class Scorer(Protocol):
    @property
    def weights(self) -> Matrix:
        """Profile dimensions by the first so many items. Any later item scores 0."""

    def profile(self, users: Users) -> Matrix:
        """A row a user; all zeros if the model can say nothing about them."""

    def explain(
        self, user: Users, profile: Matrix, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sources (rated items, or neighbours), and what each adds to the score of each item."""

    def similar(self, items: np.ndarray) -> np.ndarray:
        """How alike these items are to each column of `weights`."""


def dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _first_columns(ratings: sparse.csr_matrix, count: int) -> sparse.csr_matrix:
    return ratings if ratings.shape[1] == count else ratings[:, :count]


def _cells(weights: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if sparse.issparse(weights):
        return weights[rows][:, columns].toarray()
    return weights[np.ix_(rows, columns)]


def _positive_part(ratings: sparse.csr_matrix) -> sparse.csr_matrix:
    liked = with_data(ratings, np.maximum(ratings.data, 0)).copy()
    liked.eliminate_zeros()
    return liked


@dataclass(frozen=True)
class Factors:
    """ALS: a user's factors are the exact least-squares fit to their ratings."""

    items: np.ndarray
    loss: als.Loss

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ascontiguousarray(self.items.T)

    @cached_property
    def _fixed(self) -> als.Fixed:
        return als.Fixed.of(self.items)

    @cached_property
    def _directions(self) -> np.ndarray:
        return self.items / np.maximum(np.linalg.norm(self.items, axis=1, keepdims=True), 1e-30)

    def profile(self, users: Users) -> np.ndarray:
        return als.solve(_first_columns(users.ratings, len(self.items)), self._fixed, self.loss)

    def explain(
        self, user: Users, profile: Matrix, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # Hu, Koren and Volinsky (2008), section 5: the factors are linear in the ratings' terms.
        known = user.ratings.indices < len(self.items)
        rated, ratings = user.ratings.indices[known], user.ratings.data[known]
        counted = np.count_nonzero(ratings > 0) if self.loss.implicit else len(rated)
        ridge = np.array([self.loss.regularization * counted], np.float32)
        block = als.Rectangle(np.zeros(1, int), rated[None], ratings[None], ridge)
        matrix = als.normal_equations(block, self._fixed, self.loss)[0][0]
        free = np.flatnonzero(profile[0])  # a non-negative fit holds the other factors at zero
        toward = np.linalg.solve(matrix[np.ix_(free, free)], self.items[items][:, free].T)
        return rated, self.loss.terms(ratings)[1][:, None] * (self.items[rated][:, free] @ toward)

    def similar(self, items: np.ndarray) -> np.ndarray:
        return self._directions[items] @ self._directions.T


@dataclass(frozen=True)
class ItemWeights:
    """EASE and item-knn: each liked item votes for other items, the more the better liked."""

    weights: Matrix

    def profile(self, users: Users) -> sparse.csr_matrix:
        return _positive_part(_first_columns(users.ratings, self.weights.shape[0]))

    def explain(
        self, user: Users, profile: Matrix, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return profile.indices, profile.data[:, None] * _cells(self.weights, profile.indices, items)

    def similar(self, items: np.ndarray) -> np.ndarray:
        return dense(self.weights[items])


@dataclass(frozen=True)
class Neighbours:
    """user-knn: the most similar users of a pool vote for what they liked."""

    pool: sparse.csr_matrix
    keys: np.ndarray
    similarity: Similarity
    neighbours: int

    @cached_property
    def weights(self) -> sparse.csr_matrix:
        return _positive_part(self.pool)

    @cached_property
    def _pool(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        vectors = self.similarity.vectors(self.pool)
        return vectors.T.tocsr(), squared_lengths(vectors)

    def similarities(self, users: Users) -> np.ndarray:
        """Users by members of the pool. Nobody is their own neighbour."""
        vectors = self.similarity.vectors(_first_columns(users.ratings, self.pool.shape[1]))
        by_item, squares = self._pool
        alike = self.similarity.of((vectors @ by_item).toarray(), squared_lengths(vectors), squares)
        alike[users.keys[:, None] == self.keys] = 0
        return alike

    def profile(self, users: Users) -> sparse.csr_matrix:
        blocks = row_blocks(len(users), len(self.keys))
        near = [nearest(self.similarities(users[rows]), self.neighbours) for rows in blocks]
        return sparse.vstack(near, format="csr")

    def explain(
        self, user: Users, profile: Matrix, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return ItemWeights(self.weights).explain(user, profile, items)

    @cached_property
    def _fans(self) -> sparse.csr_matrix:
        return unit_rows(self.weights.T.tocsr())

    def similar(self, items: np.ndarray) -> np.ndarray:
        return (self._fans[items] @ self._fans.T).toarray()


@dataclass(frozen=True)
class Content:
    """The cosine between an item's TF-IDF vector and the sum of those that the user rated."""

    vectors: sparse.csr_matrix

    @cached_property
    def weights(self) -> sparse.csr_matrix:
        return self.vectors.T.tocsr()

    def profile(self, users: Users) -> sparse.csr_matrix:
        return unit_rows(self._liked(users) @ self.vectors)

    def _liked(self, users: Users) -> sparse.csr_matrix:
        return _positive_part(_first_columns(users.ratings, self.vectors.shape[0]))

    def explain(
        self, user: Users, profile: Matrix, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        liked = self._liked(user)
        parts = self.vectors[liked.indices]
        length = np.linalg.norm(parts.T @ liked.data)
        cosines = (parts @ self.vectors[items].T).toarray()
        return liked.indices, liked.data[:, None] / length * cosines

    def similar(self, items: np.ndarray) -> np.ndarray:
        return (self.vectors[items] @ self.weights).toarray()
