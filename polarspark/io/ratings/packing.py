"""Typed ratings to packed buckets of users: sifted, rid of repeats, and tallied."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import buckets, packed_tables
from polarspark.io.ratings.repeats import drop_repeats
from polarspark.io.table import row_counts, typed_table
from polarspark.io.table.raw_table import rechunk

_MAX_DISTINCT_VALUES = 4096


def packed_parts(
    table: typed_table.TypedTable,
    bounds: tuple[float, float] | None,
    missing: tuple[float, ...],
    spread: buckets.Spread,
) -> DataFrame:
    """A row a bucket of users: its packed ratings and rejects, and a tally of both."""
    count, tasks = spread
    parse, names = table.parse, table.schema.names

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        sifted = (_sift(rows, bounds, missing) for rows in parse(batches))
        rejects: list[pa.Table] = []

        def good_rows() -> Iterator[pa.Table]:
            for good, bad in sifted:
                rejects.append(bad)
                yield good.select(names)

        def rejected() -> buckets.Scattered:
            for bad in rechunk(rejects):
                yield count + len(bad) % count, bad  # in buckets of their own
            rejects.clear()

        for rows in rechunk(good_rows(), buckets.SCATTER_ROWS):
            if "user_id" in names:
                dealt = buckets.scatter(rows, "user_id", count)
            else:
                dealt = buckets.split(rows, (np.arange(len(rows)) % count).astype(np.uint16))
            yield from ((bucket, packed_tables.encoded(part)) for bucket, part in dealt)
            yield from rejected()
        yield from rejected()

    def settle(bucket: int, pieces: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        good, times = None, None
        values: list[list[float]] = []
        if bucket >= count:
            bad = pa.concat_tables(pieces)
        else:
            good, bad, values = _settle(packed_tables.joined(pieces))
            if "timestamp" in names:  # kept apart, since most passes do not read them
                good, times = good.drop_columns(["timestamp"]), good.select(["timestamp"])
        reasons = {n["values"]: n["counts"] for n in bad["reason"].value_counts().to_pylist()}
        tally = json.dumps({"used": len(good or ()), "rejected": reasons, "values": values})
        binaries = [[buckets.to_bytes(part) if part else None] for part in (good, times, bad)]
        yield pa.record_batch([[bucket], [tally], *binaries], schema=schema)

    columns = "bucket long, tally string, ratings binary, times binary, rejects binary"
    binary = [(name, pa.binary()) for name in ("ratings", "times", "rejects")]
    schema = pa.schema([("bucket", pa.int64()), ("tally", pa.string()), *binary])
    return buckets.shuffle(table.frame, deal, settle, columns, tasks)


def _sift(
    rows: pa.Table, bounds: tuple[float, float] | None, missing: tuple[float, ...]
) -> tuple[pa.Table, pa.Table]:
    reason = rows["reason"].combine_chunks()
    if "rating" in rows.column_names:
        values = rows["rating"].to_numpy()
        reason = typed_table.reject(reason, np.isin(values, missing), row_counts.MARKED_MISSING)
        if bounds:
            outside = (values < bounds[0]) | (values > bounds[1])
            reason = typed_table.reject(reason, outside, row_counts.OUTSIDE_SCALE)
    rows = rows.set_column(rows.column_names.index("reason"), "reason", reason)
    if reason.null_count == len(reason):
        return rows, rows.select(["reason", "row"]).schema.empty_table()
    bad = rows.filter(reason.is_valid())
    return rows.filter(reason.is_null()), pa.table(
        {"reason": bad["reason"], "row": typed_table.kept_rows(bad)}
    )


def _settle(rows: pa.Table) -> tuple[pa.Table, pa.Table, list[list[float]]]:
    values = _value_counts(rows) if "rating" in rows.column_names else []
    rows, repeats = drop_repeats(rows) if "user_id" in rows.column_names else (rows, rows[:0])
    reasons = pa.repeat(row_counts.REPEATED, len(repeats))
    bad = pa.table({"reason": reasons, "row": typed_table.describe(packed_tables.decoded(repeats))})
    return packed_tables.encoded(rows), bad, values


def _value_counts(rows: pa.Table) -> list[list[float]]:
    """Distinct values and how often each occurs; those of a continuous scale are pooled."""
    codes, distinct = packed_tables.coded(rows, "rating")
    values, counts = distinct.to_numpy(), np.bincount(codes)
    if len(values) > _MAX_DISTINCT_VALUES:
        order = np.argsort(values)
        values, counts = values[order], counts[order]
        # The tails stay exact, since they decide the ends of the scale and what is stray.
        edge = _MAX_DISTINCT_VALUES // 4
        middle = np.linspace(edge, len(values) - edge, 2 * edge, endpoint=False).astype(int)
        starts = np.unique(np.r_[:edge, middle, len(values) - edge : len(values)])
        values, counts = values[starts], np.add.reduceat(counts, starts)
    return [values.tolist(), counts.tolist()]
