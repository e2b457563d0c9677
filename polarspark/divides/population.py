"""All users, and a bounded sample of them on the driver.

Fitting an axis takes dozens of passes, and a Spark pass costs more than its arithmetic. So axes are
fitted on the sample, and only what is counted takes a pass over everyone. A small input is its own
sample, and needs no pass at all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.array_sums import MAX_COPIES, sum_of_arrays
from polarspark.engine.memory import check_memory
from polarspark.kernels.divides.leans import BYTES_PER_CELL, GroupTotals, group_sums
from polarspark.kernels.users import Users
from polarspark.recommend.histories import Histories, users_of

SAMPLE_RATINGS = 1_500_000
_MIN_SAMPLE_USERS = 500

Grouping = Callable[[pa.Array, Users], np.ndarray]
"""From users' ids and ratings to the number of each one's group, or -1. It must be picklable."""


def by_ratings(group_of: Callable[[Users], np.ndarray]) -> Grouping:
    return partial(_without_ids, group_of)


def _without_ids(
    group_of: Callable[[Users], np.ndarray], ids: pa.Array, users: Users
) -> np.ndarray:
    return group_of(users)


@dataclass(frozen=True)
class Population:
    histories: Histories
    sample: Users
    sample_ids: pa.Array

    @classmethod
    def of(cls, histories: Histories) -> Population:
        """Users are numbered in the order of a hash, so the first so many are a random sample."""
        count = histories.n_users * SAMPLE_RATINGS // max(histories.n_ratings, 1)
        first = histories.frame.where(F.col("number") < max(count, _MIN_SAMPLE_USERS))
        [batch] = runtime.collect(first).sort_by("number").combine_chunks().to_batches()
        return cls(histories, users_of(batch, len(histories.catalogue)), batch["user_id"])

    @property
    def is_sampled(self) -> bool:
        return len(self.sample) < self.histories.n_users

    @property
    def are_clicks(self) -> bool:
        return self.histories.scale is None

    def totals(self, grouping: Grouping, n_groups: int) -> GroupTotals:
        """How each group rates each item, counted over everyone."""
        frame, width = self.histories.frame, len(self.histories.catalogue)
        check_memory(
            (MAX_COPIES + 1) * BYTES_PER_CELL * n_groups * width,
            f"The totals of {n_groups} groups for {width:,} items",
            "Leave out the rarest items, or give the driver more memory.",
        )
        if not self.is_sampled:
            groups = grouping(self.sample_ids, self.sample)
            return GroupTotals.of(group_sums(self.sample, groups, n_groups), self.are_clicks)
        shared = runtime.share(frame.sparkSession, grouping)

        def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[np.ndarray]:
            for batch in filter(len, batches):
                users = users_of(batch, width)
                yield group_sums(users, shared.value(batch["user_id"], users), n_groups)

        sums = sum_of_arrays(frame.drop("number"), add_up)
        shared.destroy()
        return GroupTotals.of(sums, self.are_clicks)
