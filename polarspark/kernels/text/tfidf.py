"""TF-IDF vectors of tokenized texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import unit_rows, with_data
from polarspark.kernels.text.tokens import Tokens

MIN_TEXTS, MAX_WORDS = 2, 200_000
STOP_WORDS = frozenset(
    """
    a about after again against all also am an and any are as at be because been before being
    between both but by can cant could did didnt do does doesnt doing dont down during each even
    every few for from further get had has have having he her here hers him his how i id if ill im
    in into is isnt it its ive just let many may me more most much must my no nor not now of off
    on once one only or other our ours out over own rt same she should since so some still such
    than that the their them then there these they theyre this those through to too under until up
    us very via w was we were weve what when where which while who whom why will with without wont
    would yet you your youre yours
    """.split()  # noqa: SIM905
)


def inverse_frequency(n_texts_with_term: np.ndarray, n_texts: int) -> np.ndarray:
    """Smoothed IDF, as in scikit-learn: a word that is in every text still counts a little."""
    return np.log((1 + n_texts) / (1 + n_texts_with_term)) + 1


def text_counts(tokens: Tokens) -> np.ndarray:
    """The number of texts that each of `tokens.names` is in."""
    return np.bincount(tokens.counts().indices, minlength=len(tokens.names))


def commonest(names: Sequence[str], counts: np.ndarray, limit: int) -> list[int]:
    """The places of the names that occur, commonest first; ties go by spelling."""
    falling = (-counts).tolist()
    return sorted(np.flatnonzero(counts).tolist(), key=lambda at: (falling[at], names[at]))[:limit]


def commonest_tokens(tokens: Tokens, limit: int) -> list[str]:
    return [tokens.names[at] for at in commonest(tokens.names, text_counts(tokens), limit)]


@dataclass(frozen=True)
class Vocabulary:
    """Words, in the order of their columns, and the weight of each."""

    words: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, tokens: Tokens) -> "Vocabulary":
        return cls.from_counts(tokens.names, text_counts(tokens), len(tokens))

    @classmethod
    def from_counts(cls, words: Sequence[str], counts: np.ndarray, n_texts: int) -> "Vocabulary":
        """The commonest words but stop words, from the number of texts that each is in."""
        is_wanted = (counts >= MIN_TEXTS) & np.array([w not in STOP_WORDS for w in words], bool)
        kept = commonest(words, counts * is_wanted, MAX_WORDS)
        return cls([words[at] for at in kept], inverse_frequency(counts[kept], n_texts))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    def vectors(self, tokens: Tokens) -> sparse.csr_matrix:
        """Texts by words: count times IDF, each row of unit length."""
        counts = tokens.counts(self.columns)
        return unit_rows(with_data(counts, counts.data * self.idf[counts.indices]))
