"""Item factors from our own ALS: ratings stay where they are, and only factors travel.

Each half-iteration broadcasts one side's factors, improves the other side in `mapInArrow`, and
collects it. Nothing is shuffled after the first pass and no lineage grows.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.stash import Stash
from polarspark.kernels.recommend import als
from polarspark.options.models import FitOptions
from polarspark.recommend.histories import Histories, users_of

_COPIES = 4  # of the factors on the driver: as collected, in order, and twice on the way out
# The JVM holds a result some five times over, and by default refuses one of more than 1 GiB.
_BYTES_A_TURN = 2**27
_BLOCKS = "blocks binary, first_row long"

Task = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]


def driver_bytes(histories: Histories, rank: int) -> int:
    return _COPIES * 4 * rank * (histories.n_users + histories.catalogue.n_rated)


def fit(histories: Histories, loss: als.Loss, options: FitOptions) -> np.ndarray:
    spark, n_items = histories.frame.sparkSession, histories.catalogue.n_rated
    keys = runtime.collect(histories.frame.select("number", "key")).sort_by("number")["key"]
    solved = als.random_start(keys.to_numpy(), options.rank, options.seed, loss)
    with runtime.temporary():
        stash = Stash.of(spark)
        by_user = runtime.materialize(_user_rectangles(histories, loss, stash))
        by_item = runtime.materialize(_item_rectangles(histories, loss, stash))
        warm = None
        # As in MLlib, the items come first. The users' last turn comes when they are scored.
        for half in range(2 * options.iterations - 1):
            blocks, height = (by_user, histories.n_users) if half % 2 else (by_item, n_items)
            fixed = stash.share(spark, als.Fixed.of(solved))
            solved = np.zeros((height, options.rank), np.float32)
            steps = als.steps_for(half, loss, histories.n_ratings)
            improve = _improver(stash, fixed, warm, loss, steps)
            _collect_into(solved, blocks, improve, stash)
            if warm:
                warm.destroy()
            warm = fixed
    return solved


def _improver(
    stash: Stash,
    fixed: runtime.Shared[als.Fixed],
    warm: runtime.Shared[als.Fixed] | None,
    loss: als.Loss,
    steps: int,
) -> Task:
    def improve(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for cell in (cell for batch in batches for cell in batch.column(0)):
            rows, factors = [], []
            for block in stash.get(cell):
                if warm:
                    start = warm.value.factors[block.rows]
                else:
                    start = np.zeros((len(block.rows), len(fixed.value.gram)), np.float32)
                rows.append(block.rows)
                factors.append(als.improve(block, start, fixed.value, loss, steps))
            solved = stash.put((np.concatenate(rows), np.concatenate(factors)))
            yield pa.RecordBatch.from_pydict({"solved": [solved]})

    return improve


def _collect_into(solved: np.ndarray, blocks: DataFrame, improve: Task, stash: Stash) -> None:
    turns = -(-solved.nbytes // _BYTES_A_TURN)
    for turn in range(turns):
        some = blocks
        if turns > 1:
            some = blocks.where(F.pmod(F.hash("first_row"), F.lit(turns)) == turn)
        for cell in runtime.collect(some.mapInArrow(improve, "solved binary")).column(0):
            rows, factors = stash.take(cell)
            solved[rows] = factors


def _stashed(
    ratings: sparse.csr_matrix, numbers: np.ndarray, loss: als.Loss, stash: Stash
) -> Iterator[pa.RecordBatch]:
    blocks = [replace(block, rows=numbers[block.rows]) for block in als.rectangles(ratings, loss)]
    for start in range(0, len(blocks), 32):  # a few megabytes a row
        cell = stash.put(blocks[start : start + 32])
        yield pa.RecordBatch.from_pydict({"blocks": [cell], "first_row": blocks[start].rows[:1]})


def _user_rectangles(histories: Histories, loss: als.Loss, stash: Stash) -> DataFrame:
    width = len(histories.catalogue)

    def pad(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            numbers = batch["number"].to_numpy()
            yield from _stashed(users_of(batch, width).ratings, numbers, loss, stash)

    return histories.frame.drop("user_id").mapInArrow(pad, _BLOCKS)


def _item_rectangles(histories: Histories, loss: als.Loss, stash: Stash) -> DataFrame:
    """The transpose. Items are in order of popularity, so dealing them in turn evens the load."""
    width, n_users = len(histories.catalogue), histories.n_users
    count, tasks = buckets.Spread.of(histories.frame.sparkSession, 12 * histories.n_ratings)

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for batch in filter(len, batches):
            by_item = users_of(batch, width).ratings.T.tocsr()
            numbers = batch["number"].to_numpy().astype(np.int32)
            for bucket in range(min(count, width)):
                part = by_item[bucket::count].tocoo()
                cell = stash.put((part.row, numbers[part.col], part.data))
                yield bucket, pa.table({"first_user": numbers[:1], "cell": [cell]})

    def pad(bucket: int, parts: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        items = np.arange(bucket, width, count, dtype=np.int64)
        cells = pa.concat_tables(parts).sort_by("first_user")["cell"]  # leaves little to sort
        rows, users, values = map(np.concatenate, zip(*map(stash.get, cells), strict=True))
        ratings = sparse.csr_matrix((values, (rows, users)), (len(items), n_users))
        return _stashed(ratings, items, loss, stash)

    return buckets.shuffle(histories.frame.drop("user_id"), deal, pad, _BLOCKS, tasks)
