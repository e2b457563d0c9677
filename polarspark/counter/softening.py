"""PrCP and the PaRIS target, as lazy column expressions."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark import runtime
from polarspark.errors import InputError
from polarspark.io.ratings import as_ratings
from polarspark.io.scaled import scale_of, with_scale
from polarspark.io.small_tables import load_discovery
from polarspark.kernels.softening import Softener
from polarspark.options.models import SoftenOptions


def depolarize(
    ratings: DataFrame,
    items: DataFrame,
    *,
    discovery_table: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """Soften a share of the ratings of polarized items (PrCP); see `SoftenOptions`.

    `items` is from `detect_polarization`. A user who is not in `discovery_table` (user_id,
    discovery) gets `discovery`. Columns: user_id, item_id, rating, original_rating, and timestamp
    if the ratings have it.
    """
    settings = SoftenOptions.checked(options)
    pair = (F.col(name).cast("string") for name in ("user_id", "item_id"))
    draw = F.shiftrightunsigned(F.xxhash64(F.lit(f"prcp {settings.seed}"), *pair), 11) / 2.0**53

    def soften(softener: Softener, rating: Column, *factors: Column) -> Column:
        return _where(draw < settings.probability, softener.soften(rating, *factors), rating)

    return _transform(ratings, items, discovery_table, settings, soften)


def paris_target(
    ratings: DataFrame,
    items: DataFrame,
    *,
    discovery_table: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """The ratings on which plain least squares is PaRIS. Arguments and columns as `depolarize`."""
    settings = SoftenOptions.checked(options)
    return _transform(ratings, items, discovery_table, settings, Softener.paris_target)


def with_discovery(rows: DataFrame, table: DataFrame | None, default: float) -> DataFrame:
    """`rows` with each user's factor in a column `discovery`."""
    if table is None:
        return rows.withColumn("discovery", F.lit(default))
    factors = load_discovery(rows.sparkSession, table).frame.toDF("_user", "discovery")
    joined = rows.join(factors, F.col("user_id").cast("string") == F.col("_user"), "left")
    return joined.drop("_user").withColumn("discovery", F.coalesce("discovery", F.lit(default)))


def _where(condition: Column, then: Any, otherwise: Any) -> Column:
    return F.when(condition, then).otherwise(otherwise)


def _transform(
    ratings: DataFrame,
    items: DataFrame,
    discovery_table: DataFrame | None,
    options: SoftenOptions,
    formula: Callable[..., Column],
) -> DataFrame:
    if missing := {"item_id", "polarization", "gap"} - set(items.columns):
        raise InputError(f"The items lack {min(missing)}. Pass those of detect_polarization.")
    with runtime.workspace():
        ratings = as_ratings(ratings, scale_of(items))
        scale = scale_of(ratings)
        if scale is None or "user_id" not in ratings.columns:
            raise InputError("Softening needs the columns user_id, item_id and rating.")
        if options.threshold is not None and not scale.low <= options.threshold <= scale.high:
            raise InputError(f"--threshold must lie on the scale, which is {scale}.")
        kept = ["user_id", "item_id", "rating", *{"timestamp"} & set(ratings.columns)]
        rows = with_discovery(ratings.select(kept), discovery_table, options.discovery)
    scores = items.select(F.col("item_id").cast("string").alias("_item"), "polarization", "gap")
    scores = scores.crossJoin(F.broadcast(_overall_mean(ratings, items)))
    rows = rows.join(F.broadcast(scores), F.col("item_id").cast("string") == F.col("_item"), "left")
    mean: Any = F.col("overall_mean")
    softener = Softener(scale.low, scale.high, mean, options.formula, options.threshold, _where)
    rating, factors = F.col("rating"), map(F.col, ("discovery", "polarization", "gap"))
    softened = F.coalesce(formula(softener, rating, *factors), rating)  # null for an unscored item
    return rows.select(
        "user_id",
        "item_id",
        with_scale(softened, "rating", scale),
        with_scale(rating, "original_rating", scale),
        *kept[3:],
    )


def _overall_mean(ratings: DataFrame, items: DataFrame) -> DataFrame:
    """Rounded to float, so that the order of the sum leaves no trace."""
    if scale_of(items) and "n_ratings" in items.columns:  # spares a pass over the ratings
        source, mean = items, F.sum(F.col("mean") * F.col("n_ratings")) / F.sum("n_ratings")
    else:
        source, mean = ratings, F.avg("rating")
    return source.agg(mean.cast("float").cast("double").alias("overall_mean"))
