"""The bridge dial: a chosen share of each list comes from the other side, and is the best of it."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.divides.camps import Camps
from polarspark.divides.labels import read_labels
from polarspark.divides.other_side import OtherSide, find_other_side
from polarspark.engine import runtime
from polarspark.io.table.raw_table import Input
from polarspark.kernels.divides.outside import Outside
from polarspark.kernels.recommend.bridge import dial_users
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.top_k import Lists, Pick
from polarspark.kernels.users import Users
from polarspark.options.divides import BridgeOptions, OutsideName, OutsideOptions
from polarspark.options.models import Diversify, ListOptions, list_length
from polarspark.recommend.histories import Histories
from polarspark.recommend.id_tables import Ids
from polarspark.recommend.lists import Rule, Select, Selection
from polarspark.recommend.model import Recommender
from polarspark.recommend.restrictions import Listed
from polarspark.strategies.discovery import dials_of

log = logging.getLogger("polarspark.io")

DIAL_COLUMNS = {"opposite": T.BooleanType(), "discovery": T.DoubleType(), "shortfall": T.LongType()}


class _Options(BridgeOptions, ListOptions):
    pass


_DEFAULT = _Options.defaults()


def bridge(
    model: Recommender,
    k: int | None = None,
    *,
    discovery: float = _DEFAULT.discovery,
    discovery_table: DataFrame | None = None,
    outside: OutsideName | OtherSide = _DEFAULT.outside,
    camps: Camps | None = None,
    user_labels: Input | None = None,
    item_labels: Input | None = None,
    sides: Sequence[str] = _DEFAULT.sides,
    margin: float = _DEFAULT.margin,
    min_agreement: float = _DEFAULT.min_agreement,
    min_explained: float = _DEFAULT.min_explained,
    seed: int = _DEFAULT.seed,
    users: Ids | None = None,
    allow: Listed = None,
    block: Listed = None,
    top_k: int | None = None,
    diversify: Diversify = _DEFAULT.diversify,
    diversity_weight: float = _DEFAULT.diversity_weight,
    relevance_floor: float | None = _DEFAULT.relevance_floor,
    explain: bool = _DEFAULT.explain,
    reasons: int = _DEFAULT.reasons,
) -> DataFrame:
    """`model.recommend` with the dial: a share of each list is the best of the other side.

    Args:
        model: any recommender, fitted on the original ratings or clicks.
        k: the length of each list; `top_k` is another name for it.
        discovery: the share of each list from the other side, from 0 to 1.
        discovery_table: user_id and discovery, for users who have a setting of their own.
        outside: what the other side is: "camps", "taste", "genres" (fit the model with `items`)
            or "labels". "auto" takes labels if given, else stable camps, else taste.
        camps: from `find_camps(model.histories)`, to save finding them again.
        user_labels: a DataFrame or file of user_id and label, such as a party.
        item_labels: a DataFrame or file of item_id and label.
        sides: the two labels that are sides. Default: the two commonest.
        margin: the other camp or label must prefer an item by this share of the scale.
        min_agreement, min_explained: what stable camps need, as in `find_camps`.
        seed: the same seed gives the same result.
        users, allow, block, diversify, diversity_weight, relevance_floor, explain, reasons: as in
            `Recommender.recommend`.

    Returns:
        The columns of `recommend`, and opposite, which marks the other side's items. Two more are
        about the user's whole list: discovery, and shortfall (opposite items that were lacking).

    Example:
        polarspark.bridge(model, k=10, discovery=0.3).show()
    """
    is_settled = isinstance(outside, OtherSide)
    given = locals() | list_length(k, top_k) | {"outside": "auto" if is_settled else outside}
    options = _Options.among(given)
    if model.softening:
        log.warning(
            "This model softens ratings by %s, and the dial acts on top of that. For the dial "
            "alone, fit on the original ratings.",
            model.softening.title,
        )
    with runtime.workspace():
        if not isinstance(outside, OtherSide):
            histories = model.histories.unsoftened
            outside = other_side_for(
                histories, options, model.genres, model.outside, user_labels, item_labels, camps
            )
        rule, listing = _rule(model, outside, discovery_table, options), options.pick(ListOptions)
        return model.recommend(users=users, allow=allow, block=block, rule=rule, **listing)


def other_side_for(
    histories: Histories,
    options: OutsideOptions,
    genres: np.ndarray | None,
    stored: Outside | None,
    user_labels: Input | None,
    item_labels: Input | None,
    camps: Camps | None = None,
) -> OtherSide:
    """For a library call: read the labels, settle the other side, and log what it goes by."""
    labels = read_labels(histories.frame.sparkSession, user_labels, item_labels, options.sides)
    other = find_other_side(
        histories, options, genres=genres, labels=labels, camps=camps, stored=stored
    )
    is_fallback = other.axis is not None and other.outside.kind == "taste"
    log.log(logging.WARNING if is_fallback else logging.INFO, "%s", other.summary)
    return other


def _rule(model: Recommender, other: OtherSide, table: DataFrame | None, options: _Options) -> Rule:
    shared = runtime.share(model.spark, (other.for_tasks, dials_of(table, options.discovery)))
    k, seed, is_diversified = options.top_k, options.seed, options.diversify != "none"

    def select_for(batch: pa.RecordBatch, users: Users) -> Select:
        other, settings = shared.value
        labels, dials = other.sides_of(batch["user_id"]), settings.of(batch["user_id"])

        def select(block: Scored, pick: Pick) -> Selection:
            lists = dial_users(
                block.unseen(),
                block.users,
                other.outside,
                k,
                dials[block.rows],
                seed,
                labels=None if labels is None else labels[block.rows],
                pick=pick if is_diversified else None,
            )
            per_user = {"discovery": dials[block.rows, None], "shortfall": lists.shortfall[:, None]}
            columns = {"opposite": lists.opposite, **per_user}
            return Selection(Lists(lists.items, lists.scores), columns, lists.to_beat)

        return select

    return Rule(select_for, DIAL_COLUMNS)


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
