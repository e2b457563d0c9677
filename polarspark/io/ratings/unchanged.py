"""Where ratings cannot be copied, make sure that reading them again gives the same ones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from polarspark.engine import buckets, runtime
from polarspark.engine.holding import Held
from polarspark.engine.packed_tables import coded
from polarspark.errors import InputError
from polarspark.kernels.ids import hash_ids


def refusing_changes(parts: Held) -> Held:
    """The same parts, but a task that finds other ratings in one raises an InputError."""

    def measure(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield pa.RecordBatch.from_pydict({"checksum": _checksums(batch)})

    known = set(runtime.collect(parts.frame.mapInArrow(measure, "checksum long"))[0].to_pylist())

    def verify(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if not known.issuperset(_checksums(batch)):
                raise InputError(
                    "The ratings have changed since they were read, and this session had no "
                    "place to keep a copy. Read them again, with --scratch-dir."
                )
            yield batch

    return replace(parts, frame=parts.frame.mapInArrow(verify, parts.frame.schema))


def _checksums(parts: pa.RecordBatch) -> list[int]:
    return [
        _checksum(buckets.from_bytes(cell)) if cell.is_valid else 0 for cell in parts["ratings"]
    ]


def _checksum(table: pa.Table) -> int:
    """A sum over the rows, so that their order does not matter."""
    rows = np.zeros(len(table), np.uint64)
    for name in table.column_names:
        codes, values = coded(table, name)
        rows = (rows ^ (rows >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        rows ^= hash_ids(values)[codes]
    return int(rows.view(np.int64).sum())
