"""Models built on the products of all pairs of items: item-knn and EASE.

No pair is ever a row. Each task holds the packed ratings, multiplies its share of the items by all
of them a block at a time, and returns only what the model keeps.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.memory import check_memory, check_task_memory
from polarspark.errors import InputError
from polarspark.kernels.recommend.scorers import ItemWeights
from polarspark.kernels.similarity import nearest, row_blocks, squared_lengths
from polarspark.kernels.users import Users
from polarspark.recommend.histories import Histories, users_of
from polarspark.recommend.model_parts import Fitted, TrainingSet

MAX_PRODUCTS = 2e12

Keep = Callable[[np.ndarray, np.ndarray, np.ndarray], sparse.csr_matrix | np.ndarray]


def fit_item_knn(training: TrainingSet) -> Fitted:
    histories, options, similarity = training.histories, training.options, training.similarity
    width, k = histories.catalogue.n_rated, options.neighbours
    check_memory(24 * k * width, f"{k} neighbours of {width:,} items", "Lower --neighbours.")

    def keep(items: np.ndarray, dots: np.ndarray, squares: np.ndarray) -> sparse.csr_matrix:
        alike = similarity.of(dots, squares[items], squares)
        alike[np.arange(len(items)), items] = 0
        return nearest(alike, k)

    items, rows = zip(*_products(histories, width, similarity.vectors, keep), strict=True)
    return Fitted(ItemWeights(sparse.vstack(rows, format="csr")[np.argsort(np.concatenate(items))]))


def fit_ease(training: TrainingSet) -> Fitted:
    """Steck (2019): ridge regression of each item on all the others, in closed form."""
    from scipy.linalg import lapack

    histories, options = training.histories, training.options
    width = max(1, min(options.ease_items, int(np.count_nonzero(histories.catalogue.likes))))
    check_memory(16 * width**2, f"EASE on {width:,} items", "Lower --ease-items.")
    likes = ItemWeights(np.empty((width, 0))).profile
    gram = np.empty((width, width), np.float32)
    parts = _products(
        histories, width, lambda r: likes(Users(r, np.empty(0))), lambda _, dots, __: dots
    )
    for items, rows in parts:
        gram[items] = rows
    gram[np.diag_indices(width)] += options.ease_regularization
    factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
    if failed:
        raise InputError("EASE cannot be solved on these ratings. Raise --ease-regularization.")
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    inverse += np.tril(inverse, -1).T
    inverse /= -inverse.diagonal()
    np.fill_diagonal(inverse, 0)
    return Fitted(ItemWeights(inverse))


def _products(
    histories: Histories,
    width: int,
    vectors: Callable[[sparse.csr_matrix], sparse.csr_matrix],
    keep: Keep,
) -> Iterator[tuple[np.ndarray, sparse.csr_matrix | np.ndarray]]:
    """`keep(items, their dot products with the first `width` items, all squared lengths)`."""
    _check_size(histories, width)
    all_items, tasks = len(histories.catalogue), runtime.parallelism(histories.frame.sparkSession)

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for batch in batches:
            yield from ((task, pa.Table.from_batches([batch])) for task in range(tasks))

    def multiply(task: int, rows: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        in_order = (
            pa.concat_tables(rows).sort_by("number").to_batches()
        )  # so that sums have one order
        by_user = sparse.vstack([vectors(users_of(b, all_items).ratings) for b in in_order], "csr")
        by_user = by_user[:, :width]
        by_item = by_user.T.tocsr()
        squares, own = squared_lengths(by_item), np.arange(task, width, tasks)
        for block in row_blocks(len(own), width):
            kept = keep(own[block], (by_item[own[block]] @ by_user).toarray(), squares)
            yield pa.RecordBatch.from_pydict({"part": [buckets.freeze((own[block], kept))]})

    parts = buckets.shuffle(histories.frame.drop("user_id"), deal, multiply, "part binary", tasks)
    return (buckets.thaw(cell) for cell in runtime.collect(parts).column(0))


def _check_size(histories: Histories, width: int) -> None:
    check_task_memory(
        histories.frame.sparkSession,
        40 * histories.n_ratings,
        f"Comparing items over {histories.n_ratings:,} ratings",
        "Use `--model als`, or fit on a sample of the users.",
    )
    rated = F.least(F.length("items") / 4, F.lit(width))
    products = histories.frame.agg(F.sum(rated * rated)).collect()[0][0] + width**2
    if products > MAX_PRODUCTS:
        raise InputError(
            f"Comparing these items takes {products:.1e} products, over the limit of "
            f"{MAX_PRODUCTS:.0e}. Use `--model als`, or leave out rare items and heavy users."
        )
