"""Tokenize a batch of texts at array speed.

Arrow cuts the texts at spaces and numbers the distinct pieces. Python then looks at each distinct
piece once, however often it occurs, and Arrow puts the results back in place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from polarspark.kernels.sparse import spans
from polarspark.kernels.text.patterns import find_words

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray
PHONE_DIGITS = 7


@dataclass(frozen=True)
class Tokens:
    """Text `i` is `names[j] for j in ids[offsets[i]:offsets[i + 1]]`."""

    names: list[str]
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lists(cls, lists: pa.Array) -> "Tokens":
        """From an Arrow array of lists of strings; a null list is an empty one."""
        encoded = pc.dictionary_encode(lists.flatten())
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), offsets)

    @classmethod
    def from_values(cls, values: pa.Array) -> "Tokens":
        """From an Arrow array of strings: one token each, and none for a null."""
        encoded = pc.dictionary_encode(values.drop_null())
        offsets = np.r_[0, np.cumsum(values.is_valid().to_numpy(zero_copy_only=False))]
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def expand(self, split: Callable[[str], Sequence[str]]) -> "Tokens":
        """Replace each token by the tokens, none or several, that `split` makes of it."""
        parts = Tokens.from_lists(
            pa.array([split(name) for name in self.names], pa.list_(pa.large_string()))
        )
        lists = pa.LargeListArray.from_arrays(parts.offsets, parts.ids).take(self.ids)
        return Tokens(parts.names, lists.values.to_numpy(), lists.offsets.to_numpy()[self.offsets])

    def keep(self, is_kept: np.ndarray) -> "Tokens":
        """The tokens where `is_kept` is true."""
        kept = np.flatnonzero(is_kept)
        return Tokens(self.names, self.ids[kept], np.searchsorted(kept, self.offsets))

    def distinct(self) -> "Tokens":
        """Each text's tokens once."""
        counts = self.counts()
        return Tokens(self.names, counts.indices, counts.indptr)

    def take(self, rows: np.ndarray, limit: int | None = None) -> "Tokens":
        """The texts at `rows`, each cut to its first `limit` tokens."""
        lengths = self.lengths[rows] if limit is None else np.minimum(self.lengths[rows], limit)
        ids = self.ids[spans(self.offsets[rows], lengths)]
        return Tokens(self.names, ids, np.concatenate([[0], np.cumsum(lengths)]))

    def counts(self, columns: dict[str, int] | None = None) -> sparse.csr_matrix:
        """Texts by tokens. With `columns`, tokens go where it says, and the others nowhere."""
        if columns is None:
            return count_matrix(self.rows, self.ids, (len(self), len(self.names)))
        return count_matrix(self.rows, self.lookup(columns), (len(self), len(columns)))

    def counts_by(self, group: np.ndarray, n_groups: int) -> sparse.csr_matrix:
        """Groups of texts by tokens. A text whose group is -1 counts nowhere."""
        return count_matrix(self.ids, group[self.rows], (len(self.names), n_groups)).T.tocsr()

    def lookup(self, columns: dict[str, int]) -> np.ndarray:
        """Each token's number in `columns`, or -1."""
        return np.array([columns.get(name, -1) for name in self.names], np.int32)[self.ids]

    def to_arrow(self) -> pa.ListArray:
        values = pa.array(self.names, pa.string()).take(pa.array(self.ids))
        return pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), values)


def count_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    """How often each (row, column) occurs. A negative column is skipped."""
    known = columns >= 0
    ones = np.ones(np.count_nonzero(known), np.float32)
    return sparse.csr_matrix((ones, (rows[known], columns[known])), shape=shape)


def split_at_spaces(texts: Texts) -> Tokens:
    """The space-separated pieces of each text; a null text has none."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.array(texts, pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_string()).combine_chunks()
    return Tokens.from_lists(pc.ascii_split_whitespace(texts))


def without_phone_numbers(words: Tokens) -> Tokens:
    """Drop each run of adjacent numbers that has enough digits to be a phone number."""
    names = pa.array(words.names, pa.large_string())
    digits = pc.count_substring_regex(names, r"\p{Nd}").to_numpy()
    at = np.flatnonzero((digits > 0)[words.ids])
    text = np.searchsorted(words.offsets, at, "right")
    run = np.cumsum((np.diff(at, prepend=-2) > 1) | (np.diff(text, prepend=0) > 0))
    is_kept = np.ones(len(words.ids), bool)
    is_kept[at] = np.bincount(run, digits[words.ids[at]])[run] < PHONE_DIGITS
    return words.keep(is_kept)


def tokenize(texts: Texts) -> Tokens:
    """The words of each text, as `find_words` defines them."""
    return split_at_spaces(texts).expand(find_words)
