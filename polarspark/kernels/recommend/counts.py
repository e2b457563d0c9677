"""Counts, such as plays or hours, as the weights that models see in place of ratings."""

import numpy as np


def count_weights(counts: np.ndarray, typical: float) -> np.ndarray:
    """Half a like for being there at all, and more for each doubling of the count.

    A `typical` count weighs 1, as a click does, and a thousand times as much about 5.5. So the
    unit does not matter, and one song left on repeat does not outweigh all the others.
    """
    return ((1 + np.log2(1 + np.asarray(counts, float) / typical)) / 2).astype(np.float32)


def counts_of(weights: np.ndarray, typical: float) -> np.ndarray:
    """The counts that gave these weights."""
    return typical * (np.exp2(2 * np.asarray(weights, float) - 1) - 1)
