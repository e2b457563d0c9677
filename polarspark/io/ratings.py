"""The ratings reader: any supported input to one rating per user and item, on a known scale."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark import runtime
from polarspark.errors import InputError
from polarspark.io import buckets, intake, packed, tables
from polarspark.io.columns import ITEM, RATING, TIME, USER, TableSpec
from polarspark.io.intake import Intake, Loaded
from polarspark.io.opening import Input, open_table, rechunk
from polarspark.io.repeats import settle_repeats
from polarspark.io.scaled import scale_of, with_scale
from polarspark.io.wide import open_wide
from polarspark.options.base import RatingsOptions
from polarspark.scale import Scale, infer_scale, parse_bounds

RATINGS = TableSpec(
    "ratings",
    (replace(USER, required=False), ITEM, replace(RATING, required=False), TIME),
    positions=("user_id", "item_id", "rating", "timestamp"),
)
_MAX_DISTINCT_VALUES = 4096
_MAX_OUTSIDE_SCALE = 0.25
_CLEAN = "polarspark.clicks"  # marks clicks, which have no scale to be known by


def read_ratings(spark: SparkSession, path: Input, **options: Any) -> DataFrame:
    """Read ratings from a path, a catalog table or a DataFrame; see `RatingsOptions`.

    Columns: item_id and, where the input has them, user_id, rating and timestamp. Rows that
    cannot be used are logged and left out; `load_ratings` returns them too.
    """
    return load_ratings(spark, path, RatingsOptions.checked(options)).frame


def as_ratings(ratings: DataFrame, scale: Scale | None = None) -> DataFrame:
    """Any DataFrame as `read_ratings` would return it. One that came from there is left alone."""
    is_clicks = set(ratings.columns) - {"timestamp"} == {"user_id", "item_id"}
    if "item_id" in ratings.columns and (
        scale_of(ratings, "rating") or (is_clicks and _is_clean(ratings))
    ):
        return ratings
    return read_ratings(ratings.sparkSession, ratings, scale=scale and (scale.low, scale.high))


def packed_ratings(
    ratings: DataFrame, scale: Scale | None = None
) -> tuple[packed.Packed, Scale | None]:
    """Any ratings in the reader's packed form, and their scale: `scale`, if that is given."""
    own = scale_of(ratings, "rating")
    is_on_scale = not (scale and own) or (scale.low, scale.high) == (own.low, own.high)
    if not (packed.packed_form(ratings) and is_on_scale):
        known = scale or own
        ratings = read_ratings(
            ratings.sparkSession, ratings, scale=known and (known.low, known.high)
        )
    form, found = packed.packed_form(ratings), scale_of(ratings, "rating")
    assert form is not None
    return form.kept(), found and (scale or own or found)


def _is_clean(clicks: DataFrame) -> bool:
    return _CLEAN in clicks.schema["item_id"].metadata


def load_ratings(spark: SparkSession, data: Input, options: RatingsOptions) -> Loaded:
    """The usable ratings, and the account of every row."""
    if options.format == "histograms":
        raise InputError("Histograms do not say who rated what. This job needs the ratings.")
    bounds = parse_bounds(options.scale) if options.scale else None
    is_wide = options.format == "wide"
    raw = open_wide(spark, data, options) if is_wide else open_table(spark, data, RATINGS, options)
    if raw.columns.keys().isdisjoint({"user_id", "rating"}):
        raise InputError(
            f"{raw.name} has neither a user nor a rating column; its columns are: "
            f"{', '.join(raw.names[:20])}. Say which with --columns user=NAME,rating=NAME."
        )
    table = tables.typed(raw, RATINGS, options)
    with runtime.workspace():
        parts = runtime.materialize(
            _settled_parts(table, bounds, options.missing, raw.size_bytes())
        )
        tallies = [json.loads(row.tally) for row in parts.select("tally").collect()]
        reasons: Counter[str] = sum((Counter(tally["rejected"]) for tally in tallies), Counter())
        account = Intake(
            table.name,
            sum(tally["used"] for tally in tallies),
            dict(sorted(reasons.items())),
            packed.as_rows(parts.select("rejects"), "reason string, row string"),
            table.notes,
        )
        account.check(options.max_unreadable)
        if reasons[intake.OUTSIDE_SCALE] > _MAX_OUTSIDE_SCALE * account.read:
            raise InputError(
                f"{reasons[intake.OUTSIDE_SCALE]:,} of {account.read:,} ratings lie outside "
                f"--scale {options.scale}, such as:\n{account.examples([intake.OUTSIDE_SCALE])}\n"
                "Widen the scale, or name the values that mean 'not rated' with --missing."
            )
    frame = packed.as_rows(parts.select("ratings", "times"), table.schema)
    if "rating" in frame.columns:
        scale = _scale(tallies, bounds)
        notes = {**account.notes, "scale": scale.to_dict(), "scale_inferred": bounds is None}
        frame = frame.withColumn("rating", with_scale(F.col("rating"), "rating", scale))
        account = replace(account, notes=notes)
    else:
        frame = frame.withMetadata("item_id", {_CLEAN: True})
    return Loaded(packed.remember(frame, packed.Packed(parts, table.schema)), account)


def _settled_parts(
    table: tables.TypedTable,
    bounds: tuple[float, float] | None,
    missing: tuple[float, ...],
    size_bytes: int | None,
) -> DataFrame:
    """A row a bucket of users: its packed ratings and rejects, and a tally of both."""
    count, tasks = buckets.Spread.of(table.frame.sparkSession, size_bytes)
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
            yield from ((bucket, packed.encoded(part)) for bucket, part in dealt)
            yield from rejected()
        yield from rejected()

    def settle(bucket: int, pieces: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        good, times, values = None, None, []
        if bucket >= count:
            bad = pa.concat_tables(pieces)
        else:
            good, bad, values = _settle(packed.joined(pieces))
            if "timestamp" in names:  # kept apart, since most passes do not read them
                good, times = good.drop_columns(["timestamp"]), good.select(["timestamp"])
        reasons = dict(map(dict.values, bad["reason"].value_counts().to_pylist()))
        tally = json.dumps({"used": len(good or ()), "rejected": reasons, "values": values})
        cells = [[buckets.to_bytes(part) if part else None] for part in (good, times, bad)]
        yield pa.record_batch([[bucket], [tally], *cells], schema=schema)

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
        reason = tables.reject(reason, np.isin(values, missing), intake.MARKED_MISSING)
        if bounds:
            outside = (values < bounds[0]) | (values > bounds[1])
            reason = tables.reject(reason, outside, intake.OUTSIDE_SCALE)
    rows = rows.set_column(rows.column_names.index("reason"), "reason", reason)
    if reason.null_count == len(reason):
        return rows, rows.select(["reason", "row"]).schema.empty_table()
    bad = rows.filter(reason.is_valid())
    return rows.filter(reason.is_null()), pa.table(
        {"reason": bad["reason"], "row": tables.kept_rows(bad)}
    )


def _settle(rows: pa.Table) -> tuple[pa.Table, pa.Table, list[list[float]]]:
    values = _value_counts(rows) if "rating" in rows.column_names else []
    rows, repeats = settle_repeats(rows) if "user_id" in rows.column_names else (rows, rows[:0])
    reasons = pa.repeat(intake.REPEATED, len(repeats))
    bad = pa.table({"reason": reasons, "row": tables.describe(packed.decoded(repeats))})
    return packed.encoded(rows), bad, values


def _value_counts(rows: pa.Table) -> list[list[float]]:
    """Distinct values and how often each occurs; those of a continuous scale are pooled."""
    codes, distinct = packed.coded(rows, "rating")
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


def _scale(tallies: list[dict[str, Any]], bounds: tuple[float, float] | None) -> Scale:
    values, counts = np.hstack([tally["values"] for tally in tallies if tally["values"]])
    distinct, which = np.unique(values, return_inverse=True)
    return infer_scale(distinct, np.bincount(which, counts).astype(np.int64), bounds)
