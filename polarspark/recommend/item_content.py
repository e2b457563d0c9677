"""What the items table says about each item: its words and its genres."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.kernels.recommend.content import item_vectors
from polarspark.kernels.similarity import nearest, row_blocks
from polarspark.kernels.text.genres import genre_names
from polarspark.kernels.text.tokens import Tokens, tokenize
from polarspark.options.models import FitOptions
from polarspark.recommend.catalogue import Catalogue

MAX_GENRES = 12  # of one item
MAX_BORROWING_PAIRS = 2e10
_LENDERS = 10


def described(items: DataFrame, catalogue: Catalogue) -> pa.Table:
    """Columns title, genres and text, a row for each item of the catalogue."""
    table = runtime.collect(items.select("item_id", "title", "genres", "text"))
    numbers = catalogue.numbers(table["item_id"].combine_chunks())
    rows = np.full(len(catalogue), -1)
    rows[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    return table.drop_columns(["item_id"]).take(pa.array(rows, mask=rows < 0))


def _genres(table: pa.Table) -> Tokens:
    lists = (sorted(genre_names((text or "").casefold())) for text in table["genres"].to_pylist())
    return Tokens.from_lists(pa.array(lists, pa.list_(pa.string())))


def genre_sets(table: pa.Table) -> np.ndarray | None:
    """Items by their genres' numbers, padded with -1; None if no item has a genre."""
    genres = _genres(table).take(np.arange(len(table)), MAX_GENRES)
    if not len(genres.ids):
        return None
    sets = np.full((len(table), genres.lengths.max()), -1, np.int32)
    sets[np.arange(sets.shape[1]) < genres.lengths[:, None]] = genres.ids
    return sets


def content_vectors(table: pa.Table, options: FitOptions) -> sparse.csr_matrix:
    texts = zip(table["title"].to_pylist(), table["text"].to_pylist(), strict=True)
    words = tokenize([f"{title or ''} {text or ''}" for title, text in texts]).counts()
    counts = sparse.hstack([words, _genres(table).counts()], format="csr")
    shared = np.flatnonzero(counts.getnnz(axis=0) > 1)  # a term of one item links it to no other
    if not len(shared):
        raise InputError(
            "No two rated items share a word or a genre in --items. Check that it has title, "
            "genres or text, and the same ids as the ratings."
        )
    return item_vectors(counts[:, shared], options.tf, options.idf, options.tf_floor)


def borrowing(vectors: sparse.csr_matrix, n_rated: int) -> sparse.csr_matrix | None:
    """New items by all items: the weights of the rated items whose content is nearest."""
    new, rated = vectors[n_rated:], vectors[:n_rated].T.tocsr()
    if new.shape[0] * n_rated > MAX_BORROWING_PAIRS:
        raise InputError(
            f"--new-items would compare {new.shape[0]:,} new with {n_rated:,} rated items, over "
            f"the limit of {MAX_BORROWING_PAIRS:.0e} pairs. List fewer, or use `--model content`."
        )
    blocks = row_blocks(new.shape[0], n_rated)
    if not blocks:
        return None
    near = sparse.vstack(
        [nearest((new[rows] @ rated).toarray(), _LENDERS) for rows in blocks], "csr"
    )
    near.data /= np.repeat(np.asarray(near.sum(axis=1)).ravel(), np.diff(near.indptr))
    near.resize(new.shape[0], vectors.shape[0])
    return near
