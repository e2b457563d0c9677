"""Both graphs between the tags, from one pass that adds up each tag's posts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from scipy import sparse

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.hashtags.blocks import thawed
from polarspark.hashtags.counts import Counts
from polarspark.kernels.hashtags.pairs import FIXED_POINT, TagTable, sum_posts
from polarspark.kernels.sparse import (
    cell_keys,
    find_sorted,
    from_binary_rows,
    keep_entries,
    row_of_entries,
    to_binary_rows,
    with_data,
)
from polarspark.options.hashtags import GraphOptions

Shapes = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Sums:
    """The matrices have a row for each mapped tag."""

    cooccurrence: DataFrame  # source, target, count, weight; of all kept tags
    vectors: sparse.csr_matrix  # by words: the sum of the unit vectors of the tag's posts
    together: sparse.csr_matrix  # by mapped tags: the shared posts of its strongest links


def sum_blocks(texts: DataFrame, counts: Counts, options: GraphOptions) -> Sums:
    """Each task sums its own posts, and the tasks' sums are merged by tag."""
    spark, tags, n_words = texts.sparkSession, counts.tags, len(counts.vocabulary.words)
    n_tags, n_mapped = len(tags.keys), tags.n_mapped
    cells = np.minimum(12 * tags.n_posts[:n_mapped] ** 0.9, n_words).sum()
    check_memory(40 * cells, f"The words of {n_mapped:,} tags", "Lower --max-tags.")
    shared = runtime.share(spark, (tags, counts.vocabulary))
    summed = {"words": (n_tags, n_words), "pairs": (n_tags, n_tags)}

    def add_posts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        totals = _zeros(summed)
        for block in thawed(batches):
            parts = sum_posts(block, *shared.value, options.max_post_tags)
            totals = {name: totals[name] + part for name, part in zip(totals, parts, strict=True)}
        yield _as_rows(totals)

    def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        totals = _added(batches, summed)
        best = shared.value[0].strongest(totals["pairs"], options.weight, options.neighbours)
        yield _as_rows(totals | {"best": best})

    def list_pairs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            together = _added([batch], {"pairs": summed["pairs"]})["pairs"]
            yield from _cooccurrence(shared.value[0], together, options.weight)

    parts = texts.mapInArrow(add_posts, _schema(*summed))
    by_tag = parts.repartition(runtime.parallelism(spark), "tag")
    rows = runtime.materialize(by_tag.mapInArrow(merge, _schema(*summed, "best")))
    mapped = runtime.collect(rows.where(f"tag < {n_mapped}").drop("pairs_at", "pairs"))
    found = _added(mapped.to_batches(), {"words": (n_mapped, n_words), "best": (n_mapped,) * 2})
    pairs = rows.select("tag", "pairs_at", "pairs").mapInArrow(
        list_pairs, "source string, target string, count long, weight double"
    )
    vectors = found["words"].sorted_indices()
    return Sums(pairs, with_data(vectors, vectors.data / FIXED_POINT), found["best"])


def link_table(
    tags: TagTable, together: sparse.csr_matrix, similar: sparse.csr_matrix, measure: str
) -> pa.Table:
    """Columns: source, target, count, cooccurrence, similarity, kind, weight; each link once."""
    names, order = _alphabet(tags)
    together, similar = (_each_once(m.maximum(m.T).tocsr(), order) for m in (together, similar))
    keys = np.union1d(cell_keys(together), cell_keys(similar))
    source, target = np.divmod(keys, tags.n_mapped)

    def at_links(matrix: sparse.csr_matrix, values: np.ndarray) -> np.ndarray:
        return np.r_[values, np.nan][find_sorted(cell_keys(matrix), keys)]

    shared = at_links(together, tags.weights(together, measure))
    alike = at_links(similar, similar.data.astype(float)).round(7)
    kind = np.select([np.isnan(shared), np.isnan(alike)], [0, 1], 2)
    columns = {
        "source": names.take(source),
        "target": names.take(target),
        "count": np.nan_to_num(at_links(together, together.data)).astype(np.int64),
        "cooccurrence": pa.array(shared, from_pandas=True),
        "similarity": pa.array(alike, from_pandas=True),
        "kind": pa.array(["similarity", "cooccurrence", "both"]).take(kind),
        "weight": np.fmax(shared, alike).clip(1e-6),
    }
    return pa.table(columns)


def _cooccurrence(
    tags: TagTable, together: sparse.csr_matrix, measure: str
) -> Iterator[pa.RecordBatch]:
    names, order = _alphabet(tags)
    pairs = _each_once(together, order)
    ends = names.take(row_of_entries(pairs)), names.take(pairs.indices)
    columns = [*ends, pairs.data, tags.weights(pairs, measure)]
    yield from pa.table(columns, ["source", "target", "count", "weight"]).to_batches(100_000)


def _alphabet(tags: TagTable) -> tuple[pa.Array, np.ndarray]:
    """The names, and the place of each in alphabetical order."""
    names = pa.array(tags.names, pa.string())
    return names, pc.rank(names).to_numpy()


def _each_once(links: sparse.csr_matrix, order: np.ndarray) -> sparse.csr_matrix:
    return keep_entries(links, order[row_of_entries(links)] < order[links.indices]).sorted_indices()


def _schema(*matrices: str) -> str:
    return "tag int" + "".join(f", {name}_at binary, {name} binary" for name in matrices)


def _zeros(shapes: Shapes) -> dict[str, sparse.csr_matrix]:
    return {name: sparse.csr_matrix(shape, dtype=np.int64) for name, shape in shapes.items()}


def _as_rows(matrices: dict[str, sparse.csr_matrix]) -> pa.RecordBatch:
    """A row for each tag that has an entry, with its part of each matrix."""
    tags = np.flatnonzero(sum(np.diff(matrix.indptr) for matrix in matrices.values()))
    columns = {"tag": pa.array(tags, pa.int32())}
    for name, matrix in matrices.items():
        columns[f"{name}_at"], columns[name] = to_binary_rows(matrix[tags], np.int64)
    return pa.RecordBatch.from_pydict(columns)


def _added(batches: Iterable[pa.RecordBatch], shapes: Shapes) -> dict[str, sparse.csr_matrix]:
    """The matrices of `_as_rows`, with the rows of each tag added up."""
    totals = _zeros(shapes)
    for batch in filter(len, batches):
        cells = np.ones(len(batch), np.int64), (batch["tag"].to_numpy(), np.arange(len(batch)))
        for name, (height, width) in shapes.items():
            rows = from_binary_rows(batch[f"{name}_at"], batch[name], width, np.int64)
            totals[name] += sparse.csr_matrix(cells, (height, len(batch))) @ rows
    return totals
