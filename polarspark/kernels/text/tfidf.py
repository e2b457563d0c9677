"""TF-IDF vectors of tokenized texts."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import unit_rows, with_data
from polarspark.kernels.text.tokens import Tokens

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


@dataclass(frozen=True)
class Vocabulary:
    """Words, in the order of their columns, and the weight of each."""

    words: list[str]
    idf: np.ndarray

    @classmethod
    def fit(
        cls,
        tokens: Tokens,
        min_texts: int = 2,
        max_words: int = 200_000,
        stop_words: Collection[str] = STOP_WORDS,
    ) -> "Vocabulary":
        """The commonest words that are in at least `min_texts` texts; ties go by spelling."""
        frequency = np.bincount(tokens.counts().indices, minlength=len(tokens.names))
        ranked = sorted(
            (-int(frequency[at]), tokens.names[at])
            for at in np.flatnonzero(frequency >= min_texts)
            if tokens.names[at] not in stop_words
        )[:max_words]
        kept = np.array([-count for count, _ in ranked])
        return cls([word for _, word in ranked], inverse_frequency(kept, len(tokens)))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    def counts(self, tokens: Tokens) -> sparse.csr_matrix:
        """Texts by words: how often each occurs."""
        return tokens.counts(self.columns)

    def vectors(self, tokens: Tokens) -> sparse.csr_matrix:
        """Texts by words: count times IDF, each row of unit length."""
        counts = self.counts(tokens)
        return unit_rows(with_data(counts, counts.data * self.idf[counts.indices]))
