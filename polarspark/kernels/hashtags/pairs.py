"""Sums over each tag's posts: their word vectors, and the other tags on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.blocks import TaggedTexts
from polarspark.kernels.sparse import (
    keep_entries,
    presence,
    row_of_entries,
    top_per_row,
    with_data,
)
from polarspark.kernels.text.tfidf import Vocabulary

# Sums of whole numbers do not depend on their order, so partitioning cannot change a result.
FIXED_POINT = 2**30


@dataclass(frozen=True)
class TagTable:
    """The tags that are kept, most used first. The first `n_mapped` get word vectors and links."""

    keys: list[str]
    names: list[str]
    n_posts: np.ndarray
    n_mapped: int
    n_tagged: int

    @cached_property
    def columns(self) -> dict[str, int]:
        return {key: column for column, key in enumerate(self.keys)}

    def weights(self, together: sparse.csr_matrix, measure: str) -> np.ndarray:
        """The Jaccard index or the NPMI of each stored count of shared posts."""
        both = together.data.astype(float)
        first, second = self.n_posts[row_of_entries(together)], self.n_posts[together.indices]
        if measure == "jaccard":
            return both / (first + second - both)
        lift = np.log(both * self.n_tagged / (first * second))
        surprise = np.log(self.n_tagged / both)
        return np.divide(lift, surprise, out=np.ones(len(both)), where=surprise > 0)

    def strongest(self, together: sparse.csr_matrix, measure: str, k: int) -> sparse.csr_matrix:
        """The counts of each mapped tag's `k` best links; those that are repeated come first."""
        ends = np.maximum(row_of_entries(together), together.indices)
        mapped = keep_entries(together, ends < self.n_mapped)
        merit = self.weights(mapped, measure) + np.where(mapped.data > 1, 6, 2)  # weights: -1 to 1
        best = presence(top_per_row(with_data(mapped, merit), k))
        return mapped.multiply(best.astype(np.int64)).tocsr()


def sum_posts(
    texts: TaggedTexts, tags: TagTable, vocabulary: Vocabulary, max_post_tags: int
) -> list[sparse.csr_matrix]:
    """Tags by words (sums of unit vectors, in fixed point), and tags by tags (shared posts)."""
    has_tag = texts.tags.counts(tags.columns).astype(np.int64)
    vectors = vocabulary.vectors(texts.words)
    whole = with_data(vectors, np.rint(vectors.data * FIXED_POINT).astype(np.int64))
    mapped = keep_entries(has_tag, has_tag.indices < tags.n_mapped)
    paired = has_tag[(texts.tags.lengths > 1) & (texts.tags.lengths <= max_post_tags)]
    together = paired.T.tocsr() @ paired
    others = keep_entries(together, row_of_entries(together) != together.indices)
    return [mapped.T.tocsr() @ whole, others]
