"""A fitted hashtag method: texts in, ranked tags out. Spark tasks and plain Python both use it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from polarspark.kernels.hashtags import published as published
from polarspark.kernels.hashtags.corpus import Encoder, Posts, read_texts
from polarspark.kernels.hashtags.index import TagIndex
from polarspark.kernels.hashtags.neural_net import Network
from polarspark.kernels.hashtags.ranker import TagRanker, fit_ranker_network
from polarspark.kernels.sparse import (
    column_sums,
    keep_entries,
    presence,
    rank_in_row,
    row_of_entries,
    top_per_row,
    with_data,
    without_cells,
)
from polarspark.kernels.text.tfidf import inverse_frequency
from polarspark.kernels.text.tokens import Texts, Tokens
from polarspark.options.hashtags import MethodOptions

REASONS, TYPICAL_WORDS = 3, 5
_POPULAR_KEPT = 100
_QUICK_TO_BUILD = 20_000_000  # terms in all posts; about 100 MB


def learn(encoder: Encoder, posts: Posts, options: MethodOptions) -> list[np.ndarray]:
    """What a method has to fit, beyond remembering the posts."""
    if options.method == "ranker":
        return list(fit_ranker_network(encoder, posts, options.seed))
    if options.method.endswith("nmf"):
        words = published.WordSpace(encoder, posts.terms).vectors(posts.terms)
        fitted = published.factorize(
            options.method, words, posts.tags, options.factors, options.seed
        )
        return list(fitted)
    return []


def best_tags(
    scores: sparse.csr_matrix, own: sparse.csr_matrix, popular: sparse.csr_matrix, k: int
) -> sparse.csr_matrix:
    """The `k` best tags that a post lacks. Popular tags fill a short list, with scores below 0."""
    last = with_data(popular, popular.data - 2)
    merged = with_data(scores, np.maximum(scores.data, 1e-30)) + without_cells(last, scores)
    return top_per_row(without_cells(merged, own), k)


@dataclass
class Suggester:
    """The fields are all that is saved. `post_ids` are text, one for each indexed post."""

    options: MethodOptions
    encoder: Encoder
    post_terms: sparse.csr_matrix
    post_tags: sparse.csr_matrix
    post_ids: list[str]
    learned: list[np.ndarray]

    @classmethod
    def fit(
        cls, words: Tokens, tags: Tokens, ids: list[str], options: MethodOptions
    ) -> "Suggester":
        encoder = Encoder.fit(words, tags)
        posts = encoder.encode(words, tags)
        return cls(options, encoder, posts.terms, posts.tags, ids, learn(encoder, posts, options))

    def for_tasks(self, explain: bool) -> "Suggester":
        """A small model travels without its look-up tables, and a large one without its posts."""
        if self.post_terms.nnz <= _QUICK_TO_BUILD:
            return replace(self, post_ids=self.post_ids if explain else [])
        list(self.suggest([""], 1, explain))
        slim = copy(self)
        slim.post_terms, slim.post_ids = self.post_terms[:0], self.post_ids if explain else []
        return slim

    def ready(self) -> "Suggester":
        """Build the look-up tables now, so that the first call is as quick as the rest."""
        list(self.suggest([""], 1))
        return self

    @cached_property
    def scorer(self) -> TagRanker | published.Voting | None:
        if self.options.method == "ranker":
            index = TagIndex(self.encoder, self.post_terms, self.post_tags)
            return TagRanker(index, Network(*self.learned))
        if self.options.method.startswith("popular"):
            return None
        space = published.WordSpace(self.encoder, self.post_terms)
        words = space.vectors(self.post_terms)
        links = published.tag_links(self.options.widen, words, self.post_tags)
        search = published.Search(space, self.post_terms, self.learned)
        return published.Voting(search, self.options.neighbours, self.post_tags, links)

    @cached_property
    def popular(self) -> sparse.csr_matrix:
        n_tags = 1 if self.options.method == "popular-1" else _POPULAR_KEPT
        return published.popular_tags(self.post_tags, n_tags)

    def rank(self, posts: Posts, k: int) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """As `best_tags`, for one batch; and the nearest indexed posts of each."""
        scores = sparse.csr_matrix(posts.tags.shape, dtype=np.float32)
        neighbours = sparse.csr_matrix((len(posts), self.post_tags.shape[0]), dtype=np.float32)
        if self.scorer:
            scores, neighbours = self.scorer.score(posts)
            is_word = self.encoder.terms.is_word
            knows_a_word = posts.terms[:, : len(is_word)] @ is_word.astype(np.float32) > 0
            scores = keep_entries(scores, knows_a_word[row_of_entries(scores)])
        popular = self.popular[np.zeros(len(posts), int)]
        return best_tags(scores, posts.tags, popular, k), neighbours

    def suggest(self, texts: Texts, k: int, explain: bool = False) -> Iterator[pa.Table]:
        """Tables of row (the text's place), hashtag, score, rank and source; see `_reasons`."""
        done = 0
        for posts in self.encoder.encode(*read_texts(texts)).batches():
            best, neighbours = self.rank(posts, k)
            is_popular = best.data < 0
            columns = {
                "row": done + row_of_entries(best),
                "hashtag": pa.array([self.encoder.tags[at] for at in best.indices], pa.string()),
                "score": self._scores(best),
                "rank": (rank_in_row(best) + 1).astype(np.int32),
                "source": pa.array(np.where(is_popular, "popular", "text"), pa.string()),
            }
            yield pa.table(columns | (self._reasons(posts, best, neighbours) if explain else {}))
            done += len(posts)

    def _scores(self, best: sparse.csr_matrix) -> np.ndarray:
        """A popular tag scores its share of the posts, but never more than the tag above it."""
        shares = self.popular[:, best.indices].toarray().ravel()
        scores = np.where(best.data < 0, shares, best.data).astype(float)
        place = rank_in_row(best)
        for rank in range(1, place.max(initial=0) + 1):
            at = np.flatnonzero(place == rank)
            scores[at] = np.minimum(scores[at], scores[at - 1])
        return scores.round(6)

    @cached_property
    def _word_evidence(self) -> sparse.csr_matrix:
        """Tags by words: the tag's posts with the word, times its rarity squared."""
        words = self.encoder.terms.words
        has_word = presence(self.post_terms[:, : len(words)])
        idf = inverse_frequency(column_sums(has_word), has_word.shape[0])
        weights = idf**2 * self.encoder.terms.is_content_word
        return (self.post_tags.T @ with_data(has_word, weights[has_word.indices])).tocsr()

    def typical_words(self, tags: Sequence[int]) -> list[list[str]]:
        """For each tag, the rarest words that several of its posts share."""
        words = self.encoder.terms.words
        has_word = presence(self.post_terms[:, : len(words)])
        counts = self.post_tags[:, tags].T.tocsr() @ has_word
        is_content = self.encoder.terms.is_content_word
        counts = keep_entries(counts, (counts.data > 1) & is_content[counts.indices])
        idf = inverse_frequency(column_sums(has_word), has_word.shape[0])
        merits = with_data(counts, counts.data * idf[counts.indices] ** 2)
        return _named(top_per_row(merits, TYPICAL_WORDS), words).to_pylist()

    def _reasons(
        self, posts: Posts, best: sparse.csr_matrix, neighbours: sparse.csr_matrix
    ) -> dict[str, pa.Array]:
        """words: the post's own that speak most for the tag. nearest_posts: ids that have it."""
        post, words = row_of_entries(best), self.encoder.terms.words
        own_words = presence(posts.terms[:, : len(words)])[post]
        telling = top_per_row(
            own_words.multiply(self._word_evidence[best.indices]).tocsr(), REASONS
        )
        near = neighbours[post]
        their_tags = self.post_tags[near.indices]
        voter = row_of_entries(their_tags)
        agrees = np.zeros(near.nnz, bool)
        agrees[voter[their_tags.indices == best.indices[row_of_entries(near)[voter]]]] = True
        near = top_per_row(keep_entries(near, agrees), REASONS)
        return {"words": _named(telling, words), "nearest_posts": _named(near, self.post_ids)}


def _named(matrix: sparse.csr_matrix, names: list[str]) -> pa.Array:
    used = [names[at] for at in matrix.indices]
    return Tokens(used, np.arange(len(used)), matrix.indptr).to_arrow()
