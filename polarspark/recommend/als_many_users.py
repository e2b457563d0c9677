"""Our ALS where users far outnumber items: their factors never leave the task that solves them.

In one pass, a task solves a block of users and adds what they contribute to each item's normal
equations. Only those sums travel, and the driver solves them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import buckets, runtime
from polarspark.engine.array_sums import MAX_COPIES, sum_of_arrays
from polarspark.engine.stash import Stash
from polarspark.kernels.recommend import als
from polarspark.options.models import FitOptions
from polarspark.recommend.histories import Histories, users_of

# Blocks are cut by the users' numbers, so the sums do not depend on the size of the cluster.
USERS_A_BLOCK = 2**16


@dataclass(frozen=True)
class _Block:
    keys: np.ndarray
    by_user: list[als.Rectangle]
    by_item: list[als.Rectangle]


def driver_bytes(histories: Histories, rank: int) -> int:
    return (2 * MAX_COPIES + 2) * 8 * rank * (rank + 1) * histories.catalogue.n_rated


def fit(histories: Histories, loss: als.Loss, options: FitOptions) -> np.ndarray:
    spark, items = histories.frame.sparkSession, None
    with runtime.temporary():
        stash = Stash.of(spark)
        blocks = runtime.materialize(_blocks(histories, loss, stash))
        for _ in range(options.iterations):
            sums = _item_sums(blocks, stash, histories.catalogue.n_rated, items, loss, options)
            items = _solve_items(sums, loss)
    assert items is not None
    return items


def _item_sums(
    blocks: DataFrame,
    stash: Stash,
    n_items: int,
    items: np.ndarray | None,
    loss: als.Loss,
    options: FitOptions,
) -> np.ndarray:
    """For each item its matrix, with its right-hand side as a last column; then the users' Gram."""
    fixed = runtime.share(blocks.sparkSession, None if items is None else als.Fixed.of(items))
    rank, seed = options.rank, options.seed

    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[np.ndarray]:
        sums = np.zeros((n_items + 1, rank, rank + 1))
        for block in (stash.get(cell) for batch in batches for cell in batch.column(0)):
            users = np.zeros((len(block.keys) + 1, rank), np.float32)  # a last row for padding
            if fixed.value is None:
                users[:-1] = als.random_start(block.keys, rank, seed, loss)
            else:
                for rows in block.by_user:
                    users[rows.rows] = als.solve_block(rows, fixed.value, loss)
            sums[-1, :, :-1] += users.T @ users
            for rows in block.by_item:
                matrices, right = als.own_terms(rows, users, loss)
                sums[rows.rows] += np.dstack([matrices, right])
        yield sums

    total = sum_of_arrays(blocks, add_up)
    fixed.destroy()
    return total


def _solve_items(sums: np.ndarray, loss: als.Loss) -> np.ndarray:
    matrices, right, gram = sums[:-1, :, :-1], sums[:-1, :, -1], sums[-1, :, :-1]
    items, has_any = np.zeros(right.shape, np.float32), right.any(axis=1)
    if has_any.any():
        matrices = matrices[has_any] + loss.implicit * gram
        items[has_any] = als.solve_equations(matrices, right[has_any], loss)
    return items


def _blocks(histories: Histories, loss: als.Loss, stash: Stash) -> DataFrame:
    width, size = len(histories.catalogue), USERS_A_BLOCK
    tasks = buckets.Spread.of(histories.frame.sparkSession, 20 * histories.n_ratings).tasks

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for batch in batches:
            yield from buckets.split(pa.table(batch), batch["number"].to_numpy() // size)

    def pad(_: int, parts: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        batch = pa.concat_tables(parts).sort_by("number").combine_chunks().to_batches()[0]
        users = users_of(batch, width)
        ratings = users.ratings
        by_item = als.rectangles(ratings.T.tocsr(), loss, is_part=True)
        block = _Block(users.keys, list(als.rectangles(ratings, loss)), list(by_item))
        yield pa.RecordBatch.from_pydict({"block": [stash.put(block)]})

    return buckets.shuffle(histories.frame.drop("user_id"), deal, pad, "block binary", tasks)
