"""The dial on anyone's recommender: choose each user's list among their scored candidates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.divides.other_side import OtherSide
from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import as_items, user_text
from polarspark.io.table.columns import ITEM, USER, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.kernels.recommend.bridge import dial_lists
from polarspark.kernels.recommend.candidates import candidate_blocks
from polarspark.kernels.users import Users
from polarspark.options.divides import OutsideName
from polarspark.options.models import list_length
from polarspark.options.reading import ReadOptions
from polarspark.options.recommending import RerankOptions
from polarspark.recommend import item_content
from polarspark.recommend.histories import Histories, pack, users_of
from polarspark.recommend.id_tables import distinct_items
from polarspark.recommend.lists import list_schema
from polarspark.recommend.restrictions import Listed, restricted
from polarspark.scale import AnyScale
from polarspark.strategies.bridge import DIAL_COLUMNS, other_side_for
from polarspark.strategies.discovery import dials_of

_DEFAULT = RerankOptions.defaults()
_SCORE = Field("score", "score", "number", ("prediction", "relevance", "probability", "rating"))
CANDIDATES = TableSpec(
    "candidates", (USER, ITEM, _SCORE), positions=("user_id", "item_id", "score")
)


def rerank(
    ratings: DataFrame,
    candidates: DataFrame,
    k: int | None = None,
    *,
    discovery: float = _DEFAULT.discovery,
    discovery_table: DataFrame | None = None,
    outside: OutsideName = _DEFAULT.outside,
    allow: Listed = None,
    block: Listed = None,
    keep_rated: bool = _DEFAULT.keep_rated,
    scale: AnyScale = None,
    items: DataFrame | None = None,
    user_labels: Input | None = None,
    item_labels: Input | None = None,
    sides: Sequence[str] = _DEFAULT.sides,
    margin: float = _DEFAULT.margin,
    min_agreement: float = _DEFAULT.min_agreement,
    min_explained: float = _DEFAULT.min_explained,
    seed: int = _DEFAULT.seed,
    top_k: int | None = None,
) -> DataFrame:
    """Apply the dial to the candidates of your own recommender.

    Args:
        ratings: user_id, item_id and rating, or clicks. They show who is on which side.
        candidates: user_id, item_id and score, where higher is better. Give several times `k`
            for each user, since the dial can only choose among them.
        k: the length of each list; `top_k` is another name for it.
        discovery: the share of each list from the other side, from 0 to 1.
        discovery_table: user_id and discovery, for users who have a setting of their own.
        outside: what the other side is, as in `bridge`.
        allow, block: as in `Recommender.recommend`.
        keep_rated: also list candidates that the user has already rated.
        scale: the rating scale, as in "1:5". It is inferred when absent.
        items: item_id and genres, for `outside="genres"`.
        user_labels, item_labels, sides, margin, min_agreement, min_explained: as in `bridge`.
        seed: the same seed gives the same result.

    Returns:
        user_id, item_id, score (yours), rank; opposite, discovery and shortfall as in `bridge`;
        and plain_rank, the item's rank with the dial at 0.

    Example:
        polarspark.rerank(ratings, candidates, k=10, discovery=0.3).show()
    """
    options = RerankOptions.among(locals() | list_length(k, top_k))
    with runtime.workspace():
        candidates = load_candidates(ratings.sparkSession, candidates, ReadOptions()).frame
        histories = histories_for(as_ratings(ratings, scale), candidates)
        genres = genres_of(None if items is None else as_items(items), histories)
        other = other_side_for(histories, options, genres, None, user_labels, item_labels)
        return reranked(histories, candidates, other, options, discovery_table, allow, block)


def load_candidates(spark: SparkSession, data: Input, options: ReadOptions) -> Loaded:
    """Columns: user_id, item_id, score."""
    return read_table(spark, data, CANDIDATES, options)


def histories_for(ratings: DataFrame, candidates: DataFrame) -> Histories:
    """With every candidate in the catalogue: one that nobody has rated may still have a label."""
    histories, ids = pack(ratings), distinct_items(candidates)
    if (histories.catalogue.numbers(ids) < 0).all():
        raise InputError(
            f"No item of the candidates, such as {ids[0]}, is in the ratings. Check that both "
            "have the same ids."
        )
    return replace(histories, catalogue=histories.catalogue.extended(ids))


def genres_of(items: DataFrame | None, histories: Histories) -> np.ndarray | None:
    if items is None:
        return None
    return item_content.genre_sets(item_content.described(items, histories.catalogue))


def reranked(
    histories: Histories,
    candidates: DataFrame,
    other: OtherSide,
    options: RerankOptions,
    discovery_table: DataFrame | None,
    allow: Listed,
    block: Listed,
) -> DataFrame:
    scored = F.collect_list(F.struct("item_id", "score")).alias("candidates")
    by_user = candidates.groupBy(user_text().alias("_user")).agg(F.min("user_id"), scored)
    rows = histories.of(by_user.drop("_user").toDF("user_id", "candidates"))
    rows, eligibility = restricted(rows, histories.catalogue, allow, block)
    dials = dials_of(discovery_table, options.discovery)
    shared = runtime.share(candidates.sparkSession, (histories.catalogue, other.for_tasks, dials))
    schema = list_schema(candidates.schema["user_id"], candidates.schema["item_id"].dataType)
    for name, data_type in DIAL_COLUMNS.items():
        schema = schema.add(name, data_type)
    names = schema.add("plain_rank", "integer").names

    def select(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        catalogue, other_side, settings = shared.value
        ids, users, eligible = batch["user_id"], users_of(batch, len(catalogue)), eligibility(batch)
        labels, discovery = other_side.sides_of(ids), settings.of(ids)
        item_ids, given = batch["candidates"].flatten().flatten()
        owners = np.repeat(np.arange(len(batch)), batch["candidates"].value_lengths())
        for some in candidate_blocks(
            owners,
            catalogue.numbers(item_ids),
            given.to_numpy(),
            users.ratings,
            keep_rated=options.keep_rated,
        ):
            people = Users(users.ratings[some.rows], users.keys[some.rows])
            its_labels, scores = None if labels is None else labels[some.rows], some.scores()
            eligible.of(some.rows).hide(scores, some.items)
            is_outside = other_side.outside.mask(people, its_labels, some.items)
            lists = dial_lists(
                scores, is_outside, options.top_k, discovery[some.rows], people.draw(options.seed)
            )
            row, rank = np.nonzero(lists.items >= 0)
            place, owner = lists.items[row, rank], some.rows[row]
            entries = some.entries[row, place]
            columns = [ids.take(owner), item_ids.take(entries), given.take(entries)]
            columns += [(rank + 1).astype(np.int32), lists.opposite[row, rank], discovery[owner]]
            plain_ranks = np.cumsum(scores > -np.inf, axis=1, dtype=np.int32)
            yield pa.record_batch([*columns, lists.shortfall[row], plain_ranks[row, place]], names)

    def select_all(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from select(batch)

    return rows.mapInArrow(select_all, schema)
