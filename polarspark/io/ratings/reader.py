"""The ratings reader: any supported input to one rating per user and item, on a known scale."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import buckets, packed_tables, runtime
from polarspark.engine.holding import hold
from polarspark.errors import InputError
from polarspark.io.ratings.packed import PackedRatings, Ratings
from polarspark.io.ratings.packing import packed_parts
from polarspark.io.ratings.unchanged import refusing_changes
from polarspark.io.ratings.wide import open_wide
from polarspark.io.scaled import scale_of
from polarspark.io.table import cells, row_counts, typed_table
from polarspark.io.table.columns import ITEM, RATING, TIME, USER, TableSpec, parse_choices
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.io.table.row_counts import Loaded, RowCounts
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import AnyScale, Scale, infer_scale, parse_bounds

RATINGS = TableSpec(
    "ratings",
    (replace(USER, required=False), ITEM, replace(RATING, required=False), TIME),
    positions=("user_id", "item_id", "rating", "timestamp"),
)
_NOT_A_RATING = re.compile(r"(?i)count|play|click|view|weight|quant|qty|amount|price|durat|pos|id$")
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
) -> Ratings:
    """Read and check ratings or clicks.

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

    Returns:
        A DataFrame with item_id and, where the input has them, user_id, rating and timestamp.

    Example:
        ratings = polarspark.read_ratings(spark, "ratings.csv", scale="1:5")
    """
    return cast(Ratings, load_ratings(spark, path, RatingsOptions.among(locals())).frame)


def as_ratings(frame: DataFrame, scale: AnyScale = None) -> Ratings:
    """Any DataFrame as `read_ratings` would return it. A workspace reads each one once."""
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
    if "rating" not in raw.columns and "rating" not in parse_choices(RATINGS, options.columns):
        _refuse_unnamed_ratings(spark, data, raw, options)
    table = typed_table.typed(raw, RATINGS, options)
    with runtime.workspace():
        spread = buckets.Spread.of(spark, raw.size_bytes())
        held = hold(packed_parts(table, bounds, options.missing, spread))
        parts = held.frame
        tallies = [json.loads(row.tally) for row in parts.select("tally").collect()]
        reasons: Counter[str] = sum((Counter(tally["rejected"]) for tally in tallies), Counter())
        account = RowCounts(
            table.name,
            sum(tally["used"] for tally in tallies),
            dict(sorted(reasons.items())),
            packed_tables.as_rows(parts.select("rejects"), "reason string, row string"),
            table.notes,
        )
        account.check(options.max_unreadable)
        if reasons[row_counts.OUTSIDE_SCALE] > _MAX_OUTSIDE_SCALE * account.read:
            raise InputError(
                f"{reasons[row_counts.OUTSIDE_SCALE]:,} of {account.read:,} ratings lie outside "
                f"--scale {options.scale}, such as:\n"
                f"{account.examples([row_counts.OUTSIDE_SCALE])}\n"
                "Widen the scale, or name the values that mean 'not rated' with --missing."
            )
    scale = _scale(tallies, bounds) if "rating" in table.schema.names else None
    if scale:
        notes = {**account.notes, "scale": scale.to_dict(), "scale_inferred": bounds is None}
        account = replace(account, notes=notes)
    held = held if held.is_copy else refusing_changes(held)
    return Loaded(
        PackedRatings(held, table.schema, scale, account.used, spread.buckets).rows(), account
    )


def _refuse_unnamed_ratings(
    spark: SparkSession, data: Input, raw: RawTable, options: RatingsOptions
) -> None:
    """Taking ratings for clicks would turn every dislike into a like."""
    unused = [at for at, name in enumerate(raw.names, 1) if name not in raw.columns.values()]
    for at in (at for at in unused[:8] if not _NOT_A_RATING.search(raw.names[at - 1])):
        trial = options.model_copy(update={"columns": f"{options.columns or ''},rating={at}"})
        with suppress(InputError):  # a nested column, say
            sample = pa.array(open_table(spark, data, RATINGS, trial).sample("rating"), pa.string())
            values = cells.numbers(sample)[0].drop_null()
            if (
                len(values) > len(sample) / 2
                and len(values.unique()) > 1
                and pc.max(pc.abs(values)).as_py() <= 100
            ):
                break
    else:
        return
    raise InputError(
        f"{raw.name} has no rating column, but {raw.names[at - 1]} could be one. If it is, pass "
        f"--columns rating={raw.names[at - 1]}; if each row is just a click, --columns rating=none."
    )


def _scale(tallies: list[dict[str, Any]], bounds: tuple[float, float] | None) -> Scale:
    values, counts = np.hstack([tally["values"] for tally in tallies if tally["values"]])
    distinct, which = np.unique(values, return_inverse=True)
    return infer_scale(distinct, np.bincount(which, counts).astype(np.int64), bounds)
