"""The bridge dial: a chosen share of each list comes from the other side, and is the best of it."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.divides.camps import Camps, find_camps
from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.kernels.recommend.bridge import bridge_lists
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.top_k import Lists, Pick
from polarspark.kernels.users import Users
from polarspark.options.divides import BridgeOptions, CampsOptions
from polarspark.options.models import ListOptions
from polarspark.recommend.lists import Rule, Select
from polarspark.recommend.model import Ids, Recommender
from polarspark.strategies.discovery import dials_of

log = logging.getLogger("polarspark.io")


class _Options(BridgeOptions, ListOptions):
    pass


def bridge(
    model: Recommender,
    k: int | None = None,
    *,
    camps: Camps | None = None,
    discovery_table: DataFrame | None = None,
    users: Ids | None = None,
    **options: Any,
) -> DataFrame:
    """`model.recommend` with the dial; see `BridgeOptions` and `ListOptions`.

    Fit the model on the original ratings. `camps` must be of the same items, and are found if not
    given. Without stable camps the lists are the plain ones. Columns: those of `recommend`;
    opposite; and for the user's whole list, discovery and shortfall (opposite items lacking).
    """
    settings = _Options.checked(options | ({} if k is None else {"top_k": k}))
    with runtime.workspace():
        camps = camps or find_camps(model.histories, **settings.pick(CampsOptions))
        if not camps.stable:
            log.warning("%s These are the plain lists.", camps)
        rule = _rule(model, camps, discovery_table, settings)
        return model.recommend(users=users, rule=rule, **settings.pick(ListOptions))


def _rule(model: Recommender, camps: Camps, table: DataFrame | None, options: _Options) -> Rule:
    own, theirs = model.histories.catalogue.texts, camps.histories.catalogue.texts
    if len(own) != len(theirs) or not pc.all(pc.equal(own, theirs)).as_py():
        raise InputError("These camps are of other ratings. Use find_camps(model.histories).")
    is_opposite = camps.divide.opposite(options.margin) & camps.stable
    # Adding these to a user's scores leaves only the opposite items, or only the others.
    masks = np.where([is_opposite, ~is_opposite], np.float32(0), np.float32(-np.inf))
    shared = runtime.share(
        model.spark, (camps.divide.axis, masks, dials_of(table, options.discovery))
    )
    k, seed = options.top_k, options.seed

    def select_for(batch: pa.RecordBatch, users: Users) -> Select:
        axis, masks, settings = shared.value
        sides, draws, dials = axis.sides(users), users.draw(seed), settings.of(batch["user_id"])

        def select(block: Scored, pick: Pick) -> tuple[Lists, Mapping[str, np.ndarray]]:
            scores, rows = block.unseen(), block.rows
            opposite, other = (pick(_masked(scores, mask, sides[rows])) for mask in masks)
            merged = bridge_lists(*opposite, *other, k, dials[rows], draws[rows])
            per_user = {"discovery": dials[rows, None], "shortfall": merged.shortfall[:, None]}
            return Lists(merged.items, merged.scores), {"opposite": merged.opposite, **per_user}

        return select

    columns = {"opposite": T.BooleanType(), "discovery": T.DoubleType(), "shortfall": T.LongType()}
    return Rule(select_for, columns)


def _masked(scores: np.ndarray, mask_of_side: np.ndarray, sides: np.ndarray) -> np.ndarray:
    masked = mask_of_side[sides]
    masked += scores
    return masked


def dial_report(lists: DataFrame, k: int) -> dict[str, Any]:
    """What was asked of `bridge` and what it delivered, over the users who got a list."""
    first = F.col("rank") == 1
    totals = lists.agg(
        F.avg("discovery").alias("share_asked"),
        F.avg(F.col("opposite").cast("double")).alias("share_delivered"),
        (F.avg(F.when(first, F.col("shortfall"))) / k).alias("share_short"),
        F.count(F.when(first & (F.col("shortfall") > 0), 1)).alias("users_short"),
        F.count(F.when(first, 1)).alias("users"),
    )
    return {name: round(value or 0, 6) for name, value in totals.collect()[0].asDict().items()}
