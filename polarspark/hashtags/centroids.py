"""Each tag's sum of unit TF-IDF vectors, from two aggregations over the tagged posts."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.kernels.sparse import column_sums, presence, with_data
from polarspark.kernels.text.tfidf import STOP_WORDS, Vocabulary, inverse_frequency
from polarspark.kernels.text.tokens import Tokens, split_at_spaces

MAX_WORDS = 200_000
# Sums of whole numbers do not depend on their order, so partitioning cannot change a result.
_FIXED_POINT = 2**30
_ROWS = "tag int, words binary, sums binary"


def fit_vocabulary(tagged: DataFrame, n_tagged: int) -> Vocabulary:
    """The commonest words that are in two tagged posts or more, without stop words."""

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            words = split_at_spaces(batch["words"])
            n_posts = column_sums(words.counts()).astype(np.int64)
            yield pa.record_batch([pa.array(words.names, pa.string()), n_posts], ["word", "n"])

    counts = tagged.select("words").mapInArrow(count, "word string, n long")
    totals = counts.groupBy("word").agg(F.sum("n").alias("n"))
    kept = totals.where((F.col("n") >= 2) & ~F.col("word").isin(*STOP_WORDS))
    found = runtime.collect(kept.orderBy(F.desc("n"), "word").limit(MAX_WORDS))
    return Vocabulary(found["word"].to_pylist(), inverse_frequency(found["n"].to_numpy(), n_tagged))


def vector_sums(
    tagged: DataFrame, vocabulary: Vocabulary, tags: list[str], n_posts: np.ndarray
) -> sparse.csr_matrix:
    """Tags by words. Each batch is summed where it lies, and the sums are merged by tag."""
    shape = len(tags), len(vocabulary.words)
    cells = np.minimum(12 * n_posts**0.9, shape[1]).sum()
    check_memory(40 * cells, f"The words of {len(tags):,} tags", "Lower --max-tags.")
    shared = runtime.share(tagged.sparkSession, (vocabulary, {t: n for n, t in enumerate(tags)}))

    def add_posts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        words, columns = shared.value
        total = sparse.csr_matrix(shape, dtype=np.int64)
        for batch in batches:
            vectors = words.vectors(split_at_spaces(batch["words"]))
            whole = with_data(vectors, np.rint(vectors.data * _FIXED_POINT).astype(np.int64))
            has_tag = presence(Tokens.from_lists(batch["hashtags"]).counts(columns))
            total = total + has_tag.T.tocsr().astype(np.int64) @ whole
        yield _packed(total)

    def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield _packed(_summed(batches, shape))

    parts = tagged.select("hashtags", "words").mapInArrow(add_posts, _ROWS)
    merged = runtime.collect(parts.repartition("tag").mapInArrow(merge, _ROWS))
    return _summed(merged.to_batches(), shape).sorted_indices() / _FIXED_POINT


def _packed(matrix: sparse.csr_matrix) -> pa.RecordBatch:
    tags = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
    cuts = [slice(matrix.indptr[tag], matrix.indptr[tag + 1]) for tag in tags]
    words, sums = (
        pa.array([values[cut].tobytes() for cut in cuts], pa.binary())
        for values in (matrix.indices.astype(np.int32), matrix.data)
    )
    return pa.record_batch([pa.array(tags), words, sums], ["tag", "words", "sums"])


def _summed(batches: Iterable[pa.RecordBatch], shape: tuple[int, int]) -> sparse.csr_matrix:
    total = sparse.csr_matrix(shape, dtype=np.int64)
    for batch in batches:
        words, sums = batch["words"].to_pylist(), batch["sums"].to_pylist()
        tags = np.repeat(batch["tag"].to_numpy(), [len(each) // 4 for each in words])
        cells = tags, np.frombuffer(b"".join(words), np.int32)
        total = total + sparse.csr_matrix((np.frombuffer(b"".join(sums), np.int64), cells), shape)
    return total
