"""One rating per user and item: the latest, or the mean of those that are equally late."""

import numpy as np
import pyarrow as pa

from polarspark.engine.packed_tables import numbers


def drop_repeats(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows that count, and the rest. The table is as `packed_tables.joined` returns it."""
    users, items = (table[name].chunk(0) for name in ("user_id", "item_id"))
    pairs = users.indices.to_numpy().astype(np.int64) * len(items.dictionary)
    pairs += items.indices.to_numpy()
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return table, table.slice(0, 0)
    nearest = np.minimum(np.searchsorted(repeated, pairs), len(repeated) - 1)
    rows = np.flatnonzero(repeated[nearest] == pairs)
    times, ratings = np.zeros(len(rows), np.int64), np.zeros(len(rows))
    if "timestamp" in table.column_names:
        times = table["timestamp"].take(rows).cast(pa.int64()).fill_null(-(2**63)).to_numpy()
    if "rating" in table.column_names:
        ratings = numbers(table, "rating")[rows]
    order = np.lexsort((ratings, times, pairs[rows]))  # by rating too, so that sums have one order
    rows, times, ratings = rows[order], times[order], ratings[order]
    is_last = np.r_[pairs[rows][1:] != pairs[rows][:-1], True]
    pair = np.cumsum(is_last) - is_last
    keep = np.ones(len(table), bool)
    keep[rows[~is_last]] = False
    dropped = table.filter(~keep)
    if "rating" in table.column_names:
        latest = times == times[is_last][pair]
        below_last = np.bincount(pair, (ratings - ratings[is_last][pair]) * latest)
        values = numbers(table, "rating")
        values[rows[is_last]] += below_last / np.bincount(pair, latest)
        table = table.set_column(table.column_names.index("rating"), "rating", pa.array(values))
    return table.filter(keep), dropped
