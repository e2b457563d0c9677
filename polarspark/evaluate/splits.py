"""Split ratings for evaluation. Row order, partitioning and id type never move a rating."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.options.evaluation import SplitOptions

_DRAWS = 2**40
_TIME_BINS = 2**18


def split_ratings(ratings: DataFrame, **options: Any) -> list[tuple[DataFrame, DataFrame]]:
    """(train, test) pairs: one, or one for each fold; see `SplitOptions`.

    Columns: those of the ratings.
    """
    chosen = SplitOptions.checked(options)
    with runtime.workspace():
        ratings = as_ratings(ratings)
        if "user_id" not in ratings.columns:
            raise InputError("A split needs users. Name their column user_id.")
        marked = [ratings.withColumn("held_out", held) for held in _held_out(ratings, chosen)]
    return [
        (
            each.where(~F.col("held_out")).select(ratings.columns),
            each.where(F.col("held_out")).select(ratings.columns),
        )
        for each in marked
    ]


def _held_out(ratings: DataFrame, options: SplitOptions) -> list[Column]:
    ids = (F.col(name).cast("string") for name in ("user_id", "item_id"))
    # The salt keeps this draw apart from others that hash the same ids and seed, such as PrCP's.
    draw = F.pmod(F.xxhash64(F.lit("split"), F.lit(options.seed), *ids), F.lit(_DRAWS))
    if options.split == "hash":
        return [draw < options.test_share * _DRAWS]
    if options.split == "kfold":
        return [draw % options.folds == fold for fold in range(options.folds)]
    if "timestamp" not in ratings.columns:
        raise InputError(
            f"`--split {options.split}` needs times, and the ratings have none. "
            "Say which column holds them with --columns time=NAME, or use `--split hash`."
        )
    if options.split == "time":
        latest = _after_cut(ratings, options.test_share)
    else:
        user = Window.partitionBy("user_id")
        place = F.row_number().over(user.orderBy(F.desc_nulls_last("timestamp"), draw))
        n_own = F.count("*").over(user)
        latest = (place <= F.round(n_own * options.test_share)) & (place < n_own)
    return [F.col("timestamp").isNotNull() & latest]


def _after_cut(ratings: DataFrame, share: float) -> Column:
    """Later than one moment. It comes from a histogram: a quantile sketch varies with row order."""
    time = F.unix_micros(F.col("timestamp").cast("timestamp"))
    first, last = ratings.agg(F.min(time), F.max(time)).collect()[0]
    if first == last:
        raise InputError("The ratings' times are all equal or empty. Use `--split hash`.")
    slot = F.floor((time - first) / ((last - first) / _TIME_BINS))
    counted = ratings.select(slot.alias("slot")).dropna().groupBy("slot").count()
    table = runtime.collect(counted).sort_by("slot")
    earlier = np.cumsum(table["count"].to_numpy())
    nearest = np.abs(1 - earlier[:-1] / earlier[-1] - share).argmin()
    return slot > table["slot"][int(nearest)].as_py()
