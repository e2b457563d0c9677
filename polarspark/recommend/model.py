"""A fitted recommender, whichever model it is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.kernels.recommend.listing import Served
from polarspark.kernels.recommend.softening_rule import Softening
from polarspark.kernels.similarity import row_blocks
from polarspark.kernels.top_k import top_k
from polarspark.options.models import Diversify, ListOptions, TopK, list_length
from polarspark.recommend import factor_tables, history_files, model_format
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.core import ModelCore
from polarspark.recommend.histories import Histories, pack_like, users_of
from polarspark.recommend.id_tables import Ids, ids_frame, require_columns
from polarspark.recommend.lists import Rule, best_unseen, list_rows, list_schema
from polarspark.recommend.local import LocalModel
from polarspark.recommend.restrictions import Listed, restricted
from polarspark.scale import Scale

_DEFAULT = ListOptions.defaults()


@dataclass(frozen=True, kw_only=True)
class Recommender(ModelCore):
    """A fitted model with its users' ratings. `fit`, `fit_als` and `load_model` make one."""

    histories: Histories

    def __repr__(self) -> str:
        size = f"{self.histories.n_users:,} users, {len(self.catalogue):,} items"
        return f"Recommender({self.options.model}, {size})"

    @property
    def spark(self) -> SparkSession:
        return self.histories.frame.sparkSession

    @property
    def catalogue(self) -> Catalogue:
        return self.histories.catalogue

    @property
    def scale(self) -> Scale | None:
        """The scale of the ratings; None for clicks."""
        return self.histories.scale

    @property
    def typical_count(self) -> float | None:
        """For a model of counts, such as plays: the count that weighs as much as a click."""
        return self.histories.typical_count

    @property
    def softening(self) -> Softening | None:
        """The rule by which the model softens ratings, if it was fitted on softened ones."""
        return self.histories.softening

    @cached_property
    def served(self) -> runtime.Shared[Served]:
        return runtime.share(self.spark, self.for_listing(self.catalogue.ids))

    def recommend(
        self,
        k: int | None = None,
        *,
        users: Ids | None = None,
        allow: Listed = None,
        block: Listed = None,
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
            allow: list only these items: their ids, or a DataFrame with item_id. If that has
                user_id too, a row applies to its user, and a row without a user to everyone.
                A user to whom no row applies may get any item.
            block: never list these items. It takes what `allow` takes, and beats it.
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
        self.check_can_list(settings)
        rows = self.histories.frame
        if users is not None:
            wanted = ids_frame(self.spark, users, "user_id", self.histories.user_type)
            rows = self.histories.of(wanted)
        rows, eligibility = restricted(rows, self.catalogue, allow, block)
        sources = self.for_listing(self.catalogue.ids).sources
        source = T.StructField(self.source_name, runtime.spark_type(sources.type))
        return best_unseen(
            rows, eligibility, self.served, self.catalogue.id_type, source, settings, rule or Rule()
        )

    def fold_in(self, ratings: DataFrame) -> Recommender:
        """This model with more ratings, of new users or known ones, and nothing else changed.

        Where a user has rated an item again, the new rating counts. Ratings of items that the
        model lacks are ignored. `polarspark.update_model` keeps those too, and also brings the
        items' scores and the hotlist up to date.

        Args:
            ratings: user_id, item_id and rating, on the model's scale. If the model was fitted on
                softened ratings, it softens these in the same way.

        Returns:
            A new model, with every user of this one.

        Example:
            model.fold_in(new).recommend(k=5, users=new).show()
        """
        with runtime.workspace():
            return self.with_ratings(pack_like(self.histories, ratings))

    def with_ratings(self, new: Histories) -> Recommender:
        """`fold_in` for ratings that `pack_like` has packed."""
        histories, changes = self.histories.updated(new)
        record = replace(self.record, n_changed=self.record.n_changed + changes)
        return replace(self, histories=histories, record=record)

    def release(self) -> None:
        """Free the model's copy of the ratings now. It cannot be used again, nor can its lists."""
        self.histories.release()

    def predict(self, pairs: DataFrame) -> DataFrame:
        """A score for each distinct user_id and item_id of `pairs`, rated already or not.

        Args:
            pairs: user_id and item_id.

        Returns:
            user_id, item_id, score, known. `known` is false if the model has not been fitted on
            the item, or can say nothing of the user. Then a rating is the item's mean, or that of
            all ratings; and a ranking score is the hotlist's, or 0.

        Example:
            model.predict(held_out).where("known").show()
        """
        catalogue, scale, served = self.catalogue, self.scale, self.served
        n_fitted = self.record.n_items
        fallback = np.append(self.ranker.hotlist.astype(np.float64), 0)
        if scale and self.predicts_ratings:
            fallback = catalogue.fallback_ratings(scale)
        shared = runtime.share(self.spark, (catalogue, fallback))

        def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            ranker, (known_items, fallbacks) = served.value.ranker, shared.value
            for batch in batches:
                ids, counts = batch["wanted"].flatten(), batch["wanted"].value_lengths().to_numpy()
                items, rows = known_items.numbers(ids), np.repeat(np.arange(len(batch)), counts)
                scores, known = fallbacks[items], (items >= 0) & (items < n_fitted)
                for block in ranker.score(users_of(batch, ranker.n_items)):
                    at = np.arange(*np.searchsorted(rows, [block.rows.start, block.rows.stop]))
                    known[at] &= ~block.cold[rows[at] - block.rows.start] | (ranker.scorer is None)
                    at = at[known[at]]
                    own = rows[at] - block.rows.start
                    scores[at] = ranker.reported(block.scores[own, items[at]], block.cold[own])
                columns = [batch["user_id"].take(rows), ids, pa.array(scores), pa.array(known)]
                yield pa.RecordBatch.from_arrays(columns, ["user_id", "item_id", "score", "known"])

        require_columns(pairs, "user_id", "item_id")
        schema = T.StructType(
            [T.StructField(n, pairs.schema[n].dataType) for n in ("user_id", "item_id")]
        )
        schema = schema.add("score", T.DoubleType()).add("known", T.BooleanType())
        wanted = F.array_distinct(F.flatten(F.collect_list(F.array("item_id")))).alias("wanted")
        return self.histories.of(pairs.groupBy("user_id").agg(wanted)).mapInArrow(score, schema)

    def similar_items(self, items: Ids | None = None, k: int | None = None) -> DataFrame:
        """The `k` items most like each of `items`, by default all.

        Args:
            items: a list of ids, or a DataFrame with item_id.
            k: the length of each list. Default: that of the jobs' `top_k`.

        Returns:
            item_id, similar_item_id, score, rank. Where the model sees no likeness, as for an
            unknown item, scores are 0 and the order is the hotlist's.

        Example:
            model.similar_items([3], k=5).show()
        """
        length, catalogue, served = TopK.checked(list_length(k)).top_k, self.catalogue, self.served
        shared = runtime.share(self.spark, catalogue)
        if items is None:
            every = T.StructType().add("item_id", catalogue.id_type)
            items = runtime.distribute(self.spark, pa.table({"item_id": catalogue.ids}), every)
        wanted = ids_frame(self.spark, items, "item_id", catalogue.id_type)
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

    @property
    def item_factors(self) -> DataFrame:
        """The items' vectors of an ALS model: item_id, factors.

        A user's items rank by the dot product of these with their row of `user_factors`.

        Example:
            model.item_factors.write.parquet("item-vectors")
        """
        return factor_tables.item_factors(self, self.histories)

    @property
    def user_factors(self) -> DataFrame:
        """The users' vectors of an ALS model: user_id, factors.

        A user of whom the model can say nothing has zeros, and `recommend` gives them the hotlist.

        Example:
            model.user_factors.where("user_id = 1").show()
        """
        return factor_tables.user_factors(self, self.histories, self.served)

    def to_local(self) -> LocalModel:
        """The model without its users' ratings, for single lists without Spark.

        Example:
            model.to_local().recommend(ratings={3: 5, 6: 4}, k=5)
        """
        return LocalModel(**{each.name: getattr(self, each.name) for each in fields(LocalModel)})

    def save(self, path: AnyPath) -> None:
        """Write the model, with its users' ratings, for `load_model` and `load_local_model`.

        Args:
            path: a folder that is new or empty. Only its owner can open it afterwards.

        Example:
            model.save("model")
        """
        about_ratings = history_files.describe(self.histories)
        write_ratings = partial(history_files.write, self.histories)
        model_format.write(self.spark, path, self, about_ratings, write_ratings)


def load_model(spark: SparkSession, path: AnyPath) -> Recommender:
    """Open a saved recommender. It then no longer needs its folder.

    Args:
        spark: the session.
        path: the folder that `Recommender.save` wrote, or the result folder of a job.

    Example:
        polarspark.load_model(spark, "out/model").recommend(k=10).show()
    """
    stored = model_format.read(spark, path)
    parts, held = stored.parts, history_files.read(spark, stored.folder, stored.settings)
    own = {name: parts.pop(name) for name in ("catalogue", "scale", "typical_count")}
    given = Histories(held.frame, n_users=stored.settings["n_users"], release=held.release, **own)
    return Recommender(histories=given.softened(parts.pop("softening")), **parts)
