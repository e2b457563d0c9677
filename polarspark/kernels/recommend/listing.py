"""From a block of scores to lists and their reasons, in a Spark task or in a web process."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polarspark.kernels.recommend.diversity import diversify
from polarspark.kernels.recommend.ranker import Ranker, Scored
from polarspark.kernels.top_k import Lists, top_k
from polarspark.options.models import ListOptions

_POOL = 5  # a diverse list is picked from this many times its length


@dataclass(frozen=True)
class Served:
    """What it takes of a model to make lists. `sources` are the ids that explanations name."""

    ranker: Ranker
    item_ids: pa.Array
    genres: np.ndarray | None
    sources: pa.Array


def pick(model: Served, block: Scored, options: ListOptions, scores: np.ndarray) -> Lists:
    """The best of `scores`, or a diverse choice among the best."""
    if options.diversify == "none":
        return top_k(scores, options.top_k)
    pool = top_k(scores, _POOL * options.top_k)
    if options.diversify == "attributes":
        assert model.genres is not None
        sets = model.genres[pool.items]
    else:
        sets = model.ranker.explain(block, pool.items, options.reasons)[0]
    return diversify(pool, sets, options.top_k, options.diversity_weight, options.relevance_floor)


def explanations(model: Served, block: Scored, items: np.ndarray, most: int, name: str) -> pa.Array:
    """Each list of reasons ends in one without an id, which stands for everything else."""
    sources, parts, rest = (each[items >= 0] for each in model.ranker.explain(block, items, most))
    kept = np.column_stack([sources >= 0, np.ones(len(rest), bool)])
    numbers = np.column_stack([sources, np.full(len(rest), -1)])[kept]
    ids = model.sources.take(pa.array(numbers, mask=numbers < 0))
    added = pa.array(np.column_stack([parts, rest])[kept])
    reasons = pa.StructArray.from_arrays([ids, added], [name, "contribution"])
    return pa.ListArray.from_arrays(np.r_[0, np.cumsum(kept.sum(axis=1))].astype(np.int32), reasons)
