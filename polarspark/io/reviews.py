"""Readers for reviews, and for a lexicon of valence and arousal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.io.scaled import on_scale
from polarspark.io.table import row_counts
from polarspark.io.table.columns import ITEM, RATING, USER, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.options.ratings import ScaleOptions
from polarspark.options.reading import ReadOptions
from polarspark.scale import AnyScale, parse_bounds

_DEFAULT = ScaleOptions.defaults()
_REVIEW_FIELDS = (
    Field("review_id", "review", "id", required=False, may_be_empty=True),
    replace(USER, required=False, may_be_empty=True),
    replace(RATING, required=False, may_be_empty=True),
    Field("genres", "genres", "text", ("genre", "categories", "category"), False, True),
    Field("text", "text", "text", ("reviewtext", "review", "reviewbody", "body", "content")),
)
REVIEWS = TableSpec("reviews", (ITEM, *_REVIEW_FIELDS))
TRAINING_REVIEWS = TableSpec(
    "reviews", (replace(ITEM, required=False, may_be_empty=True), *_REVIEW_FIELDS)
)
AFFECT = TableSpec(
    "affect norms",
    (
        Field("word", "word", "text", ("term", "description")),
        Field("valence", "valence", "number", ("vmeansum", "valencemean", "v")),
        Field("arousal", "arousal", "number", ("ameansum", "arousalmean", "a")),
    ),
    positions=("word", "valence", "arousal"),
)


def read_reviews(
    spark: SparkSession,
    path: Input,
    *,
    scale: AnyScale = None,
    missing: float | Sequence[float] = _DEFAULT.missing,
    format: str = _DEFAULT.format,
    encoding: str | None = _DEFAULT.encoding,
    columns: str | Mapping[str, str] | None = _DEFAULT.columns,
    time_format: str | None = _DEFAULT.time_format,
    max_unreadable: float = _DEFAULT.max_unreadable,
) -> DataFrame:
    """Read and check reviews. Rows that cannot be used are left out, and a warning counts them.

    Args:
        spark: The session.
        path: A file, folder or glob, compressed or not; table:NAME; or a DataFrame.
        scale: The rating scale, as in "1:5". It is inferred when absent.
        missing: Values that mean "not rated", such as 0. Such a review is kept without its rating.
        format, encoding, columns, time_format, max_unreadable: As for `read_ratings`.

    Returns:
        Columns: item_id, text and, where the input has them, review_id, user_id, rating and
        genres (separated by `|`).

    Example:
        reviews = polarspark.read_reviews(spark, "reviews.jsonl", scale="1:5")
    """
    return load_reviews(spark, path, ScaleOptions.among(locals())).frame


def load_reviews(
    spark: SparkSession, data: Input, options: ScaleOptions, spec: TableSpec = REVIEWS
) -> Loaded:
    """The usable reviews, and the account of every row. A review may lack its rating."""
    bounds = parse_bounds(options.scale) if options.scale else None
    refine = partial(_sift, bounds=bounds, missing=options.missing)
    with runtime.workspace():
        loaded = read_table(spark, data, spec, options, refine)
        if "rating" not in loaded.frame.columns:
            return loaded
        # Rounding bounds the number of rows for a continuous scale.
        rated = loaded.frame.select(F.round("rating", 4).alias("rating")).dropna()
        tally = runtime.collect(rated.groupBy("rating").count())
    if not len(tally):
        return replace(loaded, frame=loaded.frame.drop("rating"))
    scale = infer_scale(tally["rating"].to_numpy(), tally["count"].to_numpy(), bounds)
    notes = {**loaded.counts.notes, "scale": scale.to_dict(), "scale_inferred": bounds is None}
    frame = on_scale(loaded.frame, scale)
    return Loaded(frame, replace(loaded.counts, notes=notes))


def load_affect_lexicon(
    spark: SparkSession, data: Input, options: ReadOptions | None = None
) -> Loaded:
    """Columns: word, valence, arousal."""
    return read_table(spark, data, AFFECT, options or ReadOptions())


def _sift(
    rows: DataFrame, bounds: tuple[float, float] | None, missing: tuple[float, ...]
) -> DataFrame:
    fields = [name for name in rows.columns if name not in ("reason", "row")]
    faults = [F.when(~F.col("text").rlike(r"\S"), row_counts.empty("text"))]
    if "rating" in fields and missing:
        rows = rows.withColumn("rating", F.when(~F.col("rating").isin(*missing), F.col("rating")))
    if "rating" in fields and bounds:
        faults.append(F.when(~F.col("rating").between(*bounds), row_counts.OUTSIDE_SCALE))
    rows = rows.withColumn("reason", F.coalesce("reason", *faults))

    # One file is often one partition. This spreads the scoring, and brings repeats together.
    n_parts = 2 * runtime.parallelism(rows.sparkSession)
    if "review_id" in fields:
        same = [F.coalesce(F.col("review_id").cast("string"), "text")]
        same += [F.col("item_id")] if "item_id" in fields else []
        copies = Window.partitionBy(*same).orderBy("reason", *fields)
        repeated = F.col("review_id").isNotNull() & (F.row_number().over(copies) > 1)
        reason = F.coalesce("reason", F.when(repeated, row_counts.REPEATED))
        rows = rows.repartition(n_parts, *same).withColumn("reason", reason)
    else:
        rows = rows.repartition(n_parts, "text")
    described = F.substring(F.concat_ws(",", *fields), 1, row_counts.MAX_ROW_CHARS)
    row = F.coalesce("row", F.when(F.col("reason").isNotNull(), described))
    return rows.withColumn("row", row)
