"""The ratings reader: any supported input to one rating per user and item, on a known scale."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings import packed
from polarspark.io.ratings.packing import packed_parts
from polarspark.io.ratings.wide import open_wide
from polarspark.io.scaled import on_scale, scale_of
from polarspark.io.table import cells, row_counts, typed_table
from polarspark.io.table.columns import ITEM, RATING, TIME, USER, TableSpec, parse_choices
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.io.table.row_counts import Loaded, RowCounts
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import Scale, infer_scale, parse_bounds

RATINGS = TableSpec(
    "ratings",
    (replace(USER, required=False), ITEM, replace(RATING, required=False), TIME),
    positions=("user_id", "item_id", "rating", "timestamp"),
)
_NOT_A_RATING = re.compile(r"(?i)count|play|click|view|weight|quant|qty|amount|price|durat|pos|id$")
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
    read, bounds = runtime.memo(), scale and (scale.low, scale.high)
    if (ratings, bounds) not in read:
        read[ratings, bounds] = clean = read_ratings(ratings.sparkSession, ratings, scale=bounds)
        if found := scale_of(clean, "rating"):
            read.setdefault((ratings, (found.low, found.high)), clean)
    return read[ratings, bounds]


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
    if "rating" not in raw.columns and "rating" not in parse_choices(RATINGS, options.columns):
        _refuse_unnamed_ratings(spark, data, raw, options)
    table = typed_table.typed(raw, RATINGS, options)
    with runtime.workspace():
        parts = runtime.materialize(packed_parts(table, bounds, options.missing, raw.size_bytes()))
        tallies = [json.loads(row.tally) for row in parts.select("tally").collect()]
        reasons: Counter[str] = sum((Counter(tally["rejected"]) for tally in tallies), Counter())
        account = RowCounts(
            table.name,
            sum(tally["used"] for tally in tallies),
            dict(sorted(reasons.items())),
            packed.as_rows(parts.select("rejects"), "reason string, row string"),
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
    frame = packed.as_rows(parts.select("ratings", "times"), table.schema)
    if "rating" in frame.columns:
        scale = _scale(tallies, bounds)
        notes = {**account.notes, "scale": scale.to_dict(), "scale_inferred": bounds is None}
        frame = on_scale(frame, scale)
        account = replace(account, notes=notes)
    else:
        frame = frame.withMetadata("item_id", {_CLEAN: True})
    return Loaded(packed.remember(frame, packed.Packed(parts, table.schema)), account)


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
