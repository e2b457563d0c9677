"""Recommendations for groups: items that are new to every member, and that they agree on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.small_tables import load_groups
from polarspark.kernels.recommend.consensus import group_scores
from polarspark.kernels.recommend.eligibility import Eligibility
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.top_k import top_k
from polarspark.options.models import Disagreement, GroupOptions, Relevance, list_length
from polarspark.recommend.histories import users_of
from polarspark.recommend.id_tables import ids_frame
from polarspark.recommend.lists import list_rows, list_schema
from polarspark.recommend.model import Recommender
from polarspark.recommend.restrictions import Listed, restricted

_DEFAULT = GroupOptions.defaults()
MAX_GROUP_CELLS = 2**27  # members times items
_CELLS_AT_A_TIME = 2**20  # groups times items


def recommend_for_groups(
    model: Recommender,
    groups: DataFrame,
    k: int | None = None,
    *,
    top_k: int | None = None,
    relevance: Relevance = _DEFAULT.relevance,
    disagreement: Disagreement = _DEFAULT.disagreement,
    relevance_weight: float = _DEFAULT.relevance_weight,
    allow: Listed = None,
    block: Listed = None,
) -> DataFrame:
    """A list for each group, of items that are new to every member.

    A member of whom the model knows nothing has no say, and a group with no other members gets the
    hotlist.

    Args:
        model: a fitted model.
        groups: group_id and user_id.
        k: the length of each list. Default: that of the jobs' `top_k`.
        top_k: another name for `k`.
        relevance: a group's liking for an item: its members' mean, or the least.
        disagreement: how the members' disagreement is measured.
        relevance_weight: the weight of relevance; agreement gets the rest.
        allow: as for `Recommender.recommend`. An item must be allowed for every member.
        block: as for `Recommender.recommend`. What is blocked for a member is so for the group.

    Returns:
        group_id, item_id, score (0 to 1), rank.

    Example:
        polarspark.recommend_for_groups(model, groups, k=5).show()
    """
    options = GroupOptions.among(locals() | list_length(k, top_k))
    with runtime.workspace():
        members = load_groups(model.spark, groups).frame
    return lists_for_members(model, members, options, allow, block)


def recommend_for_group(
    model: Recommender,
    users: Sequence[Any],
    k: int | None = None,
    *,
    top_k: int | None = None,
    relevance: Relevance = _DEFAULT.relevance,
    disagreement: Disagreement = _DEFAULT.disagreement,
    relevance_weight: float = _DEFAULT.relevance_weight,
    allow: Listed = None,
    block: Listed = None,
) -> DataFrame:
    """The list for one group that is made on the spot.

    Args:
        model: a fitted model.
        users: the ids of the members.
        k: the length of each list. Default: that of the jobs' `top_k`.
        top_k: another name for `k`.
        relevance: a group's liking for an item: its members' mean, or the least.
        disagreement: how the members' disagreement is measured.
        relevance_weight: the weight of relevance; agreement gets the rest.
        allow: as for `Recommender.recommend`. An item must be allowed for every member.
        block: as for `Recommender.recommend`. What is blocked for a member is so for the group.

    Returns:
        item_id, score (0 to 1), rank.

    Example:
        polarspark.recommend_for_group(model, [1, 2, 3], k=5).show()
    """
    options = GroupOptions.among(locals() | list_length(k, top_k))
    members = ids_frame(model.spark, list(users) or [None], "user_id", model.histories.user_type)
    members = members.withColumn("group_id", F.lit(0))
    lists = lists_for_members(model, members, options, allow, block)
    return lists.select("item_id", "score", "rank")


def lists_for_members(
    model: Recommender, members: DataFrame, options: GroupOptions, allow: Listed, block: Listed
) -> DataFrame:
    rows, eligibility = restricted(model.histories.of(members), model.catalogue, allow, block)
    served, on_scale = model.served, model.predicts_ratings
    schema = list_schema(members.schema["group_id"], model.histories.catalogue.id_type)
    names = schema.names

    def recommend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        ranker, item_ids = served.value.ranker, served.value.item_ids
        tastes = (
            taste
            for batch in batches
            for taste in _tastes(ranker, batch, eligibility(batch), on_scale)
        )
        agreed = (
            (group, _consensus(ranker, group, its_members, options))
            for group, its_members in groupby(tastes, key=lambda taste: taste[0])
        )
        while some := list(islice(agreed, 1 + _CELLS_AT_A_TIME // ranker.n_items)):
            groups, scores = zip(*some, strict=True)
            owners = pa.array([group.as_py() for group in groups], groups[0].type)
            lists = top_k(np.stack(scores), options.top_k)
            yield pa.RecordBatch.from_arrays(list_rows(owners, item_ids, *lists), names)

    rows = rows.repartition(runtime.parallelism(model.spark), "group_id")
    return runtime.sorted_within_partitions(rows, "group_id", "key").mapInArrow(recommend, schema)


Taste = tuple[pa.Scalar, np.ndarray | None, np.ndarray]  # group, scores in 0..1, items ruled out


def _tastes(
    ranker: Ranker, batch: pa.RecordBatch, eligible: Eligibility, on_scale: bool
) -> Iterator[Taste]:
    for block in ranker.score(users_of(batch, ranker.n_items)):
        scores = block.scores
        if on_scale:
            low, high = np.float32(1), np.float32(5)
            scores.clip(low, high, out=scores)
        else:  # these scores only rank, so each member's own range stands for the scale
            low, high = scores.min(axis=1, keepdims=True), scores.max(axis=1, keepdims=True)
        scores -= low
        scores /= np.maximum(high - low, np.float32(1e-30))
        seen = np.split(block.users.ratings.indices, block.users.ratings.indptr[1:-1])
        if eligible.has_rules:
            barred = np.broadcast_to(eligible.of(block.rows).barred(), scores.shape)
            seen = [np.r_[its, np.flatnonzero(barred[row])] for row, its in enumerate(seen)]
        for row, group in enumerate(batch["group_id"][block.rows]):
            yield group, None if block.cold[row] else scores[row], seen[row]


def _consensus(
    ranker: Ranker, group: pa.Scalar, tastes: Iterable[Taste], options: GroupOptions
) -> np.ndarray:
    voices, seen = [], np.zeros(ranker.n_items, bool)
    for _, scores, rated in tastes:
        seen[rated] = True
        if scores is not None:
            voices.append(scores)
        if len(voices) * ranker.n_items > MAX_GROUP_CELLS:
            raise InputError(
                f"Group {group} is too large: with {ranker.n_items:,} items, a group may have "
                f"{MAX_GROUP_CELLS // ranker.n_items:,} members. Split it, or take a sample."
            )
    agreed = ranker.hotlist.copy()
    if voices:
        how = (options.relevance, options.disagreement, options.relevance_weight)
        agreed = group_scores(np.stack(voices), *how)
    agreed[seen] = -np.inf
    return agreed
