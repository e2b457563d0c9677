"""The methods of Badami (2017), chapter 6: find similar posts, and count their tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.corpus import Encoder, Posts
from polarspark.kernels.hashtags.similarity import companions, nearest_rows
from polarspark.kernels.similarity import nearest
from polarspark.kernels.sparse import (
    column_sums,
    keep_entries,
    presence,
    rank_in_row,
    top_per_row,
    unit_rows,
    with_data,
)
from polarspark.kernels.text.tfidf import inverse_frequency

BLOCK_CELLS = 2**22
LINKS_PER_TAG = 20
LINK_SIMILARITY = 0.3
LINKED_TAGS = 10_000
NMF_ITERATIONS = 40
PROJECTION_STEPS = 100


class WordSpace:
    """Unit TF-IDF vectors over words, without stop words."""

    def __init__(self, encoder: Encoder, post_terms: sparse.csr_matrix) -> None:
        words = encoder.terms.words
        n_posts = column_sums(post_terms)[: len(words)]
        wanted = encoder.terms.is_content_word & (n_posts > 0)
        self.idf = (inverse_frequency(n_posts, post_terms.shape[0]) * wanted).astype(np.float32)

    def vectors(self, post_terms: sparse.csr_matrix) -> sparse.csr_matrix:
        counts = post_terms[:, : len(self.idf)]
        weighted = with_data(counts, counts.data * self.idf[counts.indices])
        return unit_rows(keep_entries(weighted, weighted.data > 0))


def project(rows: sparse.csr_matrix, basis: np.ndarray) -> np.ndarray:
    """Non-negative H with `rows` ≈ H @ basis.T: NMF's update with one factor held fixed."""
    basis = basis.astype(float)
    target, gram = rows @ basis, basis.T @ basis
    factors = np.ones_like(target)
    for _ in range(PROJECTION_STEPS):
        factors = np.maximum(factors * target / (factors @ gram + 1e-12), 1e-30)
    return np.where(target > 0, factors, 0)


def factorize(
    method: str, words: sparse.csr_matrix, post_tags: sparse.csr_matrix, n_factors: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Posts by factors and words by factors: equations 6.4 (mixed) and 6.7-6.8 (asymmetric)."""
    from sklearn.decomposition import non_negative_factorization

    idf = inverse_frequency(column_sums(post_tags), words.shape[0]).astype(np.float32)
    tags = unit_rows(with_data(post_tags, idf[post_tags.indices]))
    parts = {"nmf": [words], "mixed-nmf": [words, tags], "asymmetric-nmf": [tags]}[method]
    matrix = sparse.hstack(parts, format="csr")
    if not matrix.nnz:
        return np.zeros((words.shape[0], 1), np.float32), np.zeros((words.shape[1], 1), np.float32)
    posts, basis, _ = non_negative_factorization(
        matrix,
        n_components=min(n_factors, *matrix.shape),
        init="nndsvda",
        max_iter=NMF_ITERATIONS,
        tol=0,  # the number of iterations is a budget, and reaching it is worth no warning
        random_state=seed,
    )
    if method == "asymmetric-nmf":
        return posts, project(words.T.tocsr(), posts).astype(np.float32)
    return posts, basis.T[: words.shape[1]]


def _unit(factors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(factors.astype(float), axis=1, keepdims=True)
    return factors / np.where(norms > 0, norms, 1)


class Search:
    """Cosine neighbours among words or, given `latent` from `factorize`, among factors."""

    def __init__(
        self, space: WordSpace, post_terms: sparse.csr_matrix, latent: Sequence[np.ndarray] = ()
    ) -> None:
        self.space = space
        self.basis = latent[1] if latent else None
        self.columns = _unit(latent[0]).T if latent else space.vectors(post_terms).T.tocsr()

    def nearest(self, posts: Posts, k: int) -> sparse.csr_matrix:
        """Posts by indexed posts, nearest first. Only a few rows are compared at a time."""
        vectors = self.space.vectors(posts.terms)
        step = max(BLOCK_CELLS // self.columns.shape[1], 1)
        cuts = [slice(start, start + step) for start in range(0, len(posts), step)]
        if self.basis is None:
            blocks = [top_per_row(vectors[cut] @ self.columns, k) for cut in cuts]
        else:
            factors = _unit(project(vectors, self.basis))
            cosines = ((factors[cut] @ self.columns).astype(np.float32) for cut in cuts)
            blocks = [nearest(block, k, 1e-9) for block in cosines]
        return sparse.vstack(blocks, format="csr")


def tag_links(
    widen: str, words: sparse.csr_matrix, post_tags: sparse.csr_matrix
) -> sparse.csr_matrix:
    """Tags by tags: 1 for each link of the chosen graph."""
    n_tags = post_tags.shape[1]
    if widen == "none":
        return sparse.csr_matrix((n_tags, n_tags), dtype=np.float32)
    if widen == "cooccurrence":
        return presence(companions(post_tags, LINKS_PER_TAG))
    # Tags are numbered by popularity, so those on several posts come first.
    n_linked = min(int((column_sums(post_tags) >= 3).sum()), LINKED_TAGS)
    centroids = unit_rows((post_tags[:, :n_linked].T @ words).tocsr())
    links = presence(nearest_rows(centroids, LINKS_PER_TAG, LINK_SIMILARITY))
    links.resize(n_tags, n_tags)
    return links


def vote(
    neighbours: sparse.csr_matrix, k: int, post_tags: sparse.csr_matrix, links: sparse.csr_matrix
) -> sparse.csr_matrix:
    """Algorithm 6.1: each tag of the `k` nearest posts counts once, as do its links."""
    counts = presence(keep_entries(neighbours, rank_in_row(neighbours) < k)) @ post_tags
    return counts + counts @ links


@dataclass(frozen=True)
class Voting:
    search: Search
    k: int
    post_tags: sparse.csr_matrix
    links: sparse.csr_matrix

    def score(self, posts: Posts) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        neighbours = self.search.nearest(posts, self.k)
        return vote(neighbours, self.k, self.post_tags, self.links), neighbours


def popular_tags(post_tags: sparse.csr_matrix, n_tags: int) -> sparse.csr_matrix:
    """One row: the share of posts that have each of the most used tags."""
    shares = column_sums(post_tags) / post_tags.shape[0]
    shares[np.argsort(-shares, kind="stable")[n_tags:]] = 0
    return sparse.csr_matrix(shares)
