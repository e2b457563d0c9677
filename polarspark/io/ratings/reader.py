"""The ratings reader: any supported input to one rating per user and item, on a known scale."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import buckets, packed_tables, runtime
from polarspark.engine.holding import hold
from polarspark.errors import InputError
from polarspark.io.ratings.cell_values import NOT_MAPPED, find_values
from polarspark.io.ratings.packed import PackedRatings, Ratings
from polarspark.io.ratings.packing import Sieve, Tally, packed_parts
from polarspark.io.ratings.rating_columns import (
    RATINGS,
    open_ratings,
    refuse_swapped_ids,
    typed_counts,
    with_step,
)
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.io.ratings.unchanged import refusing_changes
from polarspark.io.scaled import scale_of
from polarspark.io.table import row_counts, typed_table
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded, RowCounts
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import AnyScale, Scale, parse_bounds

log = logging.getLogger("polarspark.io")

_MAX_OUTSIDE_SCALE = 0.25
_DEFAULT = RatingsOptions.defaults()


def read_ratings(
    spark: SparkSession,
    path: Input,
    *,
    scale: AnyScale = None,
    format: str = _DEFAULT.format,
    encoding: str | None = _DEFAULT.encoding,
    columns: str | Mapping[str, str] | None = _DEFAULT.columns,
    time_format: str | None = _DEFAULT.time_format,
    max_unreadable: float = _DEFAULT.max_unreadable,
    missing: float | Sequence[float] = _DEFAULT.missing,
    values: str | Mapping[str | float, float] | None = _DEFAULT.values,
    counts: bool = _DEFAULT.counts,
    exclude_columns: str | Sequence[str] = _DEFAULT.exclude_columns,
) -> Ratings:
    """Read and check ratings, counts or clicks.

    The input is read once, now. Rows that cannot be used are left out, and a warning counts them.

    Args:
        spark: the session.
        path: a file, folder or glob, compressed or not; table:NAME for a catalog table; or a
            DataFrame.
        scale: the rating scale, as in "1:5". It is inferred when absent.
        format: what the input is. Only table, wide and histograms cannot be told from the file
            itself.
        encoding: encoding of text input. UTF-8, UTF-16 and cp1252 are recognized without it.
        columns: columns by name or by position from 1, as in user=uid,item=2. time=none ignores
            one.
        time_format: how dates are written, as in %d/%m/%Y, where the file leaves that open.
        max_unreadable: stop when a greater share of the rows cannot be parsed.
        missing: values that mean "not rated", such as 0 or 99.
        values: the rating that each word or code stands for, as in {"yea": 1, "nay": 0}. Any other
            is not rated. Ordinary answer words, such as "Strongly agree", need none.
        counts: the rating column says how much, as plays do: every row is a like, and more counts
            more. The counts of one user and item are added up.
        exclude_columns: (wide) columns that are no items. A * stands for any text.

    Returns:
        A DataFrame with item_id and, where the input has them, user_id, rating and timestamp.
        Counts are in a column `count`, in place of `rating`.

    Example:
        ratings = polarspark.read_ratings(spark, "ratings.csv", scale="1:5")
    """
    loaded = load_ratings(spark, path, RatingsOptions.among(locals()))
    for remark in loaded.counts.notes["remarks"]:
        log.warning("%s", InputError(remark))  # which words its flags as keywords
    return cast(Ratings, loaded.frame)


def as_ratings(frame: DataFrame, scale: AnyScale = None, *, counts: bool = False) -> Ratings:
    """Any DataFrame as `read_ratings` would return it. A workspace reads each one once."""
    if counts and not (isinstance(frame, Ratings) and frame.packed.typical_count):
        return read_ratings(frame.sparkSession, frame, counts=True)
    wanted = scale or scale_of(frame)
    bounds = bounds_of(wanted)
    if isinstance(frame, Ratings) and bounds_of(frame.scale) in (None, bounds):
        return frame
    read = runtime.memo()
    if (frame, bounds) not in read:
        read[frame, bounds] = ratings = read_ratings(frame.sparkSession, frame, scale=wanted)
        read.setdefault((frame, bounds_of(ratings.scale)), ratings)
    return read[frame, bounds]


def bounds_of(scale: AnyScale) -> tuple[float, float] | None:
    text = RatingsOptions.checked({"scale": scale}).scale
    return parse_bounds(text) if text else None


def load_ratings(spark: SparkSession, data: Input, options: RatingsOptions) -> Loaded:
    """The usable ratings, and the account of every row."""
    raw, is_counts = open_ratings(spark, data, options)
    sieve = Sieve(parse_bounds(options.scale) if options.scale else None, options.missing)
    values, remarks = find_values(raw, options) if "rating" in raw.columns else (None, [])
    if values:  # --missing speaks of the cells, not of what they are turned into
        raw, sieve = with_step(raw, values.apply), Sieve(sieve.bounds or values.bounds, ())
    table = typed_counts(raw, options) if is_counts else typed_table.typed(raw, RATINGS, options)
    with runtime.workspace():
        spread = buckets.Spread.of(spark, raw.size_bytes())
        held = hold(packed_parts(table, sieve, spread))
        tally = Tally.of(held.frame)
        rejects = packed_tables.as_rows(held.frame.select("rejects"), "reason string, row string")
        account = RowCounts(table.name, tally.used, tally.rejected, rejects, table.notes)
        _check(account, options)
        held = held if held.is_copy else refusing_changes(held)
        packed = PackedRatings(held, table.schema, None, tally.kept, spread.buckets)
        refuse_swapped_ids(raw, packed, options)
    notes = {**table.notes, "remarks": [*table.notes.get("remarks", ()), *remarks]}
    if is_counts:
        notes["typical_count"] = tally.typical_count
        packed = replace(packed, typical_count=tally.typical_count)
    elif "rating" in table.schema.names:
        scale = infer_scale(tally.values, tally.occurrences, sieve.bounds)
        notes |= {"scale": scale.to_dict(), "scale_inferred": options.scale is None}
        packed = replace(packed, scale=scale)
        if beyond := sorted({v for v in tally.values if not scale.low <= v <= scale.high}):
            notes["remarks"].append(f"Ratings such as {beyond[-1]:.9g} count as the scale's end.")
            packed = packed.then(partial(_clipped, scale=scale), table.schema.fields)
    ratings = packed.rows()
    ratings.titles = notes.get("titles", {})
    return Loaded(ratings, replace(account, notes=notes))


def _check(account: RowCounts, options: RatingsOptions) -> None:
    if account.rejected.get(NOT_MAPPED) and not account.used:
        raise InputError(
            f"--values names none of the ratings of {account.name}, which are such as:\n"
            + account.examples([NOT_MAPPED])
        )
    account.check(options.max_unreadable)
    n_outside = account.rejected.get(row_counts.OUTSIDE_SCALE, 0)
    if n_outside > _MAX_OUTSIDE_SCALE * account.read:
        raise InputError(
            f"{n_outside:,} of {account.read:,} ratings lie outside --scale {options.scale}, "
            f"such as:\n{account.examples([row_counts.OUTSIDE_SCALE])}\n"
            "Widen the scale, or name the values that mean 'not rated' with --missing."
        )


def _clipped(table: pa.Table, scale: Scale) -> pa.Table:
    ratings = packed_tables.numbers(table, "rating").clip(scale.low, scale.high)
    return table.set_column(table.column_names.index("rating"), "rating", pa.array(ratings))
