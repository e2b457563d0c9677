"""Measure a model's candidates against one held-out part, in one pass over the measured users.

The lists never leave the tasks: only each user's sums reach the driver.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import buckets, runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.evaluate.block_metrics import Cases, Yardstick
from polarspark.evaluate.candidates import Candidate
from polarspark.evaluate.results import MetricSums
from polarspark.evaluate.training import Baseline
from polarspark.io.ratings.packed import Ratings
from polarspark.kernels.recommend.centring import centred
from polarspark.kernels.recommend.list_metrics import Ratio
from polarspark.kernels.users import Users
from polarspark.options.evaluation import EvaluationOptions
from polarspark.options.models import DiversityOptions, ListOptions
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.histories import pack, users_of
from polarspark.recommend.model import Recommender
from polarspark.scale import Scale

_RELEVANT_FROM = 0.5  # centred: the top quarter of the scale
_BYTES_PER_USER = 400  # of one candidate's sums


@dataclass(frozen=True)
class HeldOut:
    """`rows` has user_id, and that user's held_key, held_items and held_ratings on `catalogue`."""

    rows: DataFrame
    catalogue: Catalogue
    options: EvaluationOptions

    @classmethod
    def of(
        cls, test: Ratings, n_users: int, n_candidates: int, options: EvaluationOptions
    ) -> HeldOut:
        """Of `n_users` in all, about `max_users` are measured: the same ones in every fold."""
        needed = min(n_users, options.max_users) * n_candidates * _BYTES_PER_USER
        check_memory(needed, "The users' metrics", "Lower --max-users, or try fewer combinations.")
        packed = pack(test)
        rows = packed.frame.where(F.pmod(F.col("key"), F.lit(n_users)) < options.max_users)
        own = (F.col(name).alias(f"held_{name}") for name in ("key", "items", "ratings"))
        return cls(rows.select("user_id", *own), packed.catalogue, options)

    def measure(
        self, model: Recommender, baseline: Baseline, tallies: dict[Candidate, MetricSums]
    ) -> None:
        """Add this part to the tally of each candidate, all of which draw on `model`."""
        rows, prefix = baseline.histories.of(self.rows), ""
        if model.histories is not baseline.histories:
            prefix = "original_"
            for name in ("key", "items", "ratings"):
                rows = rows.withColumnRenamed(name, prefix + name)
            rows = model.histories.of(rows)
        served = model.served
        shared = runtime.share(model.spark, self._yardstick(model, baseline, list(tallies)))
        n_original, n_held = len(baseline.histories.catalogue), len(self.catalogue)

        def measure(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            ranker = served.value.ranker
            for batch in filter(len, batches):
                original, held = _users(batch, prefix, n_original), _users(batch, "held_", n_held)
                for block in ranker.score(users_of(batch, ranker.n_items)):
                    at = block.rows
                    cases = Cases(batch["user_id"][at], block, original[at], held[at])
                    found = held.keys[at], list(shared.value.measure(served.value, cases))
                    yield pa.record_batch([[buckets.freeze(found)]], ["sums"])

        # The joined rows are small, so Spark would leave them all to one task.
        spread = rows.repartition(runtime.parallelism(model.spark), "held_key")
        cells = runtime.collect(spread.mapInArrow(measure, "sums binary"))["sums"]
        if not len(cells):
            raise InputError("No sampled user has a held-out rating. Raise --max-users.")
        keys, blocks = zip(*map(buckets.thaw, cells), strict=True)
        users = pd.Index(np.concatenate(keys))
        for tally, parts in zip(tallies.values(), zip(*blocks, strict=True), strict=True):
            metrics, listed = zip(*parts, strict=True)
            ratios = {
                name: Ratio(*np.hstack([each[name] for each in metrics])) for name in metrics[0]
            }
            tally.add(users, ratios, len(np.unique(np.concatenate(listed))) / n_original)

    def _yardstick(
        self, model: Recommender, baseline: Baseline, candidates: list[Candidate]
    ) -> Yardstick:
        options, histories = self.options, model.histories
        catalogue, scale = histories.catalogue, histories.scale
        listing = {
            each: ListOptions.checked(
                each.options(options).pick(DiversityOptions) | {"top_k": options.top_k}
            )
            for each in candidates
        }
        for each in listing.values():
            model.check_can_list(each)
        fallbacks = None
        if scale and model.predicts_ratings:
            fallbacks = catalogue.fallback_ratings(scale)
        return Yardstick(
            listing,
            baseline.dialled.for_tasks,
            baseline.measured.for_tasks,
            scale,
            lowest_hit(scale, options.relevant_from),
            options.seed,
            model_item_of_held_out=catalogue.numbers(self.catalogue.ids),
            original_item_of_model=baseline.histories.catalogue.numbers(catalogue.ids),
            novelty=-np.log2(np.maximum(catalogue.counts, 1) / histories.n_users),
            fallback_ratings=fallbacks,
        )


def lowest_hit(scale: Scale | None, relevant_from: float | None) -> float:
    """The lowest centred rating that counts as a hit. Every click does."""
    if scale is None:
        return -np.inf
    if relevant_from is not None and not scale.low <= relevant_from <= scale.high:
        raise InputError(f"--relevant-from must lie on the scale, which is {scale}.")
    return (_RELEVANT_FROM if relevant_from is None else centred(relevant_from, scale)) - 1e-6


def _users(batch: pa.RecordBatch, prefix: str, width: int) -> Users:
    names = ["key", "items", "ratings"]
    return users_of(pa.record_batch([batch[prefix + name] for name in names], names), width)
