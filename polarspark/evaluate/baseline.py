"""The obvious alternative to the bridge strategy: opposite items drawn at random."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from polarspark.divides.camps import Camps
from polarspark.engine import runtime
from polarspark.kernels.recommend.bridge import bridge_lists
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.top_k import Lists, Pick
from polarspark.kernels.users import Users
from polarspark.options.evaluation import EvaluationOptions
from polarspark.recommend.lists import Rule, Select


def random_opposite(camps: Camps, discovery: float, options: EvaluationOptions) -> Rule:
    """The bridge strategy's quota, ranks and other items, so that only its choice differs."""
    judge = camps.divide.axis, camps.divide.opposite(options.margin)
    shared = runtime.share(camps.histories.frame.sparkSession, judge)
    k, seed = options.top_k, options.seed

    def select_for(batch: pa.RecordBatch, users: Users) -> Select:
        axis, opposite_by_side = shared.value
        sides, draws = axis.sides(users), users.draw(seed)

        def select(block: Scored, pick: Pick) -> tuple[Lists, Mapping[str, np.ndarray]]:
            scores, is_opposite = block.unseen(), opposite_by_side[sides[block.rows]]
            drawn = np.full((len(scores), min(k, scores.shape[1])), -1)
            for row, key in enumerate(block.users.keys):
                pool = np.flatnonzero(is_opposite[row] & (scores[row] > -np.inf))
                rng, size = np.random.default_rng([seed, int(key)]), min(k, len(pool))
                drawn[row, :size] = rng.choice(pool, size, replace=False)
            opposite = drawn, np.take_along_axis(scores, drawn, axis=1)
            others = pick(np.where(is_opposite, np.float32(-np.inf), scores))
            merged = bridge_lists(*opposite, *others, k, discovery, draws[block.rows])
            return Lists(merged.items, merged.scores), {}

        return select

    return Rule(select_for)
