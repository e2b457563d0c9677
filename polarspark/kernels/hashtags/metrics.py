"""How good ranked tags are, and how to split posts so that the measure is fair."""

import numpy as np
import pandas as pd
from scipy import sparse

from polarspark.kernels.sparse import cell_keys, find_sorted, rank_in_row, row_of_entries
from polarspark.kernels.text.patterns import is_word
from polarspark.kernels.text.tokens import Tokens


def hits(ranked: sparse.csr_matrix, true: sparse.csr_matrix, k: int) -> np.ndarray:
    """Posts by ranks: whether the tag there is true. `ranked` stores each row best first."""
    place = rank_in_row(ranked)
    right = (find_sorted(np.sort(cell_keys(true)), cell_keys(ranked)) >= 0) & (place < k)
    found = np.zeros((ranked.shape[0], k), bool)
    found[row_of_entries(ranked)[right], place[right]] = True
    return found


def average_precision(found: np.ndarray, n_true: np.ndarray) -> np.ndarray:
    """Per post, divided by the number of true tags or of ranks, whichever is smaller."""
    k = found.shape[1]
    precision = found.cumsum(axis=1) / np.arange(1, k + 1)
    return (precision * found).sum(axis=1) / np.clip(n_true, 1, k)


def twin_groups(words: Tokens, seed: int) -> np.ndarray:
    """A random number for each post, shared by posts with the same set of words.

    Numbers and symbols do not count, so "Day 12 of ..." is a twin of "Day 13 of ...".
    """
    names = np.array([f"{seed} {name}" for name in words.names], object)
    hashes = pd.util.hash_array(names, categorize=False)
    hashes[np.array([name.isdigit() or not is_word(name) for name in words.names], bool)] = 0
    used = words.counts()
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes[used.indices])])
    return (np.diff(sums[used.indptr]) >> np.uint64(1)).astype(np.int64)
