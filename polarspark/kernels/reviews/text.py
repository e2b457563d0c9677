"""Reviews as hashed counts of words and word pairs, and their mean valence and arousal.

Hashing needs no vocabulary, so every executor turns the same text into the same columns.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from polarspark.kernels.text.patterns import find_words
from polarspark.kernels.text.tokens import Tokens, split_at_spaces

WORD_COLUMNS = 1 << 21  # words take the first columns, and pairs as many again
_MARKUP = r"</?[A-Za-z][^<>]*>"
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # makes "not good" differ from "good not"


def review_tokens(texts: pa.Array) -> Tokens:
    """The words of each review, without HTML tags. "!" and "?" count as words."""
    plain = pc.replace_substring_regex(texts, _MARKUP, " ")
    return split_at_spaces(plain).expand(
        lambda piece: find_words(piece) + [mark for mark in "!?" if mark in piece]
    )


def word_columns(words: Iterable[str]) -> np.ndarray:
    """The column that counts each word."""
    return _column(_hash(words))


def count_terms(tokens: Tokens) -> sparse.csr_matrix:
    """One row a text: how often each word and each pair of neighbouring words occurs."""
    hashes = _hash(tokens.names)[tokens.ids]
    previous = np.roll(hashes, 1)
    previous[tokens.offsets[:-1][tokens.lengths > 0]] = 1  # a first word pairs with "start"
    pairs = WORD_COLUMNS + _column(previous * _ODD_MULTIPLIER + hashes)
    columns = np.column_stack([_column(hashes), pairs]).ravel()
    counts = sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, 2 * tokens.offsets),
        shape=(len(tokens), 2 * WORD_COLUMNS),
    )
    counts.sum_duplicates()
    return counts


def mean_norms(tokens: Tokens, norms: pd.DataFrame) -> pd.DataFrame:
    """Each text's mean of every column of `norms` (indexed by word); NaN if no word is listed."""
    if norms.empty:
        return norms.reindex(range(len(tokens)))
    values = norms.reindex(tokens.names).to_numpy(np.float64)
    counts = tokens.counts()
    listed = counts @ np.isfinite(values).astype(np.float64)
    means = counts @ np.nan_to_num(values) / np.where(listed > 0, listed, np.nan)
    return pd.DataFrame(means, columns=norms.columns)


def _hash(words: Iterable[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(list(words), dtype=object), categorize=False)


def _column(hashes: np.ndarray) -> np.ndarray:
    return (hashes % np.uint64(WORD_COLUMNS)).astype(np.int32)
