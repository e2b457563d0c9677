"""Typed ratings to packed buckets of users: sifted, rid of repeats, and tallied."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import buckets, packed_tables
from polarspark.engine.stash import Stash
from polarspark.io.ratings.common_scales import Ends
from polarspark.io.ratings.dealing import deal_by, deal_evenly
from polarspark.io.ratings.repeats import merge_repeats
from polarspark.io.table import row_counts, typed_table
from polarspark.io.table.raw_table import rechunk

NO_USE = "skipped count of 0 or less"

_MAX_DISTINCT_VALUES = 4096
_LOG_TICKS = 2**24  # logarithms are summed as whole ticks, so that no sum depends on the order
_PARTS = pa.schema(
    [
        *(("bucket", pa.int64()), ("tally", pa.string())),
        *((name, pa.binary()) for name in ("ratings", "times", "rejects")),
    ]
)


class Sieve(NamedTuple):
    """Which values are ratings: those within `bounds`, if there are any, and not `missing`."""

    bounds: Ends | None
    missing: tuple[float, ...]


@dataclass
class Tally:
    """What became of the rows. `kept` is below `used` only where counts were added up."""

    used: int = 0
    kept: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    values: list[float] = field(default_factory=list)  # the ratings, which may repeat here
    occurrences: list[int] = field(default_factory=list)  # of each of them
    log_ticks: int = 0

    @classmethod
    def of(cls, parts: DataFrame) -> Tally:
        total, rejected = cls(), Counter[str]()
        for part in (cls(**json.loads(row.tally)) for row in parts.select("tally").collect()):
            total.used += part.used
            total.kept += part.kept
            total.values += part.values
            total.occurrences += part.occurrences
            total.log_ticks += part.log_ticks
            rejected.update(part.rejected)
        total.rejected = dict(sorted(rejected.items()))
        return total

    @property
    def typical_count(self) -> float:
        """The geometric mean, which a few huge counts hardly move."""
        return 2 ** (self.log_ticks / _LOG_TICKS / self.kept)


def packed_parts(table: typed_table.TypedTable, sieve: Sieve, spread: buckets.Spread) -> DataFrame:
    """A row a bucket of users: its packed ratings and rejects, and a tally of both."""
    (count, tasks), stash = spread, Stash.of(table.frame.sparkSession)
    parse, names = table.parse, table.schema.names

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        rejects: list[pa.Table] = []

        def good_rows() -> Iterator[pa.Table]:
            for good, bad in (_sift(rows, sieve) for rows in parse(batches)):
                rejects.append(bad)
                yield good.select(names)

        def rejected() -> buckets.Scattered:
            for bad in rechunk(rejects):
                yield count + len(bad) % count, bad  # in buckets of their own
            rejects.clear()

        for rows in rechunk(good_rows(), buckets.SCATTER_ROWS):
            yield from (
                deal_by(rows, "user_id", count) if "user_id" in names else deal_evenly(rows, count)
            )
            yield from rejected()
        yield from rejected()

    def settle(bucket: int, pieces: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        good, times = None, None
        if bucket >= count:
            bad, tally = pa.concat_tables(pieces), Tally()
        else:
            good, bad, tally = _settle(packed_tables.joined(pieces))
            if "timestamp" in names:  # kept apart, since most passes do not read them
                good, times = good.drop_columns(["timestamp"]), good.select(["timestamp"])
        tally.rejected = {
            n["values"]: n["counts"] for n in bad["reason"].value_counts().to_pylist()
        }
        binaries = [[stash.put_table(part) if part else None] for part in (good, times, bad)]
        yield pa.record_batch([[bucket], [json.dumps(asdict(tally))], *binaries], schema=_PARTS)

    columns = "bucket long, tally string, ratings binary, times binary, rejects binary"
    return buckets.shuffle(table.frame, deal, settle, columns, tasks)


def _sift(rows: pa.Table, sieve: Sieve) -> tuple[pa.Table, pa.Table]:
    reason = rows["reason"].combine_chunks()
    for name in {"rating", "count"}.intersection(rows.column_names):
        values = rows[name].to_numpy()
        is_missing = np.isin(values, sieve.missing)
        reason = typed_table.reject(reason, is_missing, row_counts.MARKED_MISSING)
        if name == "count":
            reason = typed_table.reject(reason, values <= 0, NO_USE)
        elif sieve.bounds:
            outside = (values < sieve.bounds[0]) | (values > sieve.bounds[1])
            reason = typed_table.reject(reason, outside, row_counts.OUTSIDE_SCALE)
    rows = rows.set_column(rows.column_names.index("reason"), "reason", reason)
    if reason.null_count == len(reason):
        return rows, rows.select(["reason", "row"]).schema.empty_table()
    bad = rows.filter(reason.is_valid())
    return rows.filter(reason.is_null()), pa.table(
        {"reason": bad["reason"], "row": typed_table.kept_rows(bad)}
    )


def _settle(rows: pa.Table) -> tuple[pa.Table, pa.Table, Tally]:
    """One bucket's ratings, its rejected repeats, and their tally."""
    tally = Tally()
    if "rating" in rows.column_names:
        tally.values, tally.occurrences = _value_counts(rows)
    kept, repeats = merge_repeats(rows) if "user_id" in rows.column_names else (rows, rows[:0])
    if "count" in rows.column_names:
        logs = np.log2(packed_tables.numbers(kept, "count"))
        tally.log_ticks = int(np.rint(logs * _LOG_TICKS).astype(np.int64).sum())
        repeats = repeats[:0]  # they were added up, and so used
    tally.used, tally.kept = len(rows) - len(repeats), len(kept)
    reasons = pa.repeat(row_counts.REPEATED, len(repeats))
    bad = pa.table({"reason": reasons, "row": typed_table.describe(packed_tables.decoded(repeats))})
    return packed_tables.encoded(kept), bad, tally


def _value_counts(rows: pa.Table) -> tuple[list[float], list[int]]:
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
    return values.tolist(), counts.tolist()
