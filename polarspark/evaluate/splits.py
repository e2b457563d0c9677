"""Split ratings for evaluation. Row order, partitioning and id type never move a rating."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import buckets, packed_tables, runtime
from polarspark.engine.array_sums import sum_of_arrays
from polarspark.engine.holding import Held
from polarspark.errors import InputError
from polarspark.io.ratings.packed import PackedRatings, Ratings, Tables
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.ratings.times import NO_TIME, micros_of, usual_times
from polarspark.kernels.ids import hash_ids, matching_text
from polarspark.kernels.recommend.splits import last_slot_before, latest_of_each_user, pair_draws
from polarspark.options.evaluation import Split, SplitOptions
from polarspark.scale import AnyScale

_DEFAULT = SplitOptions.defaults()
_TIME_SLOTS = 2**18
_PARTS = "bucket long, is_test boolean, size long, ratings binary, times binary"

HoldOut = Callable[[pa.Table], np.ndarray]
"""Which rows of a bucket are held out. A bucket has all the ratings of its users."""


def split_ratings(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    seed: int = _DEFAULT.seed,
    split: Split = _DEFAULT.split,
    test_share: float = _DEFAULT.test_share,
    folds: int = _DEFAULT.folds,
) -> list[tuple[Ratings, Ratings]]:
    """Split ratings into a part to train on and a part to test on.

    Args:
        ratings: user_id, item_id and rating. Without a rating, every row is a like.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        seed: the same seed gives the same result.
        split: hold out ratings at random, after one moment, each user's latest, or each fold in
            turn.
        test_share: the share of the ratings to hold out. kfold holds out one fold instead.
        folds: (kfold) number of folds.

    Returns:
        (train, test) pairs with the ratings' columns: one pair, or one for each fold.

    Example:
        [(train, test)] = polarspark.split_ratings(ratings, split="user-time")
    """
    chosen = SplitOptions.among(locals())
    with runtime.workspace():
        packed = as_ratings(ratings, scale).packed
        return [train_and_test(packed, rule) for rule in hold_outs(packed, chosen)]


def hold_outs(ratings: PackedRatings, options: SplitOptions) -> list[HoldOut]:
    """One rule, or one for each fold."""
    if "user_id" not in ratings.schema.names:
        raise InputError("A split needs users. Name their column user_id.")
    seed, share, folds = options.seed, options.test_share, options.folds
    if options.split == "hash":
        return [partial(_drawn_between, 0, share, seed)]
    if options.split == "kfold":
        return [partial(_drawn_between, n / folds, (n + 1) / folds, seed) for n in range(folds)]
    if "timestamp" not in ratings.schema.names:
        raise InputError(
            f"`--split {options.split}` needs times, and the ratings have none. "
            "Say which column holds them with --columns time=NAME, or use `--split hash`."
        )
    return [
        _after_cut(ratings, share) if options.split == "time" else partial(_latest, share, seed)
    ]


def train_and_test(ratings: PackedRatings, rule: HoldOut) -> tuple[Ratings, Ratings]:
    """Both parts in one pass, and still packed."""
    has_times = "timestamp" in ratings.schema.names

    def divide(tables: Tables) -> Iterator[pa.RecordBatch]:
        for bucket, table in tables:
            is_held = rule(table)
            for is_test in (False, True):
                if len(part := _compacted(table.filter(is_held == is_test))):
                    times = buckets.to_bytes(part.select(["timestamp"])) if has_times else None
                    own = buckets.to_bytes(part.drop_columns(["timestamp"] * has_times))
                    cells = [
                        [bucket],
                        [is_test],
                        [len(part)],
                        [own],
                        pa.array([times], pa.binary()),
                    ]
                    yield pa.record_batch(cells, ["bucket", "is_test", "size", "ratings", "times"])

    parts = runtime.materialize(ratings.map(divide, _PARTS, with_times=has_times))
    sizes = {row[0]: row[1] for row in parts.groupBy("is_test").sum("size").collect()}
    if False not in sizes:
        raise InputError("The split leaves nothing to train on. Lower --test-share.")
    if True not in sizes:
        raise InputError(
            "The split leaves nothing to test on. Give more ratings, or raise --test-share."
        )

    def rows(is_test: bool) -> Ratings:
        held = Held(parts.where(F.col("is_test") == is_test), ratings.parts.is_copy)
        return replace(ratings, parts=held, n_ratings=sizes[is_test], steps=()).rows()

    return rows(False), rows(True)


def _compacted(table: pa.Table) -> pa.Table:
    """Without the ids that only the other part has: a model must not hear of those."""
    for name in ("user_id", "item_id"):
        codes, ids = packed_tables.coded(table, name)
        used = pc.dictionary_encode(pa.array(codes))
        column = pa.DictionaryArray.from_arrays(used.indices, ids.take(used.dictionary))
        table = table.set_column(table.column_names.index(name), name, column)
    return packed_tables.encoded(table)


def _draws(table: pa.Table, seed: int) -> np.ndarray:
    columns = (packed_tables.coded(table, name) for name in ("user_id", "item_id"))
    users, items = (hash_ids(matching_text(ids))[codes] for codes, ids in columns)
    return pair_draws(users, items, seed)


def _drawn_between(low: float, high: float, seed: int, table: pa.Table) -> np.ndarray:
    draws = _draws(table, seed)
    return (low <= draws) & (draws < high)


def _latest(share: float, seed: int, table: pa.Table) -> np.ndarray:
    users = packed_tables.coded(table, "user_id")[0]
    times = np.where((micros := micros_of(table)) == NO_TIME, np.nan, micros)
    return latest_of_each_user(users, times, _draws(table, seed), share)


def _after_cut(ratings: PackedRatings, share: float) -> HoldOut:
    """Later than one moment. It comes from a histogram: a quantile sketch varies with row order."""
    _, first, last = usual_times(ratings)
    if first == last:
        raise InputError("The ratings' times are all equal or empty. Use `--split hash`.")

    def slots(table: pa.Table) -> np.ndarray:
        """From 1. A rating without a time, or with a stray one, is in slot 0."""
        times = micros_of(table)
        places = (times.clip(first, last) - first) / (last - first)
        return (1 + places * _TIME_SLOTS).astype(np.int64) * ((first <= times) & (times <= last))

    source, unpack = ratings.tables(with_times=True)
    counts = sum_of_arrays(
        source,
        lambda batches: (
            np.bincount(slots(t), minlength=_TIME_SLOTS + 2) for _, t in unpack(batches)
        ),
    )
    cut = 1 + last_slot_before(counts[1:], share)
    return lambda table: slots(table) > cut
