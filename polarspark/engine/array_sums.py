"""Add up arrays from all tasks, such that what reaches the driver does not grow with the tasks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import runtime

MAX_COPIES = 4  # with more cores than this, the executors add up the tasks' sums first
_NUMBERS_A_PIECE = 2**16
_PIECES = "shape array<long>, start long, numbers binary"


def sum_of_arrays(
    frame: DataFrame, arrays_of: Callable[[Iterable[pa.RecordBatch]], Iterator[np.ndarray]]
) -> np.ndarray:
    """The sum of all that `arrays_of` yields for the partitions. It has one shape throughout."""

    def in_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        arrays = arrays_of(batches)
        if (first := next(arrays, None)) is not None:
            numbers = np.ravel(sum(arrays, first)).astype(np.float64)
            for start in range(0, len(numbers), _NUMBERS_A_PIECE):
                yield _piece(list(first.shape), start, numbers[start : start + _NUMBERS_A_PIECE])

    cores = runtime.parallelism(frame.sparkSession)
    if cores <= MAX_COPIES:
        pieces = frame.coalesce(cores).mapInArrow(in_pieces, _PIECES)
    else:
        by_start = frame.mapInArrow(in_pieces, _PIECES).repartition(cores, "start")
        pieces = by_start.sortWithinPartitions("start").mapInArrow(_added_up, _PIECES)
    rows = runtime.collect(pieces).to_pylist()
    total = np.zeros(rows[0]["shape"])
    for row in rows:
        numbers = np.frombuffer(row["numbers"])
        total.reshape(-1)[row["start"] : row["start"] + len(numbers)] += numbers
    return total


def _added_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in batch.to_pylist())
    for (shape, start), same in groupby(rows, lambda row: (row["shape"], row["start"])):
        yield _piece(shape, start, np.asarray(sum(np.frombuffer(row["numbers"]) for row in same)))


def _piece(shape: list[int], start: int, numbers: np.ndarray) -> pa.RecordBatch:
    shapes = pa.array([shape], pa.list_(pa.int64()))
    return pa.record_batch([shapes, [start], [numbers.tobytes()]], ["shape", "start", "numbers"])
