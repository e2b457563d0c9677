"""After a model's ratings have changed: count and score its items again, and maybe refit it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.divides.other_side import find_other_side
from polarspark.engine import runtime
from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.io.ratings.binning import bin_counts
from polarspark.io.small_tables import as_items
from polarspark.kernels.recommend.centring import uncentred
from polarspark.kernels.recommend.softening_rule import ItemScores
from polarspark.options.updating import MAX_DRIFT, Refit, RefitOptions
from polarspark.polarization.classifier import Classifier, load_classifier
from polarspark.polarization.detect import score_histograms
from polarspark.recommend import als_mllib, item_content
from polarspark.recommend.core import Dial
from polarspark.recommend.fitting import fit_histories
from polarspark.recommend.histories import Histories, users_of
from polarspark.recommend.item_totals import with_unrated
from polarspark.recommend.model import Recommender
from polarspark.recommend.model_parts import TrainingSet
from polarspark.recommend.simple_models import fit_user_knn
from polarspark.strategies.softening import item_scores

log = logging.getLogger("polarspark.io")
_CHECKED_ITEMS = 1000


@dataclass(frozen=True)
class Refresh:
    """How to refresh. `score` turns a table of histograms into one of scored items, and
    `has_classifier` says whether the user named the classifier for that.
    """

    refit: Refit
    items: DataFrame | None
    score: Callable[[DataFrame], DataFrame]
    has_classifier: bool


@dataclass(frozen=True)
class Refreshed:
    """`drift` is the model's before any refit. `warnings` say what is left for the user to do."""

    model: Recommender
    drift: float
    was_refitted: bool
    warnings: list[str]


def refresh_of(
    refit: Refit, items: DataFrame | None, classifier: AnyPath | Classifier | None
) -> Refresh:
    return Refresh(
        RefitOptions.checked({"refit": refit}).refit,
        None if items is None else as_items(items),
        partial(score_histograms, classifier=classifier),
        has_classifier=classifier is not None,
    )


def logged(result: Refreshed) -> Recommender:
    """For a library call, which has no findings to put the warnings in."""
    for warning in result.warnings:
        log.warning("%s", InputError(warning))
    return result.model


def with_items_at(model: Recommender, old_numbers: np.ndarray) -> Recommender:
    """Move the hotlist, the genres and the other side to new item numbers. -1 is a new item."""
    genres, dial = model.genres, model.dial
    if genres is not None:
        genres = np.pad(genres, ((0, 1), (0, 0)), constant_values=-1)[old_numbers]
    if dial:
        dial = replace(dial, outside=dial.outside.for_items(old_numbers))
    ranker = replace(model.ranker, hotlist=np.pad(model.ranker.hotlist, (0, 1))[old_numbers])
    return replace(model, ranker=ranker, genres=genres, dial=dial)


def refresh(model: Recommender, how: Refresh) -> Refreshed:
    """Everything is counted again from the ratings, so no error can build up over the days."""
    obstacle, drift = _obstacle_to_refit(model, how), model.record.drift
    if how.refit == "always" and obstacle:
        raise InputError(obstacle)
    model, warnings = _rescored(model, how)
    model = replace(model, histories=model.histories.recounted())
    is_due = drift > MAX_DRIFT
    if how.refit == "always" or (is_due and how.refit == "auto" and not obstacle):
        return Refreshed(_refitted(model, how.items), drift, True, warnings)
    if is_due:
        warnings.append(
            f"A refit is due: {drift:.1%} of the ratings have changed since the model was fitted, "
            f"which is more than {MAX_DRIFT:.0%}. {obstacle or 'Pass `--refit always` once.'}"
        )
    return Refreshed(_recounted(model, how.items), drift, False, warnings)


def _obstacle_to_refit(model: Recommender, how: Refresh) -> str | None:
    if model.record.is_from_format_1 and how.refit != "always":
        return "This model may lack the original ratings, so fit a new one on all of them."
    if model.options.reaches_new_items and how.items is None:
        return "Refitting this model needs the items' text or genres. Name them with --items."
    return None


def _rescored(model: Recommender, how: Refresh) -> tuple[Recommender, list[str]]:
    if model.scale is None:
        return model, []
    scores, softening = item_scores(how.score(_histograms(model.histories))), model.softening
    warnings = []
    if softening and not (how.has_classifier or _is_from_bundled_classifier(softening.scores)):
        scores = replace(softening.scores, histograms=None)
        warnings.append(
            "The model's scores of polarization are not those of the bundled classifier, so its "
            "ratings are softened by the old scores. To renew them, pass --classifier."
        )
    histories = model.histories.softened(softening and replace(softening, scores=scores))
    return replace(model, histories=histories, item_scores=scores), warnings


def _is_from_bundled_classifier(scores: ItemScores) -> bool:
    if scores.histograms is None:
        return False
    most_rated = np.argsort(-scores.histograms.sum(axis=1))[:_CHECKED_ITEMS]
    again = load_classifier().score(scores.histograms[most_rated])
    return np.allclose(again, scores.polarization[most_rated], atol=1e-6)


def _histograms(histories: Histories) -> DataFrame:
    """Of the original ratings, as `detect` would have them."""
    catalogue, scale, frame = histories.catalogue, histories.scale, histories.unsoftened.frame
    assert scale is not None
    ids, width = runtime.share(frame.sparkSession, catalogue.ids), len(catalogue)

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            ratings = users_of(batch, width).ratings
            cells = pa.table({"item": ratings.indices, "value": ratings.data})
            alike = cells.group_by(["item", "value"], use_threads=False).aggregate(
                [("item", "count")]
            )
            items, values, counts = (alike[n].to_numpy() for n in ("item", "value", "item_count"))
            columns = [ids.value.take(items), uncentred(values, scale), counts]
            yield pa.record_batch(columns, ["item_id", "rating", "n_alike"])

    schema = T.StructType().add("item_id", catalogue.id_type).add("rating", "double")
    counted = frame.select("key", "items", "ratings").mapInArrow(
        count, schema.add("n_alike", "long")
    )
    return bin_counts(counted, scale)


def _likes(model: Recommender) -> np.ndarray:
    """Under a half-life the model has no times to count by, and the caller has kept the hotlist."""
    if model.options.half_life:
        return model.ranker.hotlist.astype(np.float64) * model.histories.n_users
    return model.catalogue.likes


def _recounted(model: Recommender, items: DataFrame | None) -> Recommender:
    """What was learnt stays as it is."""
    histories = model.histories
    ranker = replace(model.ranker, hotlist=(_likes(model) / histories.n_users).astype(np.float32))
    neighbour_ids = model.neighbour_ids
    if neighbour_ids is not None:  # the pool is a copy of some users' ratings
        fitted = fit_user_knn(TrainingSet(histories, None, model.options))
        ranker, neighbour_ids = replace(ranker, scorer=fitted.scorer), fitted.neighbour_ids
    genres = model.genres
    if items is not None:
        genres = item_content.genre_sets(item_content.described(items, model.catalogue))
    return replace(model, ranker=ranker, neighbour_ids=neighbour_ids, genres=genres)


def _refitted(model: Recommender, items: DataFrame | None) -> Recommender:
    """The model that a first run on these ratings would give."""
    options, catalogue = model.options, model.catalogue.take(model.catalogue.hotlist_order())
    if options.reaches_new_items and items is not None:
        catalogue = with_unrated(catalogue, items)
    if options.solver == "mllib" and not als_mllib.is_available(model.spark):
        options = options.model_copy(update={"solver": "auto"})
    old_numbers = model.catalogue.numbers(catalogue.ids)
    likes = np.append(_likes(model), 0)[old_numbers]
    histories = model.histories.on_catalogue(catalogue)
    fitted = fit_histories(histories, items, options, likes, model.record.hotlist_time)
    model.release()
    moved = with_items_at(model, old_numbers)
    genres = moved.genres if items is None else fitted.genres
    return replace(
        fitted,
        record=replace(fitted.record, is_from_format_1=model.record.is_from_format_1),
        strategy=model.strategy,
        genres=genres,
        item_scores=model.item_scores,
        dial=moved.dial and _found_again(moved.dial, histories.unsoftened, genres),
    )


def _found_again(dial: Dial, histories: Histories, genres: np.ndarray | None) -> Dial:
    if dial.outside.kind == "labels":  # they were the user's, and the model does not keep them
        return dial
    return replace(dial, outside=find_other_side(histories, dial.options, genres=genres).outside)
