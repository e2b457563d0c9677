"""The first stage of the default method: a short list of tags for each post."""

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.corpus import Posts
from polarspark.kernels.hashtags.index import TagIndex
from polarspark.kernels.sparse import (
    keep_entries,
    rank_in_row,
    row_of_entries,
    same_row,
    top_per_row,
    with_data,
    without_cells,
)

NEIGHBOURS = 60
CANDIDATES = 48
POPULAR = 12


class Candidates:
    """Tags proposed by nearest posts, centroids, the co-occurrence graph, spelling and popularity.

    `tags[post, place]` is a candidate where `filled[post, place]`. A slot is a flat index into
    these two arrays; features are vectors over slots.
    """

    def __init__(self, index: TagIndex, posts: Posts) -> None:
        self.vectors = index.vectors(posts.terms)
        self.neighbours = top_per_row(self.vectors @ index.postings, NEIGHBOURS)
        votes = self.vote_shares(2)
        votes = with_data(self.neighbours, votes) @ index.post_tags
        self.linked = keep_entries(votes, votes.data > 0.02) @ index.links
        self.linked_to_own = posts.tags @ index.links
        spelled = index.encoder.spelled(posts.words)
        self.spelled = keep_entries(spelled, index.tag_posts[spelled.indices] > 0)

        popular = np.zeros(index.n_tags, np.float32)
        commonest = np.argsort(-index.tag_posts, kind="stable")[:POPULAR]
        popular[commonest] = index.tag_posts[commonest] / max(index.n_posts, 1)
        spelled_bonus = 0.05 + 0.03 * np.log(index.tag_posts[self.spelled.indices])
        blend = (
            with_data(self.spelled, spelled_bonus)
            + same_row(3 * popular, len(posts))
            + self.linked_to_own
            + self.linked * 0.5
            + with_data(votes, np.sqrt(votes.data))
            + self.vectors @ index.hints
        )
        if posts.tags.nnz:
            blend = without_cells(blend, posts.tags)
        self.blend = top_per_row(blend, CANDIDATES)

        post, place = row_of_entries(self.blend), rank_in_row(self.blend)
        self.tags = np.zeros((len(posts), CANDIDATES), np.int64)
        self.tags[post, place] = self.blend.indices
        self.filled = np.arange(CANDIDATES) < np.diff(self.blend.indptr)[:, None]
        self._place_of = np.zeros((len(posts), index.n_tags), np.int8)
        self._place_of[post, self.blend.indices] = place + 1

    def vote_shares(self, sharpness: float) -> np.ndarray:
        """Each neighbour's share of its post's votes."""
        post = row_of_entries(self.neighbours)
        nearest = self.neighbours.data[self.neighbours.indptr[post]]
        weights = (self.neighbours.data / nearest) ** sharpness
        return (weights / np.bincount(post, weights)[post]).astype(np.float32)

    def locate(self, post: np.ndarray, tag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these (post, tag) pairs are candidates, and their slots."""
        place = self._place_of.ravel()[post * np.int64(self._place_of.shape[1]) + tag]
        found = np.flatnonzero(place)
        return found, post[found] * np.int64(CANDIDATES) + place[found] - 1

    def total(self, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(slots, values, self.tags.size)

    def largest(self, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        found = np.zeros(self.tags.size, values.dtype)
        np.maximum.at(found, slots, values)
        return found

    def read(self, matrix: sparse.csr_matrix) -> np.ndarray:
        """A posts-by-tags matrix at the candidates."""
        found, slots = self.locate(row_of_entries(matrix), matrix.indices)
        return self.total(slots, matrix.data[found])

    def per_post(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, CANDIDATES)
