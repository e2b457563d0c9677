"""A fitted recommender, whichever model it is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.similarity import row_blocks
from polarspark.kernels.top_k import top_k
from polarspark.options.models import Diversify, ListOptions, ModelOptions, TopK, list_length
from polarspark.recommend import model_format
from polarspark.recommend.histories import Histories, pack, users_of
from polarspark.recommend.lists import Rule, Served, best_unseen, list_rows, list_schema

_DEFAULT = ListOptions.defaults()
Ids = DataFrame | Sequence[Any]


@dataclass(frozen=True)
class Recommender:
    """`options` has the objective, solver and regularization as they were settled."""

    options: ModelOptions
    histories: Histories
    ranker: Ranker
    genres: np.ndarray | None = None
    neighbour_ids: pa.Array | None = None

    def __repr__(self) -> str:
        size = f"{self.histories.n_users:,} users, {len(self.histories.catalogue):,} items"
        return f"Recommender({self.options.model}, {size})"

    @property
    def spark(self) -> SparkSession:
        return self.histories.frame.sparkSession

    @property
    def predicts_ratings(self) -> bool:
        """Whether a score is a rating on the input's scale. Other scores only rank."""
        return self.options.model == "als" and self.options.objective == "rating"

    @cached_property
    def served(self) -> runtime.Shared[Served]:
        ids = self.histories.catalogue.ids
        sources = ids if self.neighbour_ids is None else self.neighbour_ids
        return runtime.share(self.spark, Served(self.ranker, ids, self.genres, sources))

    def recommend(
        self,
        k: int | None = None,
        *,
        users: Ids | None = None,
        top_k: int | None = None,
        diversify: Diversify = _DEFAULT.diversify,
        diversity_weight: float = _DEFAULT.diversity_weight,
        relevance_floor: float | None = _DEFAULT.relevance_floor,
        explain: bool = _DEFAULT.explain,
        reasons: int = _DEFAULT.reasons,
        rule: Rule | None = None,
    ) -> DataFrame:
        """Each user's best `k` unseen items.

        Args:
            k: the length of each list. Default: that of the jobs' `top_k`.
            users: a list of ids, or a DataFrame with user_id. Default: all. A user whom the model
                does not know gets the hotlist.
            top_k: another name for `k`.
            diversify: make a list's items differ in their genres, or in the reasons for them.
            diversity_weight: how much distance counts against relevance.
            relevance_floor: in place of the weight: be as diverse as can be, above this share of
                the k-th relevance.
            explain: add the rated items, or the neighbours, behind each recommendation.
            reasons: how many of them to name.
            rule: another way to draw a list from the scores, such as that of `bridge`.

        Returns:
            user_id, item_id, score, rank; with `explain`, also explanation.

        Example:
            model.recommend(k=10, users=[1, 2], explain=True).show()
        """
        settings = ListOptions.among(locals() | list_length(k, top_k))
        if settings.diversify == "attributes" and self.genres is None:
            raise InputError(
                "`--diversify attributes` needs genres. Name a table of them with --items."
            )
        histories = self.histories
        rows = histories.frame
        if users is not None:
            rows = histories.of(self.ids_frame(users, "user_id", histories.user_type))
        source = T.StructField("item_id", histories.catalogue.id_type)
        if self.neighbour_ids is not None:
            source = T.StructField("user_id", runtime.spark_type(self.neighbour_ids.type))
        item_type = histories.catalogue.id_type
        return best_unseen(rows, self.served, item_type, source, settings, rule or Rule())

    def fold_in(self, ratings: DataFrame) -> Recommender:
        """This model with more ratings, of new users or known ones, without refitting.

        Every user of this model is in the new one. Where a user has rated an item again, the new
        rating counts. Ratings of items that the model lacks are ignored.

        Args:
            ratings: user_id, item_id and rating, on the model's scale.

        Example:
            model.fold_in(new).recommend(k=5, users=new).show()
        """
        with runtime.workspace():
            return self.with_users(pack(ratings, like=self.histories))

    def with_users(self, new: Histories) -> Recommender:
        """`fold_in` for ratings that are packed on this model's catalogue."""
        return replace(self, histories=self.histories.updated(new))

    def release(self) -> None:
        """Free the model's copy of the ratings now. It cannot be used again, nor can its lists."""
        self.histories.release()

    def predict(self, pairs: DataFrame) -> DataFrame:
        """A score for each distinct user_id and item_id of `pairs`, rated already or not.

        Columns: user_id, item_id, score, known. `known` is false if the model lacks the item or
        can say nothing of the user. Then a rating is the item's mean, or that of all ratings;
        and a ranking score is the hotlist's, or 0.
        """
        catalogue, scale, served = self.histories.catalogue, self.histories.scale, self.served
        fallback = np.append(self.ranker.hotlist.astype(np.float64), 0)
        if scale and self.predicts_ratings:
            overall = catalogue.sums.sum() / catalogue.counts.sum()
            fallback = scale.from_unit((np.r_[catalogue.means, overall] + 1) / 2)
        shared = runtime.share(self.spark, (catalogue, fallback))

        def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            ranker, (known_items, fallbacks) = served.value.ranker, shared.value
            for batch in batches:
                ids, counts = batch["wanted"].flatten(), batch["wanted"].value_lengths().to_numpy()
                items, rows = known_items.numbers(ids), np.repeat(np.arange(len(batch)), counts)
                scores, known = fallbacks[items], items >= 0
                for block in ranker.score(users_of(batch, ranker.n_items)):
                    at = np.arange(*np.searchsorted(rows, [block.rows.start, block.rows.stop]))
                    known[at] &= ~block.cold[rows[at] - block.rows.start] | (ranker.scorer is None)
                    at = at[known[at]]
                    own = rows[at] - block.rows.start
                    scores[at] = ranker.reported(block.scores[own, items[at]], block.cold[own])
                columns = [batch["user_id"].take(rows), ids, pa.array(scores), pa.array(known)]
                yield pa.RecordBatch.from_arrays(columns, ["user_id", "item_id", "score", "known"])

        _require(pairs, "user_id", "item_id")
        schema = T.StructType(
            [T.StructField(n, pairs.schema[n].dataType) for n in ("user_id", "item_id")]
        )
        schema = schema.add("score", T.DoubleType()).add("known", T.BooleanType())
        wanted = F.array_distinct(F.flatten(F.collect_list(F.array("item_id")))).alias("wanted")
        return self.histories.of(pairs.groupBy("user_id").agg(wanted)).mapInArrow(score, schema)

    def similar_items(self, items: Ids | None = None, k: int | None = None) -> DataFrame:
        """The `k` items most like each of `items`, by default all.

        Columns: item_id, similar_item_id, score, rank. Where the model sees no likeness, as for an
        unknown item, scores are 0 and the order is the hotlist's.
        """
        length, catalogue, served = (
            TopK.checked(list_length(k)).top_k,
            self.histories.catalogue,
            self.served,
        )
        shared = runtime.share(self.spark, catalogue)
        if items is None:
            every = T.StructType().add("item_id", catalogue.id_type)
            items = runtime.distribute(self.spark, pa.table({"item_id": catalogue.ids}), every)
        wanted = self.ids_frame(items, "item_id", catalogue.id_type)
        schema = list_schema(wanted.schema["item_id"], catalogue.id_type, "similar_item_id")
        names = schema.names

        def nearest(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model = served.value
            for ids in (batch["item_id"] for batch in batches):
                numbers = shared.value.numbers(ids)
                for rows in row_blocks(len(ids), max(model.ranker.n_items, 4096)):
                    lists = top_k(model.ranker.similar(numbers[rows]), length)
                    yield pa.RecordBatch.from_arrays(
                        list_rows(ids[rows], model.item_ids, *lists), names
                    )

        return wanted.repartition(runtime.parallelism(self.spark)).mapInArrow(nearest, schema)

    def save(self, path: AnyPath) -> None:
        """Write the model, with its users' ratings, into a new folder; see `load_model`."""
        parts = {name: getattr(self, name) for name in model_format.PARTS}
        model_format.write(path, self.options, self.histories, parts)

    def ids_frame(self, ids: Ids, name: str, own_type: T.DataType) -> DataFrame:
        """Distinct ids, given as a DataFrame or as a list, in a column `name`."""
        if hasattr(ids, "sparkSession"):
            frame: Any = ids
            _require(frame, name)
            return frame.select(name).distinct()
        values = pa.array([ids] if isinstance(ids, str | int) else list(ids))
        fits = not len(values) or (pa.types.is_integer(values.type) and own_type == T.IntegerType())
        schema = T.StructType().add(name, own_type if fits else runtime.spark_type(values.type))
        return runtime.distribute(self.spark, pa.table({name: values.unique()}), schema)


def load_model(spark: SparkSession, path: AnyPath) -> Recommender:
    """Open a saved recommender. It then no longer needs its folder.

    Args:
        spark: the session.
        path: the folder that `Recommender.save` wrote, or the result folder of a job.

    Example:
        polarspark.load_model(spark, "out/model").recommend(k=10).show()
    """
    options, histories, parts = model_format.read(spark, path)
    return Recommender(options, histories, **parts)


def _require(frame: DataFrame, *columns: str) -> None:
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(
            f"The DataFrame needs a column {missing[0]}; it has {', '.join(frame.columns)}."
        )
