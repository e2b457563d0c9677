"""Run a NumPy kernel over a DataFrame's histograms, an Arrow batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T


def as_matrix(histograms: pa.Array) -> np.ndarray:
    """A row of counts per item."""
    return histograms.flatten().to_numpy().reshape(len(histograms), -1)


def as_lists(matrix: np.ndarray) -> pa.Array:
    """The inverse of `as_matrix`."""
    ends = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(ends, matrix.ravel())


def with_kernel_columns(
    frame: DataFrame,
    kernel: Callable[[pa.RecordBatch], Mapping[str, np.ndarray]],
    columns: Mapping[str, T.DataType],
) -> DataFrame:
    """`frame` and the `columns` that `kernel` computes for each batch. NaN becomes null."""
    names = list(columns)

    def extend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            computed = kernel(batch)
            added = [pa.array(computed[name], from_pandas=True) for name in names]
            yield pa.RecordBatch.from_arrays(batch.columns + added, batch.schema.names + names)

    added_fields = (T.StructField(name, kind) for name, kind in columns.items())
    return frame.mapInArrow(extend, T.StructType([*frame.schema, *added_fields]))
