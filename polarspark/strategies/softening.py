"""PrCP and the PaRIS target, as lazy column expressions."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.buckets import as_text
from polarspark.errors import InputError
from polarspark.io.ratings import packed
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import scale_of, with_scale
from polarspark.io.small_tables import as_discovery, user_text
from polarspark.kernels.recommend.softening import Softener
from polarspark.options.models import SoftenOptions

_PRIME = 2**31 - 1
Formula = Callable[..., Any]  # on Spark columns, or on arrays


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
    return _transform(ratings, items, discovery_table, SoftenOptions.checked(options), _prcp)


def paris_target(
    ratings: DataFrame,
    items: DataFrame,
    *,
    discovery_table: DataFrame | None = None,
    **options: Any,
) -> DataFrame:
    """The ratings on which plain least squares is PaRIS. Arguments and columns as `depolarize`."""
    return _transform(ratings, items, discovery_table, SoftenOptions.checked(options), _paris)


def _prcp(softener: Softener, drawn: Any, rating: Any, *factors: Any) -> Any:
    return softener.where(drawn, softener.soften(rating, *factors), rating)


def _paris(softener: Softener, drawn: Any, rating: Any, *factors: Any) -> Any:
    return softener.paris_target(rating, *factors)


def _is_drawn(user: Any, item: Any, options: SoftenOptions) -> Any:
    """A hash of the seed and of the CRC-32 of both ids, in arithmetic that never overflows."""
    mixed = ((user + options.seed) * 48271 + item) % _PRIME
    for salt in (user, item):
        mixed = (mixed * (mixed + 16807) + salt) % _PRIME
    return mixed < options.probability * _PRIME


def with_discovery(rows: DataFrame, table: DataFrame | None, default: float) -> DataFrame:
    """`rows` with each user's factor in a column `discovery`."""
    if table is None:
        return rows.withColumn("discovery", F.lit(default))
    factors = as_discovery(table).toDF("_user", "discovery")
    joined = rows.join(factors, user_text() == F.col("_user"), "left")
    return joined.drop("_user").withColumn("discovery", F.coalesce("discovery", F.lit(default)))


def _where(condition: Column, then: Any, otherwise: Any) -> Column:
    return F.when(condition, then).otherwise(otherwise)


def _transform(
    ratings: DataFrame,
    items: DataFrame,
    discovery_table: DataFrame | None,
    options: SoftenOptions,
    formula: Formula,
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
    user, item = (F.crc32(F.col(name).cast("string").cast("binary")) for name in kept[:2])
    rating, factors = F.col("rating"), map(F.col, ("discovery", "polarization", "gap"))
    softened = formula(softener, _is_drawn(user, item, options), rating, *factors)
    result = rows.select(
        "user_id",
        "item_id",
        with_scale(F.coalesce(softened, rating), "rating", scale),  # an item may have no score
        with_scale(rating, "original_rating", scale),
        *kept[3:],
    )
    form = packed.packed_form(ratings)
    plain_ids = all(
        isinstance(ratings.schema[n].dataType, T.StringType | T.IntegralType) for n in kept[:2]
    )
    if form and not form.adjustment and plain_ids and discovery_table is None:
        adjustment = partial(
            _on_packed, scores, replace(softener, mean=0, where=np.where), formula, options
        )
        packed.remember(result, replace(form, adjustment=adjustment))
    return result


def _on_packed(
    scores: DataFrame, softener: Softener, formula: Formula, options: SoftenOptions
) -> packed.Adjust:
    """The same formula and draw, for a model that is fitted on the packed ratings."""
    table = runtime.collect(scores)
    shared = runtime.share(
        scores.sparkSession, table.drop_columns(["overall_mean"]).combine_chunks()
    )
    softener = replace(softener, mean=table["overall_mean"][0].as_py() if len(table) else 0)

    def adjust(rows: pa.Table) -> np.ndarray:
        (users, user_ids), (items, item_ids) = (
            packed.coded(rows, n) for n in ("user_id", "item_id")
        )
        known = shared.value.take(
            pc.index_in(as_text(item_ids), value_set=shared.value["_item"].combine_chunks())
        )
        factors = (
            known[name].fill_null(0).to_numpy().take(items) for name in ("polarization", "gap")
        )
        drawn = _is_drawn(_crc32(user_ids).take(users), _crc32(item_ids).take(items), options)
        return formula(softener, drawn, packed.numbers(rows, "rating"), options.discovery, *factors)

    return adjust


def _crc32(ids: pa.Array) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, as_text(ids).cast(pa.binary()).to_numpy(False)), np.int64)


def _overall_mean(ratings: DataFrame, items: DataFrame) -> DataFrame:
    """Rounded to float, so that the order of the sum leaves no trace."""
    if scale_of(items) and "n_ratings" in items.columns:  # spares a pass over the ratings
        source, mean = items, F.sum(F.col("mean") * F.col("n_ratings")) / F.sum("n_ratings")
    else:
        source, mean = ratings, F.avg("rating")
    return source.agg(mean.cast("float").cast("double").alias("overall_mean"))
