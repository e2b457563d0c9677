"""Posts are read once, into two kinds of block that all later passes work on.

`TaggedTexts` are what the graphs are made of. `Activity` says who used which tag when.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.kernels.sparse import row_of_entries, top_per_row
from polarspark.kernels.text import vader
from polarspark.kernels.text.patterns import find_tags, find_words, tag_key
from polarspark.kernels.text.tfidf import STOP_WORDS, text_counts
from polarspark.kernels.text.tokens import Tokens, split_at_spaces, without_phone_numbers

FEWEST_WORDS = 3
ENGLISH = ("en", "eng", "english")
ABOUT_AUTHORS = ("author_id", "label", "retweeted_account", "mentions")  # all are text


@dataclass(frozen=True)
class TaggedTexts:
    """The tagged posts that count in the graphs. Tags are distinct, and given by `tag_key`."""

    tags: Tokens
    words: Tokens  # without stop words
    n_short: int
    spellings: dict[str, int]  # the posts of each spelling that differs from its key


def read_block(posts: pa.RecordBatch, lexicon: vader.Lexicon) -> tuple[TaggedTexts, pa.Table]:
    """The texts, and a table of the same posts for `Activity.of`, with their tags for their text.

    `posts` has text, is_english, micros, is_counted (false for a dropped retweet) and any of
    `ABOUT_AUTHORS`. Mentions are separated by spaces.
    """
    pieces = _with_one_link(split_at_spaces(posts["text"]))
    spelled = pieces.expand(find_tags)
    tags = spelled.expand(lambda tag: [tag_key(tag)]).distinct()
    rows = np.flatnonzero((tags.lengths > 0) & _numpy(posts["is_counted"]))
    pieces = pieces.take(rows)
    sentiment = np.zeros(len(posts), np.int8)
    sentiment[rows] = vader.labels(vader.compound(pieces, lexicon))
    words = without_phone_numbers(pieces.expand(find_words))
    is_content = np.array([word not in STOP_WORDS for word in words.names], bool)
    uses = zip(spelled.names, text_counts(spelled.take(rows)).tolist(), strict=True)
    texts = TaggedTexts(
        tags.take(rows),
        words.keep(is_content[words.ids]),
        int((words.lengths < FEWEST_WORDS).sum()),
        {tag: n for tag, n in uses if n and tag != tag_key(tag)},
    )
    table = pa.Table.from_batches([posts]).drop_columns(["text", "is_english"])
    table = table.append_column("sentiment", pa.array(sentiment * _numpy(posts["is_english"])))
    for name in (name for name in ABOUT_AUTHORS if name not in table.column_names):
        table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return texts, table.append_column("tags", tags.to_arrow())


@dataclass(frozen=True)
class Activity:
    """All that some authors did. The first five fields have a row for each tagged post."""

    tags: Tokens
    author: np.ndarray  # a row of the fields below, or -1
    micros: pa.Array
    sentiment: np.ndarray
    is_counted: np.ndarray

    ids: pa.Array
    keys: np.ndarray  # hashes of the ids
    labels: pa.Array  # each author's commonest
    item_authors: np.ndarray  # with `item_keys`: each tag or account that an author used, once
    item_keys: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> "Activity":
        posts = {name: table[name].combine_chunks() for name in table.column_names}
        authors = pc.dictionary_encode(posts["author_id"])
        author = authors.indices.fill_null(-1).to_numpy()
        tags = Tokens.from_lists(posts["tags"])
        items = {
            "tag": tags,
            "retweet": Tokens.from_values(posts["retweeted_account"]),
            "mention": split_at_spaces(posts["mentions"]),
        }
        by_author = {
            kind: used.counts_by(author, len(authors.dictionary)).tocoo()
            for kind, used in items.items()
        }
        keys = [_hashes(kind, items[kind].names)[cells.col] for kind, cells in by_author.items()]
        tagged = np.flatnonzero(tags.lengths)
        return cls(
            tags.take(tagged),
            author[tagged],
            posts["micros"].take(tagged),
            _numpy(posts["sentiment"])[tagged],
            _numpy(posts["is_counted"])[tagged],
            authors.dictionary,
            _hashes("author", authors.dictionary.to_pylist()),
            _commonest_labels(Tokens.from_values(posts["label"]), author, len(authors.dictionary)),
            np.concatenate([cells.row for cells in by_author.values()]),
            np.concatenate(keys),
        )


def _with_one_link(pieces: Tokens) -> Tokens:
    """Short links are half of all distinct pieces, and every one has the same words and tone."""
    names = pa.array(pieces.names, pa.large_string())
    is_link = pc.match_substring_regex(names, r"^https?://[A-Za-z0-9./_-]*$")
    alike = pc.dictionary_encode(pc.if_else(is_link, "https://link", names))
    return Tokens(
        alike.dictionary.to_pylist(), alike.indices.to_numpy()[pieces.ids], pieces.offsets
    )


def _commonest_labels(labels: Tokens, author: np.ndarray, n_authors: int) -> pa.Array:
    if not labels.names or not n_authors:
        return pa.nulls(n_authors, pa.string())
    order = np.argsort(np.array(labels.names, object))  # so that a tie goes by spelling
    best = top_per_row(labels.counts_by(author, n_authors)[:, order], 1)
    places = np.full(n_authors, -1)
    places[row_of_entries(best)] = order[best.indices]
    return pa.array(labels.names, pa.string()).take(pa.array(places, mask=places < 0))


def _hashes(kind: str, names: list[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(names, object), hash_key=kind.ljust(16), categorize=False)


def _numpy(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
