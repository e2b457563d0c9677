"""Fit any of the models."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import as_items
from polarspark.kernels.recommend import als
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Content, Factors, Neighbours, Scorer
from polarspark.kernels.similarity import Similarity
from polarspark.options.models import REGULARIZATION, ModelOptions
from polarspark.recommend import als_mllib, item_content, item_pairs
from polarspark.recommend.als_arrow import fit_arrow
from polarspark.recommend.catalogue import recent_likes
from polarspark.recommend.histories import Histories, pack, users_of
from polarspark.recommend.model import Recommender

DENSE = 0.2  # the share of all pairs that are rated, from which predicting ratings ranks best


def fit(
    ratings: DataFrame,
    model: str = "als",
    *,
    items: DataFrame | None = None,
    scratch_dir: str | None = None,
    **options: Any,
) -> Recommender:
    """Fit a model to user_id, item_id and rating (or no rating, for clicks); see `FitOptions`.

    `items` has item_id and any of title, genres and text. The content model, `new_items` and
    diversifying by attributes need it.
    """
    settings = ModelOptions.checked(options | {"model": model})
    with runtime.workspace(scratch_dir):
        ratings, items = as_ratings(ratings), None if items is None else as_items(items)
        return fit_packed(ratings, pack_for(ratings, items, settings), items, settings)


def fit_als(ratings: DataFrame, **options: Any) -> Recommender:
    """`fit` with the model `als`."""
    return fit(ratings, "als", **options)


def pack_for(ratings: DataFrame, items: DataFrame | None, options: ModelOptions) -> Histories:
    reaches_new_items = options.model == "content" or options.new_items
    if reaches_new_items and items is None:
        what = "--new-items" if options.new_items else "--model content"
        raise InputError(f"{what} needs the items' text or genres. Name their table with --items.")
    return pack(ratings, new_items=items if reaches_new_items else None)


def objective_for(histories: Histories, options: ModelOptions) -> str:
    if histories.scale is None and options.objective == "rating":
        raise InputError("`--objective rating` needs ratings, and these are clicks. Use ranking.")
    if options.objective != "auto":
        return options.objective
    density = histories.n_ratings / (histories.n_users * histories.catalogue.n_rated)
    return "rating" if histories.scale and density >= DENSE else "ranking"


def fit_packed(
    ratings: DataFrame, histories: Histories, items: DataFrame | None, options: ModelOptions
) -> Recommender:
    """Fit to ratings that `pack_for` has packed."""
    catalogue, scale = histories.catalogue, histories.scale
    solver = options.solver
    if solver == "auto":
        solver = "mllib" if als_mllib.is_available(ratings.sparkSession) else "arrow"
    objective = objective_for(histories, options)
    regularization = options.regularization or REGULARIZATION[objective]
    settled = {"objective": objective, "solver": solver, "regularization": regularization}
    options = options.model_copy(update=settled)
    details = None if items is None else item_content.described(items, catalogue)
    scorer, pool_ids = _fit_scorer(histories, details, options)
    likes = catalogue.likes
    if options.half_life:
        likes = recent_likes(ratings, scale, catalogue, options.half_life)
    borrowed, offset, stretch = None, 0.0, 1.0
    if options.new_items and options.model != "content":
        vectors = item_content.content_vectors(details, options)
        borrowed = item_content.borrowing(vectors, catalogue.n_rated)
    if scale and options.model == "als" and options.objective == "rating":
        stretch = scale.span / (2 * als.STARS_HALF_RANGE)
        offset = scale.midpoint - stretch * als.STARS_MIDDLE
    hotlist = (likes / histories.n_users).astype(np.float32)
    genres = None if details is None else item_content.genre_sets(details)
    ranker = Ranker(scorer, hotlist, borrowed, offset, stretch)
    return Recommender(options, histories, ranker, genres, pool_ids)


def _fit_scorer(
    histories: Histories, details: pa.Table | None, options: ModelOptions
) -> tuple[Scorer | None, pa.Array | None]:
    scale = histories.scale
    similarity = Similarity(options.similarity, -scale.midpoint / (scale.span / 2) if scale else 0)
    match options.model:
        case "als":
            return _fit_factors(histories, options), None
        case "item-knn":
            return item_pairs.fit_item_knn(histories, similarity, options), None
        case "ease":
            return item_pairs.fit_ease(histories, options), None
        case "content":
            return Content(item_content.content_vectors(details, options)), None
        case "user-knn":
            return _sample_neighbours(histories, similarity, options)
    return None, None


def _fit_factors(histories: Histories, options: ModelOptions) -> Factors:
    n_items = histories.catalogue.n_rated
    check_memory(16 * options.rank * n_items, f"The factors of {n_items:,} items", "Lower --rank.")
    assert options.regularization is not None
    loss = als.Loss(options.objective, options.regularization, options.alpha, options.nonnegative)
    if loss.implicit and not histories.catalogue.likes.any():
        raise InputError(
            "No rating is above the middle of the scale, so none is a like. Check --scale."
        )
    solve = als_mllib.fit_mllib if options.solver == "mllib" else fit_arrow
    return Factors(solve(histories, loss, options), loss)


def _sample_neighbours(
    histories: Histories, similarity: Similarity, options: ModelOptions
) -> tuple[Neighbours, pa.Array]:
    """Users are numbered in the order of a hash, so the first so many are a random sample."""
    count = max(2, histories.n_users * options.pool_ratings // histories.n_ratings)
    sample = runtime.collect(histories.frame.where(F.col("number") < count))
    batch = sample.sort_by("number").combine_chunks().to_batches()[0]
    pool = users_of(batch, len(histories.catalogue))
    return Neighbours(pool.ratings, pool.keys, similarity, options.neighbours), batch["user_id"]
