"""What the default method looks up: posts by term, tags by term, and tags by tag."""

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.corpus import Encoder
from polarspark.kernels.hashtags.similarity import companions
from polarspark.kernels.hashtags.terms import PAIR, WORD
from polarspark.kernels.sparse import (
    column_sums,
    keep_entries,
    presence,
    row_of_entries,
    top_per_row,
    unit_rows,
    with_data,
)
from polarspark.kernels.text.tfidf import inverse_frequency

KIND_WEIGHTS = np.array([1.0, 1.0, 0.65])
HINTS_PER_TERM = 20
LINKS_PER_TAG = 15
DENSE_CELLS = 2**24


class TagIndex:
    """Everything here follows from the two matrices, so a saved model holds only those."""

    def __init__(
        self, encoder: Encoder, post_terms: sparse.csr_matrix, post_tags: sparse.csr_matrix
    ) -> None:
        self.encoder = encoder
        self.post_tags = post_tags
        self.n_posts, self.n_tags = post_tags.shape
        self.term_posts = column_sums(post_terms)
        self.tag_posts = column_sums(post_tags)
        self.idf = inverse_frequency(self.term_posts, self.n_posts).astype(np.float32)

        has_term = presence(post_terms)
        together = has_term.T.tocsr() @ post_tags
        term = row_of_entries(together)
        self.weights = self._term_weights(together, term)
        self.postings = self._postings(has_term)

        weighted = together.data * self.weights[term]
        plain = together.data * self.idf[term] * (encoder.terms.kinds[term] == WORD)
        self.centroid_norms = np.sqrt(column_sums(together, weighted**2)) + 1e-6
        self.word_centroid_norms = np.sqrt(column_sums(together, plain**2)) + 1e-6
        self.tag_terms = column_sums(together, together.data)

        names = encoder.spelling.T.tocsr()
        self.names = keep_entries(names, self.tag_posts[names.indices] > 0)
        self.hints = self._hints(with_data(together, weighted))
        links = companions(post_tags, LINKS_PER_TAG)
        self.links = with_data(links, links.data / (self.tag_posts[row_of_entries(links)] + 2))
        self._keep_counts(together, term)

    def vectors(self, post_terms: sparse.csr_matrix) -> sparse.csr_matrix:
        """Unit vectors over the terms that the index knows."""
        weighted = with_data(post_terms, self.weights[post_terms.indices])
        return unit_rows(keep_entries(weighted, weighted.data > 0))

    def _term_weights(self, together: sparse.csr_matrix, term: np.ndarray) -> np.ndarray:
        """IDF, raised for a term whose posts tend to share a tag."""
        kinds, n = self.encoder.terms.kinds, self.term_posts
        agreeing = np.bincount(term, together.data * (together.data - 1), len(n))
        agreement = (agreeing / np.maximum(n, 1) + 0.06) / (n + 2)
        known = n >= np.where(kinds == PAIR, 2, 1)
        return (self.idf * KIND_WEIGHTS[kinds] * known * agreement**0.25).astype(np.float32)

    def _postings(self, has_term: sparse.csr_matrix) -> sparse.csr_matrix:
        """Terms by posts. Leaving out the commonest terms bounds the work of a query."""
        vectors = self.vectors(has_term)
        longest = np.clip(0.012 * self.n_posts, 1000, 4000)
        return keep_entries(vectors, self.term_posts[vectors.indices] <= longest).T.tocsr()

    def _hints(self, weighted: sparse.csr_matrix) -> sparse.csr_matrix:
        """Terms by tags: the centroids and the names that each term matters most to."""
        boost = self.tag_posts**0.25
        centroids = weighted.data * (boost / self.centroid_norms)[weighted.indices]
        names = self.names.data * boost[self.names.indices] * 0.15
        hints = with_data(weighted, centroids) + with_data(self.names, names)
        return top_per_row(hints, HINTS_PER_TERM)

    def _keep_counts(self, together: sparse.csr_matrix, term: np.ndarray) -> None:
        """Posts per term and tag: dense for terms that go with many tags, else sparse."""
        lengths = np.diff(together.indptr)
        longest = np.argsort(-lengths, kind="stable")[: DENSE_CELLS // self.n_tags]
        longest = longest[lengths[longest] > self.n_tags / 64]
        self.dense_row = np.full(len(lengths), -1, np.int64)
        self.dense_row[longest] = np.arange(len(longest))
        self.dense_counts = together[longest].toarray()
        self.sparse_counts = keep_entries(together, self.dense_row[term] < 0)
