"""The one top-k path: score a block of users, mask what they have seen, select, explain."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.kernels.recommend.diversity import diversify
from polarspark.kernels.recommend.ranker import Ranker, Scored
from polarspark.kernels.top_k import Lists, Pick, top_k
from polarspark.kernels.users import Users
from polarspark.options.models import ListOptions
from polarspark.recommend.histories import users_of

_POOL = 5  # a diverse list is picked from this many times its length

Select = Callable[[Scored, Pick], tuple[Lists, Mapping[str, np.ndarray]]]


def _plainly(batch: pa.RecordBatch, users: Users) -> Select:
    return lambda block, pick: (pick(block.unseen()), {})


@dataclass(frozen=True)
class Rule:
    """How a list is drawn from a user's scores; by default, simply the best.

    For each batch of users, `select` gives the function that turns a block of its scores into
    lists and into the extra `columns`.
    """

    select: Callable[[pa.RecordBatch, Users], Select] = _plainly
    columns: Mapping[str, T.DataType] = field(default_factory=dict)


@dataclass(frozen=True)
class Served:
    """What a task needs of a model. `sources` are the ids that explanations name."""

    ranker: Ranker
    item_ids: pa.Array
    genres: np.ndarray | None
    sources: pa.Array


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

    def recommend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = served.value
        for batch in batches:
            people = users_of(batch, model.ranker.n_items)
            select = select_for(batch, people)
            for block in model.ranker.score(people):
                (items, scores), extra = select(block, partial(_pick, model, block, options))
                scores = model.ranker.reported(scores, block.cold[:, None])
                columns = list_rows(batch["user_id"][block.rows], model.item_ids, items, scores)
                for name in extras:
                    columns.append(pa.array(np.broadcast_to(extra[name], items.shape)[items >= 0]))
                if options.explain:
                    columns.append(_explanations(model, block, items, options.reasons, source_name))
                yield pa.RecordBatch.from_arrays(columns, names)

    return users.mapInArrow(recommend, schema)


def _pick(model: Served, block: Scored, options: ListOptions, scores: np.ndarray) -> Lists:
    if options.diversify == "none":
        return top_k(scores, options.top_k)
    pool = top_k(scores, _POOL * options.top_k)
    if options.diversify == "attributes":
        assert model.genres is not None
        sets = model.genres[pool.items]
    else:
        sets = model.ranker.explain(block, pool.items, options.reasons)[0]
    return diversify(pool, sets, options.top_k, options.diversity_weight, options.relevance_floor)


def _explanations(
    model: Served, block: Scored, items: np.ndarray, most: int, name: str
) -> pa.Array:
    """Each list of reasons ends in one without an id, which stands for everything else."""
    sources, parts, rest = (each[items >= 0] for each in model.ranker.explain(block, items, most))
    kept = np.column_stack([sources >= 0, np.ones(len(rest), bool)])
    numbers = np.column_stack([sources, np.full(len(rest), -1)])[kept]
    ids = model.sources.take(pa.array(numbers, mask=numbers < 0))
    added = pa.array(np.column_stack([parts, rest])[kept])
    reasons = pa.StructArray.from_arrays([ids, added], [name, "contribution"])
    return pa.ListArray.from_arrays(np.r_[0, np.cumsum(kept.sum(axis=1))].astype(np.int32), reasons)
