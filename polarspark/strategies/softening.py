"""PrCP and the PaRIS target: polarizing ratings, softened before a model is fitted."""

import zlib
from dataclasses import dataclass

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
from polarspark.kernels.ids import as_text, matching_text
from polarspark.kernels.recommend.dials import Dials
from polarspark.kernels.recommend.softening import Softener
from polarspark.options.models import Formula, SoftenOptions
from polarspark.scale import AnyScale
from polarspark.strategies.discovery import dials_of

_DEFAULT = SoftenOptions.defaults()
_PRIME = 2**31 - 1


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
        user_id, item_id, rating, original_rating, and timestamp if the ratings have it.

    Example:
        softened = polarspark.depolarize(ratings, items, discovery=0.3)
    """
    options = SoftenOptions.among(locals())
    return _softened(ratings, items, scale, discovery_table, options, is_paris=False)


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
    return _softened(ratings, items, scale, discovery_table, options, is_paris=True)


def _softened(
    frame: DataFrame,
    items: DataFrame,
    given_scale: AnyScale,
    discovery_table: DataFrame | None,
    options: SoftenOptions,
    *,
    is_paris: bool,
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
        wanted = {"item_id", "polarization", "gap", "mean", "n_ratings"} & set(items.columns)
        scores = runtime.collect(items.select(*wanted))
        mean = _overall_mean(ratings, scores)
        softening = _Softening(
            Softener(scale.low, scale.high, mean, options.formula, options.threshold),
            matching_text(scores["item_id"].combine_chunks()),
            _with_last_zero(scores["polarization"]),
            _with_last_zero(scores["gap"]),
            dials_of(discovery_table, options.discovery),
            options,
            is_paris,
        )
        shared = runtime.share(frame.sparkSession, softening)
    columns = [own["user_id"], own["item_id"], own["rating"]]
    columns.append(T.StructField("original_rating", T.DoubleType()))
    columns += [column for column in own if column.name == "timestamp"]
    return ratings.packed.then(lambda table: shared.value.apply(table), columns).rows()


@dataclass(frozen=True)
class _Softening:
    """What a task needs. `polarization` and `gap` end in a 0, for an item that has no score."""

    softener: Softener
    item_texts: pa.Array
    polarization: np.ndarray
    gap: np.ndarray
    dials: Dials
    options: SoftenOptions
    is_paris: bool

    def apply(self, table: pa.Table) -> pa.Table:
        (users, user_ids), (items, item_ids) = coded(table, "user_id"), coded(table, "item_id")
        original = numbers(table, "rating")
        if self.is_paris:
            rows, formula = np.arange(len(table)), self.softener.paris_target
        else:
            drawn = _is_drawn(_crc32(user_ids)[users], _crc32(item_ids)[items], self.options)
            rows, formula = np.flatnonzero(drawn), self.softener.soften
        scored = pc.index_in(matching_text(item_ids), value_set=self.item_texts).fill_null(-1)
        at, dials = scored.to_numpy()[items[rows]], self.dials.of(user_ids)[users[rows]]
        softened = original.copy()
        softened[rows] = formula(original[rows], dials, self.polarization[at], self.gap[at])
        columns = dict(zip(table.column_names, table.columns, strict=True))
        return pa.table(columns | {"rating": softened, "original_rating": original})


def _is_drawn(user: np.ndarray, item: np.ndarray, options: SoftenOptions) -> np.ndarray:
    """A hash of the seed and of the CRC-32 of both ids, in arithmetic that never overflows."""
    mixed = ((user + options.seed) * 48271 + item) % _PRIME
    for salt in (user, item):
        mixed = (mixed * (mixed + 16807) + salt) % _PRIME
    return mixed < options.probability * _PRIME


def _crc32(ids: pa.Array) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, as_text(ids).cast(pa.binary()).to_numpy(False)), np.int64)


def _with_last_zero(column: pa.ChunkedArray) -> np.ndarray:
    return np.append(column.cast(pa.float64()).fill_null(0).to_numpy(), 0)


def _overall_mean(ratings: Ratings, scores: pa.Table) -> float:
    """Of all the ratings that were scored. Rounded, so that the sum's order leaves no trace."""
    if len(scores) and {"mean", "n_ratings"} <= set(scores.column_names):
        mean = np.average(scores["mean"].to_numpy(), weights=scores["n_ratings"].to_numpy())
    else:
        mean = ratings.agg(F.avg("rating")).collect()[0][0]
    return float(np.float32(mean))
