"""The palette. A colour has one meaning, in every report."""

import numpy as np
from numpy.typing import ArrayLike

# Readers take blue and red for parties, so they stand for the two sides and for nothing else.
SIDES = ("#2f6db5", "#d1495b")
BLOCS = (*SIDES, "#00a6c8", "#e377c2", "#7a5230", "#9bb000", "#16325c", "#ff9d76")
GREY = "#9aa5b1"  # no side, not flagged, a baseline
INK = "#3d4b5c"  # a plain amount
POLARIZED = "#7b3fb5"
OUTSIDE = "#d99a00"  # an item from outside a user's bubble
POSITIVE, NEGATIVE = "#2a9466", "#d9701e"  # tone, and for or against
SERIES = (INK, "#00897b", "#b5835a", "#b8499b", "#7f8f1f", "#6fb7b0")  # methods being compared
STRATEGY_COLOURS = dict(zip(("none", "bridge", "prcp", "paris"), SERIES, strict=False))
_BETWEEN_SIDES = "#cbc6cf"


def side_colours(leans: ArrayLike, limit: float = 1.0) -> list[str]:
    """From the first side's colour at -limit to the second's at +limit. NaN is grey."""
    return _blended(np.asarray(leans, dtype=float) / limit, SIDES[0], _BETWEEN_SIDES, SIDES[1])


def shades(count: int) -> list[str]:
    """From light to dark, for lines that differ by an amount."""
    return _blended(np.linspace(-1, 1, count), "#b5dcd6", "#12302d")


def _blended(values: np.ndarray, *colours: str) -> list[str]:
    """The colours lie evenly from -1 to 1."""
    stops, places = np.array([list(bytes.fromhex(c[1:])) for c in colours]), np.nan_to_num(values)
    channels = [np.interp(places, np.linspace(-1, 1, len(stops)), each) for each in stops.T]
    return [
        GREY if np.isnan(value) else "#" + colour.tobytes().hex()
        for value, colour in zip(values, np.column_stack(channels).astype(np.uint8), strict=True)
    ]
