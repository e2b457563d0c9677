"""The scale of some ratings, from their values."""

import numpy as np
from numpy.typing import ArrayLike

from polarspark.errors import InputError
from polarspark.io.ratings.common_scales import RARE, Ends, ends_of, is_lone
from polarspark.io.ratings.doubtful_values import refuse_doubtful
from polarspark.scale import MAX_BINS, MAX_LEVELS, Scale


def infer_scale(values: ArrayLike, counts: ArrayLike, bounds: Ends | None = None) -> Scale:
    """The smallest common scale that holds `values`, which occur `counts` times.

    A value may pass an end by a hair. With `bounds`, values outside them are ignored and only the
    levels are inferred. Without them, values that may be no ratings raise an InputError.
    """
    seen, times = np.asarray(values, dtype=float), np.asarray(counts, dtype=float)
    usable = np.isfinite(seen) & (times > 0)
    if bounds:
        usable &= (seen >= bounds[0]) & (seen <= bounds[1])
    seen, times = _distinct(seen[usable], times[usable])
    if bounds is None:
        if not len(seen):
            raise InputError("There are no ratings to infer a scale from. Check the rating column.")
        refuse_doubtful(seen, times)
        bounds = ends_of(seen, times)
    low, high = float(bounds[0]), float(bounds[1])
    return Scale(low, high, _levels(*_distinct(seen.clip(low, high), times), Scale(low, high)))


def _distinct(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, index = np.unique(values, return_inverse=True)
    return distinct, np.bincount(index, counts)


def _levels(values: np.ndarray, counts: np.ndarray, ends: Scale) -> int | None:
    def on_grid(levels: int) -> np.ndarray:
        steps = ends.to_unit(values) * (levels - 1)
        return np.abs(steps - np.round(steps)) < 1e-3

    grids = range(2, MAX_LEVELS + 1) if len(values) <= MAX_LEVELS else ()
    coarsest = next((levels for levels in grids if on_grid(levels).all()), None)
    if coarsest == len(values) and 4 <= coarsest <= MAX_BINS:
        return coarsest
    # Whole or half points, though some go unused or a few values fall between them.
    usual = [int(n) + 1 for n in (ends.span, 2 * ends.span) if n % 1 == 0 and n < MAX_BINS]
    exact = [levels for levels in usual if is_lone(~on_grid(levels), counts)]
    if exact or (coarsest and coarsest <= MAX_BINS):
        return exact[0] if exact else coarsest
    close = (levels for levels in usual if counts[~on_grid(levels)].sum() < RARE * counts.sum())
    return next(close, coarsest)
