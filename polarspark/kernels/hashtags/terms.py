"""The terms that describe a post: its words, their stems, and pairs of adjacent words."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import find_sorted, with_data
from polarspark.kernels.text.patterns import is_word
from polarspark.kernels.text.tfidf import STOP_WORDS, commonest_tokens
from polarspark.kernels.text.tokens import Tokens, count_matrix

WORD, STEM, PAIR = range(3)
STEM_LENGTH = 5
MAX_WORDS = 300_000
MAX_PAIRS = 1_000_000


def _stem(word: str) -> list[str]:
    return [word[:STEM_LENGTH]] if len(word) >= STEM_LENGTH else []


def _pair_keys(tokens: Tokens, words: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The text and the number of each pair of adjacent known words."""
    rows, ids = tokens.rows, tokens.lookup(words)
    first = np.flatnonzero((rows[1:] == rows[:-1]) & (ids[1:] >= 0) & (ids[:-1] >= 0))
    return rows[first], ids[first].astype(np.int64) * len(words) + ids[first + 1]


@dataclass(frozen=True)
class Terms:
    """Columns for `words`, then for their stems, then for `pairs` (sorted pair numbers)."""

    words: list[str]
    pairs: np.ndarray

    @classmethod
    def fit(cls, tokens: Tokens) -> "Terms":
        words = commonest_tokens(tokens, MAX_WORDS)
        columns = {word: column for column, word in enumerate(words)}
        keys, counts = np.unique(_pair_keys(tokens, columns)[1], return_counts=True)
        repeated = np.flatnonzero(counts >= 2)
        commonest = repeated[np.argsort(-counts[repeated], kind="stable")[:MAX_PAIRS]]
        return cls(words, np.sort(keys[commonest]))

    @cached_property
    def word_columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    @cached_property
    def is_word(self) -> np.ndarray:
        """For each of `words`: false for emoji and punctuation."""
        return np.array([is_word(word) for word in self.words], bool)

    @cached_property
    def is_content_word(self) -> np.ndarray:
        return self.is_word & np.array([word not in STOP_WORDS for word in self.words], bool)

    @cached_property
    def stem_columns(self) -> dict[str, int]:
        stems = dict.fromkeys(stem for word in self.words for stem in _stem(word))
        return {stem: column for column, stem in enumerate(stems)}

    @cached_property
    def kinds(self) -> np.ndarray:
        sizes = len(self.words), len(self.stem_columns), len(self.pairs)
        return np.repeat(np.array([WORD, STEM, PAIR], np.int8), sizes)

    def of(self, tokens: Tokens) -> sparse.csr_matrix:
        """Texts by terms: how often each occurs, in a byte, so texts must be under 256 words."""
        rows, keys = _pair_keys(tokens, self.word_columns)
        blocks = [
            tokens.counts(self.word_columns),
            tokens.expand(_stem).counts(self.stem_columns),
            count_matrix(rows, find_sorted(self.pairs, keys), (len(tokens), len(self.pairs))),
        ]
        return sparse.hstack([with_data(b, b.data.astype(np.uint8)) for b in blocks], format="csr")

    def spelling(self, tags: list[str]) -> sparse.csr_matrix:
        """Tags by terms: the share of each tag's name that a word, or its stem, spells."""
        cuts = [self._cut(tag) for tag in tags]
        rows = np.repeat(np.arange(len(tags)), [len(cut) for cut in cuts])
        words = [word for cut in cuts for word in cut]
        shares = [len(word) / len(tag) for tag, cut in zip(tags, cuts, strict=True) for word in cut]
        columns = [
            len(self.words) + self.stem_columns[word[:STEM_LENGTH]]
            if len(word) >= STEM_LENGTH
            else self.word_columns[word]
            for word in words
        ]
        shape = len(tags), len(self.kinds)
        return sparse.csr_matrix((shares, (rows, columns)), shape=shape, dtype=np.float32)

    def _cut(self, tag: str) -> list[str]:
        """The likeliest words in `smallbusinessweek`; by Zipf's law a word costs its log rank."""
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, min(len(tag), 60) + 1):
            cost, words = best[-1][0] + 12, best[-1][1]  # skip one character
            for start in range(max(end - 16, 0), end - 1):
                rank = self.word_columns.get(tag[start:end])
                if rank is not None and (total := best[start][0] + log(rank + 10)) < cost:
                    cost, words = total, [*best[start][1], tag[start:end]]
            best.append((cost, words))
        return best[-1][1]
