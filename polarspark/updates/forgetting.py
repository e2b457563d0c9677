"""Remove users from a model."""

from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.kernels.recommend.scorers import Factors, ItemWeights
from polarspark.options.updating import ForgetOptions, Refit
from polarspark.polarization.classifier import Classifier
from polarspark.recommend.id_tables import Ids, ids_frame
from polarspark.recommend.model import Recommender
from polarspark.updates.refreshing import Refresh, Refreshed, logged, refresh, refresh_of

_DEFAULT = ForgetOptions.defaults()


def forget_users(
    model: Recommender,
    users: Ids,
    *,
    refit: Refit = _DEFAULT.refit,
    items: DataFrame | None = None,
    classifier: AnyPath | Classifier | None = None,
) -> Recommender:
    """The model without some users: their ids, their ratings and their part in every count.

    What the model has learnt about items, such as their factors, keeps a trace of those ratings
    until it is refitted.

    Args:
        model: a fitted or loaded model. It stays as it is.
        users: a list of ids, or a DataFrame with user_id.
        refit: "always" fits again on the other users' ratings, which removes that trace too.
        items: item_id with title, genres or text, to refit a model that was fitted on them.
        classifier: the one that scored the model's items, if that was not the bundled one.

    Returns:
        A new model.

    Example:
        polarspark.forget_users(model, [17], refit="always").save("without-17")
    """
    with runtime.workspace():
        table = ids_frame(model.spark, users, "user_id", model.histories.user_type)
        return logged(forget(model, table, refresh_of(refit, items, classifier)))


def forget(model: Recommender, users: DataFrame, how: Refresh) -> Refreshed:
    before = model.histories.recounted()
    histories = before.without(users).recounted()
    if softening := model.softening:
        ids = runtime.collect(users.select("user_id").dropna()).column(0).combine_chunks()
        histories = histories.softened(replace(softening, dials=softening.dials.without(ids)))
    # Only a half-life needs this: it has no times to count by, so an item loses its share.
    kept = histories.catalogue.likes / np.maximum(before.catalogue.likes, 1e-30)
    hotlist = model.ranker.hotlist * kept * before.n_users / histories.n_users
    n_changed = model.record.n_changed + before.n_ratings - histories.n_ratings
    ranker, record = (
        replace(model.ranker, hotlist=hotlist),
        replace(model.record, n_changed=n_changed),
    )
    return refresh(replace(model, histories=histories, ranker=ranker, record=record), how)


def what_remains(result: Refreshed) -> str:
    """What the new model still owes to the forgotten users, in words for a finding."""
    model, traces = result.model, []
    if not result.was_refitted:
        if isinstance(model.ranker.scorer, Factors):
            traces.append("the items' factors")
        if isinstance(model.ranker.scorer, ItemWeights):
            traces.append("the weights between items")
    if model.dial and (not result.was_refitted or model.dial.outside.kind == "labels"):
        traces.append("the items' sides")
    if model.softening and model.softening.scores.histograms is None:
        traces.append("the items' polarization")
    if model.options.half_life:
        traces.append("the hotlist, from which their share could only be estimated")
    if not result.was_refitted and model.catalogue.n_rated < len(model.catalogue):
        traces.append("the ids of items that only they rated")
    if not traces:
        return "Nothing that the model has learnt rests on their ratings any more."
    text = f"A trace of their ratings remains in: {'; '.join(traces)}."
    if result.was_refitted:
        return f"{text} To remove that too, fit a new model on an input without them."
    return (
        f"{text} These name no user, but for an item with few raters they can reveal something "
        "of how it was rated. A refit removes that: pass --refit always for one now."
    )
