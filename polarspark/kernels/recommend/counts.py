"""Counts, such as plays or hours, as the weights that models see in place of ratings."""

import numpy as np


def count_weights(counts: np.ndarray, typical: float) -> np.ndarray:
    """Hu, Koren and Volinsky's logarithmic confidence, in units of a `typical` count.

    A typical count weighs 1, as a click does, and a thousand times as much about 10. So the unit
    does not matter, and one song left on repeat does not outweigh all the others.
    """
    return (np.log1p(np.asarray(counts, float) / typical) / np.log(2)).astype(np.float32)


def counts_of(weights: np.ndarray, typical: float) -> np.ndarray:
    """The counts that gave these weights."""
    return typical * np.expm1(np.asarray(weights, float) * np.log(2))
