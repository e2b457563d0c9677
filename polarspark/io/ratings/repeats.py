"""One row for each user and item. Tables are as `packed_tables.joined` returns them."""

import numpy as np
import pyarrow as pa

from polarspark.engine.packed_tables import numbers
from polarspark.io.ratings.times import micros_of


def merge_repeats(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The latest row of each user and item, and the other rows.

    Its rating is the mean of those that are equally late, and its count the sum of them all.
    """
    rows, pairs = _repeated(table)
    if not len(rows):
        return table, table.slice(0, 0)
    name = next((each for each in ("rating", "count") if each in table.column_names), None)
    values = np.array(numbers(table, name)) if name else np.zeros(len(table))
    times = micros_of(table)[rows] if "timestamp" in table.column_names else np.zeros(len(rows))
    order = np.lexsort((values[rows], times, pairs))  # by value too, so that sums have one order
    rows, pairs, times = rows[order], pairs[order], times[order]
    is_last = np.r_[pairs[1:] != pairs[:-1], True]
    pair, kept = np.cumsum(is_last) - is_last, rows[is_last]
    is_dropped = np.zeros(len(table), bool)
    is_dropped[rows[~is_last]] = True
    dropped = table.filter(is_dropped)
    if name == "count":
        values[kept] = np.bincount(pair, values[rows])
    elif name:
        is_latest = times == times[is_last][pair]
        below_last = np.bincount(pair, (values[rows] - values[kept][pair]) * is_latest)
        values[kept] += below_last / np.bincount(pair, is_latest)
    if name:
        table = table.set_column(table.column_names.index(name), name, pa.array(values))
    return table.filter(~is_dropped), dropped


def _repeated(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose user and item occur together more than once, and a number for each pair."""
    users, items = (table[name].chunk(0) for name in ("user_id", "item_id"))
    n_items = len(items.dictionary)
    fits_32_bits = len(users.dictionary) * n_items < 2**31  # which sort twice as fast
    user_codes = users.indices.to_numpy()
    pairs = user_codes.astype(np.int32 if fits_32_bits else np.int64) * n_items
    pairs += items.indices.to_numpy()
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    has_repeats = np.zeros(len(users.dictionary), bool)
    has_repeats[repeated // n_items] = True
    rows = np.flatnonzero(has_repeats[user_codes])
    nearest = np.minimum(np.searchsorted(repeated, pairs[rows]), len(repeated) - 1)
    rows = rows[repeated[nearest] == pairs[rows]]
    return rows, pairs[rows]
