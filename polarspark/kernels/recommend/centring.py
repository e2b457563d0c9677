"""Models hold every rating from -1 to 1, whatever its scale."""

import math
from typing import Any

import numpy as np

from polarspark.scale import Scale

_DIGITS = 7  # that a float32 keeps


def centred(ratings: Any, scale: Scale) -> Any:
    """For an array or a Spark column."""
    return (ratings - scale.midpoint) / (scale.span / 2)


def uncentred(values: np.ndarray, scale: Scale) -> np.ndarray:
    """The inverse. Rounding undoes that of float32, so a 7 comes back as exactly 7."""
    ratings = values.astype(np.float64) * (scale.span / 2) + scale.midpoint
    return np.round(ratings, _DIGITS - math.ceil(math.log10(scale.span)))
