"""Item factors from our own ALS: ratings stay where they are, and only factors travel.

Each half-iteration broadcasts one side's factors, improves the other side in `mapInArrow`, and
collects it. Nothing is shuffled after the first pass and no lineage grows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.memory import check_memory
from polarspark.kernels.recommend import als
from polarspark.options.models import FitOptions
from polarspark.recommend.histories import Histories, users_of

_COPIES = 4  # of the factors on the driver: as collected, in order, and twice on the way out
# The JVM holds a result some five times over, and by default refuses one of more than 1 GiB.
_BYTES_A_TURN = 2**27
_BLOCKS = "blocks binary, first_row long"


def fit_arrow(histories: Histories, loss: als.Loss, options: FitOptions) -> np.ndarray:
    spark, n_items = histories.frame.sparkSession, histories.catalogue.n_rated
    check_memory(
        _COPIES * 4 * options.rank * (histories.n_users + n_items),
        f"The factors of {histories.n_users:,} users and {n_items:,} items",
        "Use `--solver mllib`, which keeps them distributed, or a lower --rank.",
    )
    # As MLlib does: start the users at random unit vectors, and solve the items first.
    solved = np.random.default_rng(options.seed).standard_normal(
        (histories.n_users, options.rank), np.float32
    )
    solved /= np.sqrt(np.einsum("ij,ij->i", solved, solved))[:, None]
    with runtime.temporary():
        by_user = runtime.materialize(_user_rectangles(histories, loss))
        by_item = runtime.materialize(_item_rectangles(histories, loss))
        start = None
        for half in range(2 * options.iterations - 1):  # the last half is done when scoring
            side, height = (by_user, histories.n_users) if half % 2 else (by_item, n_items)
            fixed = runtime.share(spark, als.Fixed.of(solved))
            solved = _improve(side, (height, options.rank), fixed, start, loss)
            if start:
                start.destroy()
            start = fixed
    return solved


def _improve(
    side: DataFrame,
    shape: tuple[int, int],
    fixed: runtime.Shared[als.Fixed],
    start: runtime.Shared[als.Fixed] | None,
    loss: als.Loss,
) -> np.ndarray:
    def improve(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for cell in (cell for batch in batches for cell in batch.column(0)):
            rows, factors = [], []
            for block in buckets.thaw(cell):
                zeros = np.zeros((len(block.rows), shape[1]), np.float32)
                warm = start.value.factors[block.rows] if start else zeros
                rows.append(block.rows)
                factors.append(als.improve(block, warm, fixed.value, loss))
            packed = {"rows": np.concatenate(rows), "factors": np.concatenate(factors)}
            yield pa.RecordBatch.from_pydict({name: [a.tobytes()] for name, a in packed.items()})

    solved = np.zeros(shape, np.float32)
    turns = -(-solved.nbytes // _BYTES_A_TURN)
    for turn in range(turns):
        some = side.where(F.pmod(F.hash("first_row"), F.lit(turns)) == turn) if turns > 1 else side
        parts = runtime.collect(some.mapInArrow(improve, "rows binary, factors binary"))
        for rows, factors in zip(*parts.columns, strict=True):
            values = np.frombuffer(factors.as_buffer(), np.float32).reshape(-1, shape[1])
            solved[np.frombuffer(rows.as_buffer(), np.int64)] = values
    return solved


def _packed(
    ratings: sparse.csr_matrix, numbers: np.ndarray, loss: als.Loss
) -> Iterator[pa.RecordBatch]:
    blocks = [replace(block, rows=numbers[block.rows]) for block in als.rectangles(ratings, loss)]
    for start in range(0, len(blocks), 32):  # a few megabytes a row
        cell = buckets.freeze(blocks[start : start + 32])
        yield pa.RecordBatch.from_pydict({"blocks": [cell], "first_row": blocks[start].rows[:1]})


def _user_rectangles(histories: Histories, loss: als.Loss) -> DataFrame:
    width = len(histories.catalogue)

    def pad(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from _packed(users_of(batch, width).ratings, batch["number"].to_numpy(), loss)

    return histories.frame.drop("user_id").mapInArrow(pad, _BLOCKS)


def _item_rectangles(histories: Histories, loss: als.Loss) -> DataFrame:
    """The transpose. Items are in order of popularity, so dealing them in turn evens the load."""
    width, n_users = len(histories.catalogue), histories.n_users
    count, tasks = buckets.Spread.of(histories.frame.sparkSession, 12 * histories.n_ratings)

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for batch in batches:
            by_item = users_of(batch, width).ratings.T.tocsr()
            numbers = batch["number"].to_numpy().astype(np.int32)
            for bucket in range(min(count, width)):
                part = by_item[bucket::count].tocoo()
                yield (
                    bucket,
                    pa.table({"row": part.row, "user": numbers[part.col], "rating": part.data}),
                )

    def pad(bucket: int, cells: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        items = np.arange(bucket, width, count, dtype=np.int64)
        rows, users, values = (column.to_numpy() for column in pa.concat_tables(cells).columns)
        return _packed(
            sparse.csr_matrix((values, (rows, users)), (len(items), n_users)), items, loss
        )

    return buckets.shuffle(histories.frame.drop("user_id"), deal, pad, _BLOCKS, tasks)
