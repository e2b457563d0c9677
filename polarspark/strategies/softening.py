"""PrCP and the PaRIS target: polarizing ratings, softened before a model is fitted."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.packed_tables import coded, numbers
from polarspark.errors import InputError
from polarspark.io.ratings.packed import Ratings
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import scale_of
from polarspark.kernels.ids import matching_text
from polarspark.kernels.recommend.softening_rule import ItemScores, Softening
from polarspark.options.models import Formula, SoftenOptions
from polarspark.polarization.batches import as_matrix
from polarspark.recommend.histories import SoftenedRatings
from polarspark.scale import AnyScale
from polarspark.strategies.discovery import dials_of

_DEFAULT = SoftenOptions.defaults()


def depolarize(
    ratings: DataFrame,
    items: DataFrame,
    *,
    scale: AnyScale = None,
    discovery_table: DataFrame | None = None,
    seed: int = _DEFAULT.seed,
    discovery: float = _DEFAULT.discovery,
    probability: float = _DEFAULT.probability,
    formula: Formula = _DEFAULT.formula,
    threshold: float | None = _DEFAULT.threshold,
) -> Ratings:
    """Soften a share of the ratings of polarized items (PrCP).

    Args:
        ratings: user_id, item_id and rating, from `read_ratings` or of your own.
        items: item_id, polarization and gap, as from `detect_polarization`.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        discovery_table: user_id and discovery, for users who have a dial of their own.
        seed: the same seed gives the same result.
        discovery: how strongly ratings are softened, from 0 to 1.
        probability: the chance that a rating is softened.
        formula: the published formula, or one that keeps each rating on its side.
        threshold: ratings above it are likes. Default: the middle of the scale.

    Returns:
        user_id, item_id, rating, original_rating, and timestamp if the ratings have it. A model
        that is fitted on this result remembers the rule, and softens later ratings by it.

    Example:
        softened = polarspark.depolarize(ratings, items, discovery=0.3)
    """
    options = SoftenOptions.among(locals())
    return _softened(ratings, items, scale, discovery_table, options, "prcp")


def paris_target(
    ratings: DataFrame,
    items: DataFrame,
    *,
    scale: AnyScale = None,
    discovery_table: DataFrame | None = None,
    seed: int = _DEFAULT.seed,
    discovery: float = _DEFAULT.discovery,
    probability: float = _DEFAULT.probability,
    formula: Formula = _DEFAULT.formula,
    threshold: float | None = _DEFAULT.threshold,
) -> Ratings:
    """The ratings on which plain least squares is PaRIS.

    Args:
        ratings: user_id, item_id and rating, from `read_ratings` or of your own.
        items: item_id, polarization and gap, as from `detect_polarization`.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        discovery_table: user_id and discovery, for users who have a dial of their own.
        seed: the same seed gives the same result.
        discovery: how strongly ratings are softened, from 0 to 1.
        probability: has no effect here: every rating is changed.
        formula: the published formula, or one that keeps each rating on its side.
        threshold: ratings above it are likes. Default: the middle of the scale.

    Returns:
        The columns of `depolarize`.

    Example:
        model = polarspark.fit_als(polarspark.paris_target(ratings, items), nonnegative=True)
    """
    options = SoftenOptions.among(locals())
    return _softened(ratings, items, scale, discovery_table, options, "paris")


def _softened(
    frame: DataFrame,
    items: DataFrame,
    given_scale: AnyScale,
    discovery_table: DataFrame | None,
    options: SoftenOptions,
    strategy: str,
) -> Ratings:
    if missing := {"item_id", "polarization", "gap"} - set(items.columns):
        raise InputError(f"The items lack {min(missing)}. Pass those of detect_polarization.")
    with runtime.workspace():
        ratings = as_ratings(frame, given_scale or scale_of(frame) or scale_of(items))
        scale, own = ratings.scale, ratings.packed.schema
        if scale is None or "user_id" not in own.names:
            raise InputError("Softening needs the columns user_id, item_id and rating.")
        if options.threshold is not None and not scale.low <= options.threshold <= scale.high:
            raise InputError(f"--threshold must lie on the scale, which is {scale}.")
        scores, dials = item_scores(items, ratings), dials_of(discovery_table, options.discovery)
        return apply_softening(ratings, Softening(strategy, options, scale, scores, dials))


def apply_softening(ratings: Ratings, softening: Softening) -> SoftenedRatings:
    for_tasks = replace(softening, scores=replace(softening.scores, histograms=None))
    shared, own = runtime.share(ratings.sparkSession, for_tasks), ratings.packed.schema
    columns = [own["user_id"], own["item_id"], own["rating"]]
    columns.append(T.StructField("original_rating", T.DoubleType()))
    columns += [column for column in own if column.name == "timestamp"]
    packed = ratings.packed.then(lambda table: _soften(table, shared.value), columns)
    return SoftenedRatings.of(packed.rows(), packed=packed, scale=packed.scale, softening=softening)


def _soften(table: pa.Table, rule: Softening) -> pa.Table:
    (users, user_ids), (items, item_ids) = coded(table, "user_id"), coded(table, "item_id")
    original = numbers(table, "rating")
    softened = rule.apply(original, (users, items), rule.users(user_ids), rule.items(item_ids))
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(columns | {"rating": softened, "original_rating": original})


def soften_rows(rule: Softening, users: pa.Array, items: pa.Array, ratings: pa.Array) -> pa.Array:
    """For rows that nobody has checked. One with a null, or off the scale, stays as it is."""
    on_scale = pc.and_(
        pc.greater_equal(ratings, rule.scale.low), pc.less_equal(ratings, rule.scale.high)
    )
    usable = pc.and_(on_scale, pc.and_(users.is_valid(), items.is_valid())).fill_null(False)
    table = pa.table({"user_id": users, "item_id": items, "rating": ratings}).filter(usable)
    if not len(table):
        return ratings
    return pc.replace_with_mask(ratings, usable, _soften(table, rule)["rating"].combine_chunks())


def item_scores(items: DataFrame, ratings: DataFrame | None = None) -> ItemScores:
    """A table of items on the driver. `ratings` give the mean, if the table has no means."""
    wanted = {"item_id", "polarization", "gap", "mean", "n_ratings", "histogram"}
    table = runtime.collect(items.select(*wanted & set(items.columns)))
    texts = matching_text(table["item_id"].combine_chunks())
    table = table.append_column("text", texts).sort_by("text")
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    if len(table) and {"mean", "n_ratings"} <= columns.keys():
        mean = np.average(columns["mean"].to_numpy(), weights=columns["n_ratings"].to_numpy())
    else:
        assert ratings is not None
        mean = ratings.agg(F.avg("rating")).collect()[0][0]
    has_histograms = len(table) and "histogram" in columns and not columns["histogram"].null_count
    return ItemScores(
        columns["text"],
        columns["polarization"].cast(pa.float64()).fill_null(0).to_numpy(),
        columns["gap"].cast(pa.float64()).fill_null(0).to_numpy(),
        float(np.float32(mean)),  # rounded, so that the order of a sum leaves no trace
        as_matrix(columns["histogram"]) if has_histograms else None,
    )
