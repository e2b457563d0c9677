"""Add the day's ratings to a model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.io.ratings.packed import Ratings
from polarspark.io.ratings.times import micros_of
from polarspark.options.updating import Refit, RefitOptions
from polarspark.polarization.classifier import Classifier
from polarspark.recommend.fitting import faded_likes
from polarspark.recommend.histories import Histories, pack_like, ratings_like
from polarspark.recommend.model import Recommender
from polarspark.strategies.softening import apply_softening
from polarspark.updates.refreshing import (
    Refresh,
    Refreshed,
    logged,
    refresh,
    refresh_of,
    with_items_at,
)

_DEFAULT = RefitOptions.defaults()
_DAY = 86400  # seconds


def update_model(
    model: Recommender,
    ratings: DataFrame,
    *,
    refit: Refit = _DEFAULT.refit,
    items: DataFrame | None = None,
    classifier: AnyPath | Classifier | None = None,
) -> Recommender:
    """The model with more ratings, as the recommend job makes it from a loaded one.

    The items' scores, the softening and the hotlist become those of all the ratings together.

    Args:
        model: a fitted or loaded model. It stays as it is.
        ratings: user_id, item_id and rating, on the model's scale. Users and items may be new.
            A new rating of an item replaces the user's old one.
        refit: whether to fit again on all the model's ratings. "auto" does so once they have
            drifted, and "never" logs a warning then.
        items: item_id with title, genres or text, if the model was fitted with them.
        classifier: the one that scored the model's items, if that was not the bundled one.

    Returns:
        A new model.

    Example:
        polarspark.update_model(model, todays_ratings).save("tomorrow")
    """
    with runtime.workspace():
        how = refresh_of(refit, items, classifier)
        checked = ratings_like(model.histories, ratings)
        new = pack_like(model.histories, checked, adds_items=True)
        result = add_ratings(model, checked, new, how)
        new.release()
    return logged(result)


def add_ratings(model: Recommender, ratings: Ratings, new: Histories, how: Refresh) -> Refreshed:
    """`new` is `ratings`, packed on the model's catalogue with their new items after it."""
    numbers = np.arange(len(new.catalogue))
    old_numbers = np.where(numbers < len(model.catalogue), numbers, -1)
    grown = with_items_at(model.with_ratings(new), old_numbers)
    if model.options.half_life:
        grown = _with_faded_hotlist(grown, model.histories.n_users, ratings)
    return refresh(grown, how)


def _with_faded_hotlist(grown: Recommender, n_users_before: int, ratings: Ratings) -> Recommender:
    """The old likes fade by the time that has passed, and those made since then are added."""
    likes, time = (
        grown.ranker.hotlist.astype(np.float64) * n_users_before,
        grown.record.hotlist_time,
    )
    if time is not None and "timestamp" in ratings.columns:
        half_life = grown.options.half_life or 0
        if grown.softening:
            ratings = apply_softening(ratings, grown.softening)
        since = ratings.packed.then(partial(_only_times_after, time), ratings.packed.schema.fields)
        added, latest = faded_likes(since, grown.histories, half_life)
        if latest is not None:
            likes, time = likes * 0.5 ** ((latest - time) / (_DAY * half_life)) + added, latest
    ranker = replace(grown.ranker, hotlist=likes / grown.histories.n_users)
    return replace(grown, ranker=ranker, record=replace(grown.record, hotlist_time=time))


def _only_times_after(seconds: float, table: pa.Table) -> pa.Table:
    """An earlier rating may have been counted, and one over a year later has a wrong time."""
    after = micros_of(table) / 1e6 - seconds
    times = pc.if_else((after > 0) & (after < 366 * _DAY), table["timestamp"], None)
    return table.drop_columns(["timestamp"]).append_column("timestamp", times)
