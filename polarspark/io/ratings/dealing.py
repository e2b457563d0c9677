"""Deal ratings out to buckets as packed tables. Each id is hashed once, and only codes move."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.engine import buckets, packed_tables


def deal_by(table: pa.Table, column: str, n_buckets: int) -> buckets.Scattered:
    """All rows with the same id in `column` go to the same bucket."""
    table = packed_tables.encoded(table)
    codes, ids = packed_tables.coded(table, column)
    bucket_of_id = np.empty(len(ids), np.uint16)
    numbered = pa.table({"id": ids, "code": np.arange(len(ids))})
    for bucket, part in buckets.scatter(numbered, "id", n_buckets):
        bucket_of_id[part["code"].to_numpy()] = bucket
    return _split(table, bucket_of_id[codes])


def deal_evenly(table: pa.Table, n_buckets: int) -> buckets.Scattered:
    turns = np.arange(len(table)) % n_buckets
    return _split(packed_tables.encoded(table), turns.astype(np.uint16))


def _split(table: pa.Table, bucket_of_row: np.ndarray) -> buckets.Scattered:
    for bucket, part in buckets.split(table, bucket_of_row):
        columns = [_with_own_dictionary(column.chunk(0)) for column in part.columns]
        yield bucket, packed_tables.encoded(pa.table(columns, part.column_names))


def _with_own_dictionary(column: pa.Array) -> pa.Array:
    """A part's dictionary must hold only the values that occur in it."""
    if not pa.types.is_dictionary(column.type):
        return column
    renumbered = pc.dictionary_encode(column.indices)
    values = column.dictionary.take(renumbered.dictionary)
    return pa.DictionaryArray.from_arrays(renumbered.indices, values, safe=False)
