"""The models that need little or no fitting: popular, content and user-knn."""

from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.kernels.recommend.scorers import Content, Neighbours
from polarspark.recommend.histories import users_of
from polarspark.recommend.item_content import content_vectors
from polarspark.recommend.model_parts import Fitted, TrainingSet


def fit_popular(training: TrainingSet) -> Fitted:
    return Fitted(None)


def fit_content(training: TrainingSet) -> Fitted:
    return Fitted(Content(content_vectors(training.details, training.options)))


def fit_user_knn(training: TrainingSet) -> Fitted:
    """Users are numbered in the order of a hash, so the first so many are a random sample."""
    histories, options = training.histories, training.options
    count = max(2, histories.n_users * options.pool_ratings // histories.n_ratings)
    sample = runtime.collect(histories.frame.where(F.col("number") < count))
    batch = sample.sort_by("number").combine_chunks().to_batches()[0]
    pool = users_of(batch, len(histories.catalogue))
    scorer = Neighbours(pool.ratings, pool.keys, training.similarity, options.neighbours)
    return Fitted(scorer, batch["user_id"])
