"""Two sentiment classifiers over hashed term counts. Both score with plain arrays."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from polarspark.kernels.reviews.text import WORD_COLUMNS, word_columns
from polarspark.kernels.sparse import unit_rows, with_data
from polarspark.kernels.text.tfidf import inverse_frequency

Genres = Sequence[Sequence[str]]

MAX_TERMS = 200_000
MAX_GENRES = 50
INVERSE_PENALTY = 30.0  # unit-length rows have small entries, so they need a weak penalty
# How many times likelier a lexicon's word is in its own class (Melville et al. call it r).
POLARITY_LEVEL = 100.0
_LIBLINEAR = threading.Lock()  # its random generator is global, so two fits at once would vary


@dataclass(frozen=True)
class LogisticSentiment:
    """Logistic regression on sublinear TF-IDF of words and word pairs."""

    columns: np.ndarray
    idf: np.ndarray
    weights: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, counts: sparse.csr_matrix, positive: np.ndarray) -> "LogisticSentiment":
        from sklearn.linear_model import LogisticRegression  # executors only score

        columns, frequency = _commonest_terms(counts)
        idf = inverse_frequency(frequency, len(positive)).astype(np.float32)
        vectors = _tfidf(counts[:, columns], idf)
        with _LIBLINEAR:
            fitted = LogisticRegression(
                C=INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.1, random_state=0
            ).fit(vectors, positive)
        return cls(columns, idf, fitted.coef_[0].astype(np.float32), float(fitted.intercept_[0]))

    def score(self, counts: sparse.csr_matrix, genres: Genres) -> np.ndarray:
        """The probability that each review is positive. Genres play no part."""
        margin = _tfidf(counts[:, self.columns], self.idf) @ self.weights
        return special.expit(margin.astype(np.float64) + self.intercept)


@dataclass(frozen=True)
class PooledSentiment:
    """Naive Bayes pooled with a lexicon, one model a genre (Badami 2017, 2.3, 2.4 and 4.2.4).

    `weights` and `priors` hold log odds: one column a genre, then the general model's.
    """

    columns: np.ndarray
    genres: list[str]
    weights: np.ndarray
    priors: np.ndarray

    @classmethod
    def fit(
        cls,
        counts: sparse.csr_matrix,
        positive: np.ndarray,
        genres: Genres,
        lexicon: Mapping[str, float],
        min_genre_reviews: int,
    ) -> "PooledSentiment":
        """A genre gets a model if it has `min_genre_reviews` reviews, and some of each class."""
        columns, _ = _commonest_terms(counts[:, :WORD_COLUMNS])
        counts = counts[:, columns]
        polarity = np.zeros(WORD_COLUMNS)
        np.add.at(polarity, word_columns(lexicon), list(lexicon.values()))
        background = lexicon_distribution(np.sign(polarity[columns]))

        sizes = Counter(genre for listed in genres for genre in set(listed))
        largest = sorted(sizes, key=lambda genre: (-sizes[genre], genre))[:MAX_GENRES]
        members = {
            genre: rows
            for genre, rows in zip(largest, _membership(genres, largest).T, strict=True)
            if sizes[genre] >= min_genre_reviews and 0 < positive[rows].sum() < sizes[genre]
        }
        subsets = [*members.values(), np.ones(len(positive), bool)]
        weights, priors = zip(
            *(_fit_pooled(counts[rows], positive[rows], background) for rows in subsets),
            strict=True,
        )
        return cls(columns, list(members), np.array(weights, np.float32).T, np.array(priors))

    def score(self, counts: sparse.csr_matrix, genres: Genres) -> np.ndarray:
        """Above 0.5 when most of a review's genres vote positive; their mean probability counts
        as one more vote, which breaks ties. Without a known genre the general model votes alone.
        """
        probability = special.expit(counts[:, self.columns] @ self.weights + self.priors)
        voters = _membership(genres, self.genres)
        voters = np.column_stack([voters, ~voters.any(axis=1)])
        n_voters = voters.sum(axis=1)
        votes = (voters & (probability > 0.5)).sum(axis=1)
        return (votes + (probability * voters).sum(axis=1) / n_voters) / (n_voters + 1)


def lexicon_distribution(polarity: np.ndarray) -> np.ndarray:
    """P(word | class) from a lexicon alone: row 0 negative, row 1 positive.

    `polarity` is -1, 0 or 1 for each word. Unlisted words share what probability is left.
    """
    n_listed = np.count_nonzero(polarity)
    own = np.array([[-1], [1]]) * polarity
    listed = ((own > 0) + (own < 0) / POLARITY_LEVEL) / max(n_listed, 1)
    left = (1 - listed.sum(axis=1, keepdims=True)) / max(len(polarity) - n_listed, 1)
    return np.where(polarity == 0, left, listed)


def pooling_weights(errors: np.ndarray) -> np.ndarray:
    """log((1 - e) / e) for each expert, scaled to sum to 1. A guesser gets next to nothing."""
    errors = np.clip(errors, 1e-3, 0.5 - 1e-3)
    weights = np.log((1 - errors) / errors)
    return weights / weights.sum()


def _fit_pooled(
    counts: sparse.csr_matrix, positive: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, float]:
    smoothed = np.array([~positive, positive], np.float64) @ counts + 1
    experts = np.array([smoothed / smoothed.sum(axis=1, keepdims=True), background])
    prior = float(special.logit(positive.mean()))
    errors = [((counts @ _log_odds(expert) + prior > 0) != positive).mean() for expert in experts]
    return _log_odds(np.tensordot(pooling_weights(np.array(errors)), experts, 1)), prior


def _log_odds(distribution: np.ndarray) -> np.ndarray:
    negative, positive = np.log(np.maximum(distribution, np.finfo(float).tiny))
    return positive - negative


def _membership(genres: Genres, names: list[str]) -> np.ndarray:
    position = {name: column for column, name in enumerate(names)}
    member = np.zeros((len(genres), len(names)), bool)
    for row, listed in enumerate(genres):
        member[row, [position[genre] for genre in listed if genre in position]] = True
    return member


def _commonest_terms(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Up to MAX_TERMS columns, in order, and the number of texts that use each."""
    frequency = np.bincount(counts.indices)
    used = np.flatnonzero(frequency)
    columns = np.sort(used[np.argsort(-frequency[used], kind="stable")[:MAX_TERMS]])
    return columns.astype(np.int32), frequency[columns]


def _tfidf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    return unit_rows(with_data(counts, (1 + np.log(counts.data)) * idf[counts.indices]))
