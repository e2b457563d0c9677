"""The one top-k path: score a block of users, mask what they may not get, select, explain."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.kernels.recommend.eligibility import Eligibility
from polarspark.kernels.recommend.listing import Served, explanations, pick
from polarspark.kernels.recommend.pruning import Pruner
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.top_k import Lists, Pick, top_k
from polarspark.kernels.users import Users
from polarspark.options.models import ListOptions
from polarspark.recommend.histories import users_of


class Selection(NamedTuple):
    """No further item with a score below `to_beat` would change a user's list."""

    lists: Lists
    columns: Mapping[str, np.ndarray]
    to_beat: np.ndarray


Select = Callable[[Scored, Pick], Selection]


def _plainly(batch: pa.RecordBatch, users: Users) -> Select:
    def select(block: Scored, choose: Pick) -> Selection:
        lists = choose(block.unseen())
        return Selection(lists, {}, lists.scores[:, -1])

    return select


@dataclass(frozen=True)
class Rule:
    """How a list is drawn from a user's scores; by default, simply the best.

    For each batch of users, `select` gives the function that turns a block of its scores into
    lists and into the extra `columns`.
    """

    select: Callable[[pa.RecordBatch, Users], Select] = _plainly
    columns: Mapping[str, T.DataType] = field(default_factory=dict)


def list_schema(owner: T.StructField, item_type: T.DataType, item: str = "item_id") -> T.StructType:
    schema = T.StructType().add(owner.name, owner.dataType).add(item, item_type)
    return schema.add("score", T.DoubleType()).add("rank", T.IntegerType())


def list_rows(
    owners: pa.Array, item_ids: pa.Array, items: np.ndarray, scores: np.ndarray
) -> list[pa.Array]:
    """The columns of `list_schema`, from padded lists."""
    rows, places = np.nonzero(items >= 0)
    values = pa.array(scores[rows, places].astype(np.float64))
    ranks = pa.array(places.astype(np.int32) + np.int32(1))
    return [owners.take(rows), item_ids.take(items[rows, places]), values, ranks]


def best_unseen(
    users: DataFrame,
    eligibility: Callable[[pa.RecordBatch], Eligibility],
    served: runtime.Shared[Served],
    item_type: T.DataType,
    source: T.StructField,
    options: ListOptions,
    rule: Rule,
) -> DataFrame:
    """From rows of histories: user_id, item_id, score, rank, the rule's columns, explanation."""
    schema = list_schema(users.schema["user_id"], item_type)
    for name, data_type in rule.columns.items():
        schema = schema.add(name, data_type)
    if options.explain:
        reason = T.StructType([source, T.StructField("contribution", T.DoubleType())])
        schema = schema.add("explanation", T.ArrayType(reason))
    names, extras, select_for, source_name = (
        schema.names,
        list(rule.columns),
        rule.select,
        source.name,
    )
    takes_the_best = options.diversify == "none"

    def recommend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = served.value
        pruner = Pruner.of(model.ranker, options.top_k) if takes_the_best else None
        for batch in batches:
            people = users_of(batch, model.ranker.n_items)
            select, eligible = select_for(batch, people), eligibility(batch)
            blocks = model.ranker.score(people)
            if pruner and not eligible.has_rules:
                blocks = pruner.score(people, partial(_to_beat, select, options.top_k))
            for block in blocks:
                if eligible.has_rules:
                    eligible.of(block.rows).hide(block.scores)
                (items, scores), extra, _ = select(block, partial(pick, model, block, options))
                scores = model.ranker.reported(scores, block.cold[:, None])
                owners = batch["user_id"].take(np.arange(len(batch))[block.rows])
                columns = list_rows(owners, model.item_ids, items, scores)
                for name in extras:
                    columns.append(pa.array(np.broadcast_to(extra[name], items.shape)[items >= 0]))
                if options.explain:
                    columns.append(explanations(model, block, items, options.reasons, source_name))
                yield pa.RecordBatch.from_arrays(columns, names)

    return users.mapInArrow(recommend, schema)


def _to_beat(select: Select, k: int, block: Scored) -> np.ndarray:
    return select(block, partial(top_k, k=k)).to_beat
