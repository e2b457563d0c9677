"""Counts per level: a row an item, and a column a level that is named by its value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.binning import HISTOGRAM_COLUMNS, bin_counts, bin_ratings
from polarspark.io.ratings.cell_values import CellValues, level_of
from polarspark.io.ratings.reader import as_ratings, bounds_of
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.io.scaled import on_scale, scale_of
from polarspark.io.table import cells, row_counts, typed_table
from polarspark.io.table.columns import ITEM, Field, TableSpec
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.io.table.row_counts import Loaded
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import FINE_BINS, MAX_LEVELS, AnyScale, Scale, parse_bounds

_DEFAULT = RatingsOptions.defaults()
_MAX_COUNT = 1e12


HISTOGRAMS = TableSpec(
    "histograms",
    (
        replace(ITEM, aliases=(*ITEM.aliases, "id")),
        Field("title", "title", "text", ("name",), required=False, may_be_empty=True),
    ),
    others=lambda name: level_of(name) is not None,
)


def read_histograms(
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
) -> DataFrame:
    """Read counts per level: a row an item, and a column a level that is named by its value.

    Rows of the same item are added up.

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
        values: the level that each column stands for, by its name, as in {"yea": 1, "nay": 0}.

    Returns:
        item_id, n_ratings, mean, histogram, gap, and title if the input has one.

    Example:
        items = polarspark.score_histograms(polarspark.read_histograms(spark, "stars.csv"))
    """
    return load_histograms(spark, path, RatingsOptions.among(locals())).frame


def as_histograms(frame: DataFrame, scale: AnyScale = None) -> DataFrame:
    """Histograms from ratings or from counts per level. A table of histograms is left alone."""
    if set(HISTOGRAM_COLUMNS) <= set(frame.columns):
        return frame if scale is None else on_scale(frame, _with_bins_of(frame, scale))
    if sum(level_of(name) is not None for name in frame.columns) > 1:
        return read_histograms(frame.sparkSession, frame, scale=scale)
    return bin_ratings(as_ratings(frame, scale))


def scale_or_bins(histograms: DataFrame) -> Scale:
    """Their scale or, for what needs no unit, the bins numbered from 1."""
    if scale := scale_of(histograms):
        return scale
    n_bins = max((row[0] for row in histograms.select(F.size("histogram")).head(1)), default=2)
    return Scale(1, n_bins, n_bins)


def _with_bins_of(histograms: DataFrame, given: AnyScale) -> Scale:
    if isinstance(given, Scale):
        return given
    ends, n_bins = Scale(*bounds_of(given) or ()), scale_or_bins(histograms).n_bins
    is_finer = n_bins == FINE_BINS and ends.span not in (n_bins - 1, (n_bins - 1) / 2)
    return replace(ends, levels=None if is_finer else n_bins)


def load_histograms(spark: SparkSession, data: Input, options: RatingsOptions) -> Loaded:
    """What `read_histograms` returns, and the account of every row."""
    if options.counts:
        raise InputError("Histograms count ratings, and --counts is for plays or hours. Drop it.")
    given = CellValues.given(options)
    spec = replace(HISTOGRAMS, others=given.names) if options.values else HISTOGRAMS
    raw = open_table(spark, data, spec, options)
    levels = _levels(raw, given)
    scale = _scale(raw.name, sorted(set(levels.values())), options.scale)
    table = typed_table.typed(raw, spec, options)
    unused = [name for name in table.notes["unused_columns"] if level_of(name) is None]
    if unused and not (options.scale or options.values) and len(levels) < (scale.levels or 0):
        raise InputError(
            f"{raw.name} has counts for {len(levels)} levels of the scale {scale}, and also the "
            f"columns {', '.join(unused[:9])}. Name each column of counts by its value. If none "
            f"is missing, pass --scale {scale.low:g}:{scale.high:g}."
        )
    counts = F.array(*(F.coalesce(column, F.lit(0.0)) for column in levels))
    notes = {**table.notes, "scale": scale.to_dict(), "scale_inferred": options.scale is None}
    with runtime.workspace():
        rows = runtime.materialize(_reject_bad_counts(typed_table.table_rows(table), counts))
        loaded = row_counts.account(table.name, rows, notes, options.max_unreadable)
    titles = ["title"] if "title" in raw.columns else []
    pairs = F.arrays_zip(F.array(*map(F.lit, levels.values())), counts)
    long = loaded.frame.select("item_id", F.inline(pairs).alias("rating", "n_alike"))
    items = bin_counts(long, scale)
    if titles:  # apart, since an aggregate of text would make the sums above sort their input
        titled = loaded.frame.groupBy("item_id").agg(F.max("title").alias("title"))
        items = items.join(titled, "item_id", "left")
    return replace(loaded, frame=on_scale(items.select(*HISTOGRAM_COLUMNS, *titles), scale))


def _levels(raw: RawTable, given: CellValues) -> dict[str, float]:
    read = {key: given.read(name) for key, name in raw.columns.items() if key.startswith("other_")}
    levels = {key: float(level) for key, (level, fault) in read.items() if not fault}
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{raw.name} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. Merge some."
        )
    n_distinct = len(set(levels.values()))
    if n_distinct < 2 or (n_distinct < len(levels) and not given.is_complete):
        raise InputError(
            f"{raw.name} needs one column of counts for each level, named by its value, as in "
            f"item_id,1,2,3,4,5. Its columns are: {', '.join(raw.names[:20])}. Where they are "
            'words, say what each stands for, as in --values "disagree=0,agree=1".'
        )
    return levels


def _scale(name: str, levels: list[float], given: str | None) -> Scale:
    bounds = parse_bounds(given) if given else None
    if bounds and (outside := [each for each in levels if not bounds[0] <= each <= bounds[1]]):
        raise InputError(
            f"{name} has a column for {outside[0]:g}, which is outside --scale {given}. "
            f"Widen the scale, or leave that column out with --missing {outside[0]:g}."
        )
    # A full row of levels states the scale. One such as 3, 4, 5 is part of a common scale.
    is_even = np.allclose(np.diff(levels), levels[1] - levels[0])
    if not bounds and is_even and (levels[0] <= 1 or len(levels) >= 5):
        bounds = levels[0], levels[-1]
    return infer_scale(levels, np.ones(len(levels)), bounds)


def _reject_bad_counts(rows: DataFrame, counts: Column) -> DataFrame:
    is_bad = F.exists(counts, lambda n: (n < 0) | (n > _MAX_COUNT) | (n != F.rint(n)))
    is_total = F.col("item_id").cast("string").rlike(cells.TOTALS_LABEL)
    fault = (
        F.when(is_total, cells.ROW_OF_TOTALS)
        .when(is_bad, "a count is negative, fractional or too large")
        .when(F.array_max(counts) == 0, row_counts.empty("histogram"))
    )
    described = F.concat_ws(",", F.col("item_id").cast("string"), counts.cast("array<string>"))
    return rows.withColumns(
        {
            "reason": F.coalesce("reason", fault),
            "row": F.coalesce("row", F.when(fault.isNotNull(), described)),
        }
    )
