"""Which ratings are held out. Only ids, times and the seed decide, never the order of the rows."""

import numpy as np
import pandas as pd

_SALT = 0x5B117  # keeps this draw apart from others of the same ids and seed, such as PrCP's


def pair_draws(user_keys: np.ndarray, item_keys: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each pair of hashed ids."""
    salted = pd.util.hash_array(user_keys + np.uint64(_SALT * (seed + 1)))
    return (pd.util.hash_array(salted ^ item_keys) >> np.uint64(11)) / 2.0**53


def latest_of_each_user(
    users: np.ndarray, times: np.ndarray, draws: np.ndarray, share: float
) -> np.ndarray:
    """That share of each user's rows, but never all, and none without a time (NaN)."""
    order = np.lexsort((draws, -times, users))
    counts = np.bincount(users)
    places = np.empty(len(users), np.int64)
    places[order] = np.arange(len(users)) - np.repeat(np.cumsum(counts) - counts, counts)
    wanted = np.minimum(np.floor(counts * share + 0.5), counts - 1)
    return (places < wanted[users]) & ~np.isnan(times)


def last_slot_before(counts: np.ndarray, share: float) -> int:
    """The slot of a histogram after which lies most nearly that share, and something."""
    filled = np.flatnonzero(counts)[:-1]
    later = 1 - np.cumsum(counts)[filled] / counts.sum()
    return int(filled[np.abs(later - share).argmin()])
