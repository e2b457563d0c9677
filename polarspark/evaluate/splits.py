"""Split ratings for evaluation. Row order, partitioning and id type never move a rating."""

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import on_scale
from polarspark.options.evaluation import Split, SplitOptions
from polarspark.scale import AnyScale

_DEFAULT = SplitOptions.defaults()
_DRAWS = 2**40
_TIME_BINS = 2**18


def split_ratings(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    seed: int = _DEFAULT.seed,
    split: Split = _DEFAULT.split,
    test_share: float = _DEFAULT.test_share,
    folds: int = _DEFAULT.folds,
) -> list[tuple[DataFrame, DataFrame]]:
    """Split ratings into a part to train on and a part to test on.

    Args:
        ratings: user_id, item_id and rating. Without a rating, every row is a like.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        seed: the same seed gives the same result.
        split: hold out ratings at random, after one moment, each user's latest, or each fold in
            turn.
        test_share: the share of the ratings to hold out. kfold holds out one fold instead.
        folds: (kfold) number of folds.

    Returns:
        (train, test) pairs with the ratings' columns: one pair, or one for each fold.

    Example:
        [(train, test)] = polarspark.split_ratings(ratings, split="user-time")
    """
    chosen = SplitOptions.among(locals())
    with runtime.workspace():
        ratings = as_ratings(ratings, scale)
        if "user_id" not in ratings.columns:
            raise InputError("A split needs users. Name their column user_id.")
        marked = [ratings.withColumn("held_out", held) for held in _held_out(ratings, chosen)]
    return [
        (
            on_scale(each.where(~F.col("held_out")).select(ratings.columns), ratings.scale),
            on_scale(each.where(F.col("held_out")).select(ratings.columns), ratings.scale),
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
