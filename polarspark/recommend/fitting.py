"""Fit any of the models."""

from functools import partial
from pkgutil import resolve_name

import numpy as np
from pyspark.sql import DataFrame

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.packed import PackedRatings
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import as_items
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.options.models import (
    MODELS,
    REGULARIZATION,
    Model,
    ModelOptions,
    Objective,
    RarityWeight,
    SimilarityName,
    Solver,
    TermWeight,
)
from polarspark.recommend import item_content
from polarspark.recommend.core import FitRecord
from polarspark.recommend.factors import solver_for
from polarspark.recommend.histories import Histories, pack
from polarspark.recommend.item_totals import centred_ratings
from polarspark.recommend.model import Recommender
from polarspark.recommend.model_parts import Fitted, TrainingSet
from polarspark.recommend.recent_likes import recent_likes
from polarspark.scale import AnyScale

_DEFAULT = ModelOptions.defaults()
DENSE = 0.2  # the share of all pairs that are rated, from which predicting ratings ranks best


def fit(
    ratings: DataFrame,
    model: Model = _DEFAULT.model,
    *,
    scale: AnyScale = None,
    items: DataFrame | None = None,
    scratch_dir: str | None = None,
    objective: Objective = _DEFAULT.objective,
    solver: Solver = _DEFAULT.solver,
    rank: int = _DEFAULT.rank,
    iterations: int = _DEFAULT.iterations,
    regularization: float | None = _DEFAULT.regularization,
    alpha: float = _DEFAULT.alpha,
    nonnegative: bool = _DEFAULT.nonnegative,
    blocks: int | None = _DEFAULT.blocks,
    similarity: SimilarityName = _DEFAULT.similarity,
    neighbours: int = _DEFAULT.neighbours,
    pool_ratings: int = _DEFAULT.pool_ratings,
    ease_items: int = _DEFAULT.ease_items,
    ease_regularization: float = _DEFAULT.ease_regularization,
    tf: TermWeight = _DEFAULT.tf,
    tf_floor: float = _DEFAULT.tf_floor,
    idf: RarityWeight = _DEFAULT.idf,
    seed: int = _DEFAULT.seed,
    half_life: float | None = _DEFAULT.half_life,
    new_items: bool = _DEFAULT.new_items,
) -> Recommender:
    """Fit any of the models.

    Args:
        ratings: user_id, item_id and rating. Without a rating, every row is a like.
        model: als, popular, item-knn, user-knn, content or ease.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        items: item_id with any of title, genres and text. The content model, `new_items` and
            diversifying by attributes need it.
        scratch_dir: a folder that all executors reach, for the model's copy of the ratings and for
            MLlib's checkpoints. Local mode needs none.
        objective: (als) predict ratings, or rank items. auto ranks when under 20% of all pairs are
            rated.
        solver: (als) Spark's own, or ours, which is faster. auto is arrow wherever its factors fit.
        rank: (als) number of factors.
        iterations: (als) number of iterations.
        regularization: (als) as MLlib's regParam. Default: 0.1 for rating, 0.2 for ranking.
        alpha: (als, ranking) how much more a rating at an end of the scale counts than no rating.
        nonnegative: (als) keep the factors non-negative.
        blocks: (als, mllib) blocks, which its random start depends on. Default: one or more a core.
        similarity: (item-knn, user-knn) how rating vectors are compared.
        neighbours: (item-knn, user-knn) neighbours kept.
        pool_ratings: (user-knn) neighbours come from a sample of users that holds about this many
            ratings.
        ease_items: (ease) it models this many of the best-liked items, and scores the rest 0.
        ease_regularization: (ease) the ridge on its item weights.
        tf: (content) weight of a term's count.
        tf_floor: (content) the K of `tf` double.
        idf: (content) weight of a term's rarity.
        seed: the same seed gives the same result.
        half_life: (hotlist) a rating counts half after this many days. Default: no decay.
        new_items: let unrated items of `items` borrow the scores of rated ones with similar
            content.

    Returns:
        A model that holds its own copy of the ratings, and no longer depends on the input.

    Example:
        polarspark.fit(ratings, "ease").recommend(k=10).show()
    """
    return _fit(ratings, items, scale, scratch_dir, ModelOptions.among(locals()))


def fit_als(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    items: DataFrame | None = None,
    scratch_dir: str | None = None,
    objective: Objective = _DEFAULT.objective,
    solver: Solver = _DEFAULT.solver,
    rank: int = _DEFAULT.rank,
    iterations: int = _DEFAULT.iterations,
    regularization: float | None = _DEFAULT.regularization,
    alpha: float = _DEFAULT.alpha,
    nonnegative: bool = _DEFAULT.nonnegative,
    blocks: int | None = _DEFAULT.blocks,
    seed: int = _DEFAULT.seed,
    half_life: float | None = _DEFAULT.half_life,
    new_items: bool = _DEFAULT.new_items,
    tf: TermWeight = _DEFAULT.tf,
    tf_floor: float = _DEFAULT.tf_floor,
    idf: RarityWeight = _DEFAULT.idf,
) -> Recommender:
    """Fit matrix factorization by alternating least squares.

    Args:
        ratings: user_id, item_id and rating. Without a rating, every row is a like.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        items: item_id with any of title, genres and text. The content model, `new_items` and
            diversifying by attributes need it.
        scratch_dir: a folder that all executors reach, for the model's copy of the ratings and for
            MLlib's checkpoints. Local mode needs none.
        objective: predict ratings, or rank items. auto ranks when under 20% of all pairs are rated.
        solver: Spark's own, or ours, which is faster. auto is arrow wherever its factors fit.
        rank: number of factors.
        iterations: number of iterations.
        regularization: as MLlib's regParam. Default: 0.1 for rating, 0.2 for ranking.
        alpha: (als, ranking) how much more a rating at an end of the scale counts than no rating.
        nonnegative: keep the factors non-negative.
        blocks: (als, mllib) blocks, which its random start depends on. Default: one or more a core.
        seed: the same seed gives the same result.
        half_life: (hotlist) a rating counts half after this many days. Default: no decay.
        new_items: let unrated items of `items` borrow the scores of rated ones with similar
            content.
        tf: (content) weight of a term's count.
        tf_floor: (content) the K of `tf` double.
        idf: (content) weight of a term's rarity.

    Returns:
        A model that holds its own copy of the ratings, and no longer depends on the input.

    Example:
        polarspark.fit_als(ratings, rank=32).recommend(k=10).show()
    """
    return _fit(ratings, items, scale, scratch_dir, ModelOptions.among(locals() | {"model": "als"}))


def _fit(
    frame: DataFrame,
    items: DataFrame | None,
    scale: AnyScale,
    scratch_dir: str | None,
    options: ModelOptions,
) -> Recommender:
    with runtime.workspace(scratch_dir):
        ratings, items = as_ratings(frame, scale), None if items is None else as_items(items)
        return fit_packed(ratings, pack_for(ratings, items, options), items, options)


def pack_for(ratings: DataFrame, items: DataFrame | None, options: ModelOptions) -> Histories:
    if options.reaches_new_items and items is None:
        what = "--new-items" if options.new_items else f"`--model {options.model}`"
        raise InputError(f"{what} needs the items' text or genres. Name their table with --items.")
    return pack(ratings, new_items=items if options.reaches_new_items else None)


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
    if not options.half_life:
        return fit_histories(histories, items, options, histories.catalogue.likes)
    packed = as_ratings(ratings, histories.scale).packed
    return fit_histories(
        histories, items, options, *faded_likes(packed, histories, options.half_life)
    )


def faded_likes(
    ratings: PackedRatings, histories: Histories, half_life: float
) -> tuple[np.ndarray, float | None]:
    """`recent_likes`, weighing each rating as the histories do."""
    liking = partial(centred_ratings, scale=histories.scale, typical_count=histories.typical_count)
    return recent_likes(ratings, histories.catalogue, liking, half_life)


def fit_histories(
    histories: Histories,
    items: DataFrame | None,
    options: ModelOptions,
    likes: np.ndarray,
    hotlist_time: float | None = None,
) -> Recommender:
    """`likes` make the hotlist; under a half-life, they are as of `hotlist_time`."""
    catalogue, softening = histories.catalogue, histories.softening
    solver = solver_for(histories, options)
    objective = objective_for(histories, options)
    regularization = options.regularization or REGULARIZATION[objective]
    settled = {"objective": objective, "solver": solver, "regularization": regularization}
    options = options.model_copy(update=settled)
    details = None if items is None else item_content.described(items, catalogue)
    kind = MODELS[options.model]
    fitted: Fitted = resolve_name(kind.fit)(TrainingSet(histories, details, options))
    borrowed = None
    if options.new_items and not kind.needs_items:
        vectors = item_content.content_vectors(details, options)
        borrowed = item_content.borrowing(vectors, catalogue.n_rated)
    hotlist = (likes / histories.n_users).astype(np.float32)
    genres = None if details is None else item_content.genre_sets(details)
    ranker = Ranker(fitted.scorer, hotlist, borrowed, fitted.offset, fitted.stretch)
    return Recommender(
        options=options,
        histories=histories,
        ranker=ranker,
        record=FitRecord(histories.n_ratings, len(catalogue), hotlist_time=hotlist_time),
        strategy=softening.strategy if softening else "none",
        genres=genres,
        neighbour_ids=fitted.neighbour_ids,
        item_scores=softening.scores if softening else None,
    )
