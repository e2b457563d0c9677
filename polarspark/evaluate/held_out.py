"""Judge lists against one held-out part. Only users-by-ranks matrices reach the driver."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.evaluate.sides import Sides, id_text
from polarspark.io.scaled import scale_of
from polarspark.kernels.ids import matching_text
from polarspark.kernels.recommend.list_metrics import (
    Ratio,
    list_diversity,
    mean_of,
    ranking_metrics,
)
from polarspark.options.evaluation import EvaluationOptions
from polarspark.recommend.model import Recommender

_RELEVANT_FROM = 0.75  # of the scale
_BYTES_PER_LIST_ENTRY = 200


@dataclass(frozen=True)
class HeldOut:
    """`users` has n_relevant and side for each user who is measured, by the text of their id."""

    test: DataFrame
    users: pd.DataFrame
    item_sides: pd.Series
    k: int

    @classmethod
    def of(cls, test: DataFrame, sides: Sides | None, options: EvaluationOptions) -> "HeldOut":
        rating = F.col("rating") if scale_of(test) else F.lit(None).cast("double")
        relevant = _is_relevant(test, options.relevant_from).alias("relevant")
        test = runtime.materialize(
            test.select("user_id", "item_id", rating.alias("rating"), relevant)
        )
        users = test.groupBy(id_text("user_id")).agg(
            F.sum(F.col("relevant").cast("int")).alias("n_relevant")
        )
        if sides:
            users = users.join(sides.users, "user_id", "left")
        table = _to_pandas(users, "user_id").reindex(columns=["n_relevant", "side"]).fillna(0)
        item_sides = _to_pandas(sides.items, "item_id")["side"] if sides else pd.Series(dtype=float)
        return cls(test, table.sort_index(), item_sides, options.top_k)

    @property
    def user_ids(self) -> DataFrame:
        return self.test.select("user_id").distinct()

    def list_metrics(self, model: Recommender, lists: DataFrame) -> tuple[dict[str, Ratio], float]:
        """The metrics that are ratios over users, and the share of the catalogue in any list."""
        catalogue, n_users = model.histories.catalogue, len(self.users)
        width = min(self.k, len(catalogue))
        needed = n_users * max(width * _BYTES_PER_LIST_ENTRY, 20 * self.k)
        check_memory(needed, "The lists", "Lower --max-users or --top-k.")
        judged = lists.join(self.test, ["user_id", "item_id"], "left")
        table = runtime.collect(
            judged.select(id_text("user_id"), "item_id", "rank", "rating", "relevant")
        )
        cells = (
            self.users.index.get_indexer(table["user_id"].to_pandas()),
            table["rank"].to_numpy() - 1,
        )

        def matrix(values: np.ndarray, padding: float) -> np.ndarray:
            filled = np.full((n_users, width), padding)
            filled[cells] = values
            return filled

        items = matrix(catalogue.numbers(table["item_id"].combine_chunks()), -1)
        hits = matrix(table["relevant"].fill_null(False).to_numpy(), False)
        ratings = matrix(table["rating"].to_numpy(), np.nan)
        listed, rated = items >= 0, ~np.isnan(ratings)
        surprise = -np.log2(np.maximum(catalogue.counts, 1) / model.histories.n_users)
        metrics = ranking_metrics(hits, self.users["n_relevant"].to_numpy(), self.k)
        metrics |= {
            "list_rating": mean_of(ratings, rated),
            "novelty": mean_of(surprise[items], listed),
        }
        if model.genres is not None:
            metrics["diversity"] = list_diversity(model.genres[items], listed)

        user_sides = self.users["side"].to_numpy()[:, None]
        texts = matching_text(catalogue.ids).to_pandas()
        opposite = user_sides * self.item_sides.reindex(texts).fillna(0).to_numpy()[items] < 0
        metrics["ovhr"] = mean_of(opposite, listed & (user_sides != 0))
        metrics["opposite_rating"] = mean_of(ratings, rated & opposite)
        return metrics, len(np.unique(items[listed])) / len(catalogue)

    def squared_errors(self, model: Recommender) -> Ratio:
        """Of predictions clipped to the scale, for all held-out ratings: of unknown ids too."""
        scale = model.histories.scale
        assert scale is not None
        clipped = F.least(F.greatest("score", F.lit(scale.low)), F.lit(scale.high))
        predicted = model.predict(self.test).join(self.test, ["user_id", "item_id"])
        sums = predicted.groupBy(id_text("user_id")).agg(
            F.sum((clipped - F.col("rating")) ** 2), F.count("*")
        )
        return Ratio(*_to_pandas(sums, "user_id").reindex(self.users.index).to_numpy().T)


def sampled_users(ratings: DataFrame, options: EvaluationOptions) -> Column:
    """True for the users who are measured: the same in every fold."""
    n_users = ratings.select("user_id").distinct().count()
    draw = F.xxhash64(F.lit(f"measured {options.seed}"), F.col("user_id").cast("string"))
    return F.pmod(draw, F.lit(n_users or 1)) < options.max_users


def _is_relevant(test: DataFrame, lowest: float | None) -> Column:
    scale = scale_of(test)
    if scale is None:
        return F.lit(True)
    if lowest is not None and not scale.low <= lowest <= scale.high:
        raise InputError(f"--relevant-from must lie on the scale, which is {scale}.")
    share = _RELEVANT_FROM if lowest is None else scale.to_unit(lowest)
    return scale.to_unit(F.col("rating")) >= share - 1e-9


def _to_pandas(frame: DataFrame, index: str) -> pd.DataFrame:
    return runtime.collect(frame).to_pandas().set_index(index)
