"""Item factors from MLlib's ALS."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.kernels.recommend.als import STARS_HALF_RANGE, STARS_MIDDLE, Loss
from polarspark.kernels.users import row_sums
from polarspark.options.models import FitOptions
from polarspark.recommend.histories import Histories, users_of

# More would not fit in a task's share of a modest heap.
_RATINGS_PER_BLOCK, _FLOATS_PER_BLOCK = 25_000_000, 2**25
_CHECKPOINT_INTERVAL = 5


def is_available(spark: SparkSession) -> bool:
    """Over Connect, MLlib is absent or caps the size of a model, and cannot checkpoint."""
    return runtime.context(spark) is not None


def fit_mllib(histories: Histories, loss: Loss, options: FitOptions) -> np.ndarray:
    spark, width = histories.frame.sparkSession, len(histories.catalogue)
    if not is_available(spark):
        raise InputError("`--solver mllib` needs classic Spark, not Connect. Use `--solver arrow`.")
    from pyspark.ml.recommendation import ALS

    liked = runtime.share(spark, histories.catalogue.likes > 0)

    def triples(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            users = users_of(batch, width)
            numbers = np.repeat(batch["number"].to_numpy().astype(np.int32), users.counts)
            items, values = users.ratings.indices, users.ratings.data
            if loss.implicit:
                # Without a like, factors are exactly zero, and MLlib's matrix may be singular.
                likes = (values > 0) & liked.value[items]
                has_like = row_sums(users.ratings, likes.astype(np.float32)) > 0
                kept = np.repeat(has_like, users.counts) & liked.value[items]
                numbers, items, values = numbers[kept], items[kept], values[kept]
            else:
                values = values * np.float32(STARS_HALF_RANGE) + np.float32(STARS_MIDDLE)
            table = pa.table({"user": numbers, "item": items, "rating": values})
            yield from table.to_batches(2**18)

    cores, floats = runtime.parallelism(spark), options.rank * max(histories.n_users, width)
    needed = max(histories.n_ratings / _RATINGS_PER_BLOCK, floats / _FLOATS_PER_BLOCK)
    blocks = options.blocks or cores * math.ceil(needed / cores)
    als = ALS(
        rank=options.rank,
        maxIter=options.iterations,
        regParam=loss.regularization,
        implicitPrefs=loss.implicit,
        alpha=loss.alpha,
        nonnegative=loss.nonnegative,
        numUserBlocks=blocks,
        numItemBlocks=blocks,
        checkpointInterval=_CHECKPOINT_INTERVAL,
        seed=options.seed,
    )
    with runtime.checkpoints(spark), runtime.releasing_mllib(spark):
        model = als.fit(histories.frame.mapInArrow(triples, "user int, item int, rating float"))
        fitted = runtime.collect(model.itemFactors)
    factors = np.zeros((histories.catalogue.n_rated, options.rank), np.float32)
    flat = fitted["features"].combine_chunks().flatten().to_numpy()
    factors[fitted["id"].to_numpy()] = flat.reshape(-1, options.rank)
    return factors
