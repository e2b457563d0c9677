"""Posts as sparse matrices: what every hashtag method learns from and is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.terms import Terms
from polarspark.kernels.sparse import presence
from polarspark.kernels.text.patterns import (
    find_tags,
    find_words_and_symbols,
    is_word,
    tag_key,
    usual_spellings,
)
from polarspark.kernels.text.tfidf import commonest_tokens, text_counts
from polarspark.kernels.text.tokens import (
    Texts,
    Tokens,
    count_matrix,
    split_at_spaces,
    without_phone_numbers,
)

MAX_WORDS_PER_POST = 200
MAX_TAGS = 200_000
LONGEST_PHRASE = 4
BATCH = 256


def read_texts(texts: Texts) -> tuple[Tokens, Tokens]:
    """The words, with emoji and some punctuation among them, and the tags of each text."""
    pieces = split_at_spaces(texts)
    words = without_phone_numbers(pieces.expand(find_words_and_symbols))
    tags = pieces.expand(find_tags)
    usual = usual_spellings(dict(zip(tags.names, text_counts(tags).tolist(), strict=True)))
    return words.take(np.arange(len(words)), MAX_WORDS_PER_POST), _respelled(tags, usual)


def _respelled(tags: Tokens, by_key: dict[str, str]) -> Tokens:
    return tags.expand(lambda tag: [by_key.get(tag_key(tag), tag)])


def without_symbols(words: Tokens) -> Tokens:
    return words.expand(lambda token: [token] if is_word(token) else [])


@dataclass(frozen=True)
class Posts:
    """One row a post: its words in order, its term counts, and its tags."""

    words: Tokens
    terms: sparse.csr_matrix
    tags: sparse.csr_matrix

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: np.ndarray) -> "Posts":
        return Posts(self.words.take(rows), self.terms[rows], self.tags[rows])

    def batches(self) -> Iterator["Posts"]:
        for start in range(0, len(self), BATCH):
            yield self.take(np.arange(start, min(start + BATCH, len(self))))

    def without_tags(self) -> "Posts":
        return replace(self, tags=sparse.csr_matrix(self.tags.shape, dtype=np.float32))


@dataclass(frozen=True)
class Encoder:
    """Turns texts into `Posts`. Tags are in order of falling popularity, then of spelling."""

    terms: Terms
    tags: list[str]

    @classmethod
    def fit(cls, words: Tokens, tags: Tokens) -> "Encoder":
        return cls(Terms.fit(words), commonest_tokens(tags, MAX_TAGS))

    @cached_property
    def tag_columns(self) -> dict[str, int]:
        return {tag: column for column, tag in enumerate(self.tags)}

    @cached_property
    def tags_by_key(self) -> dict[str, str]:
        return {tag_key(tag): tag for tag in reversed(self.tags)}

    @cached_property
    def spelling(self) -> sparse.csr_matrix:
        return self.terms.spelling(self.tags)

    def encode(self, words: Tokens, tags: Tokens) -> Posts:
        has_tag = presence(_respelled(tags, self.tags_by_key).counts(self.tag_columns))
        return Posts(words, self.terms.of(words), has_tag)

    def spelled(self, words: Tokens) -> sparse.csr_matrix:
        """Posts by tags: 1 where adjacent words of the post spell the tag."""
        rows: list[int] = []
        columns: list[int] = []
        find = self.tag_columns.get
        every_word = [words.names[at] for at in words.ids.tolist()]
        for row, (start, end) in enumerate(pairwise(words.offsets.tolist())):
            post = phrases = every_word[start:end]
            for length in range(1, LONGEST_PHRASE + 1):
                found = [column for phrase in phrases if (column := find(phrase)) is not None]
                columns += found
                rows += [row] * len(found)
                phrases = [a + b for a, b in zip(phrases, post[length:], strict=False)]
        shape = len(words), len(self.tags)
        return presence(count_matrix(np.array(rows, int), np.array(columns, int), shape))
