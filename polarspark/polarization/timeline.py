"""Polarization over time: the score by period, running measures, and jumps."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import buckets, packed_tables, runtime
from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.io.ratings.dealing import deal_by
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.ratings.times import micros_of, usual_times
from polarspark.io.scaled import required_scale
from polarspark.kernels.polarization.jumps import score_jumps
from polarspark.kernels.polarization.timeline import (
    MEASURES,
    MICROS_A_DAY,
    Periods,
    by_period,
    distinct_rows,
)
from polarspark.options.detection import Period, TimelineOptions
from polarspark.polarization.batches import as_lists
from polarspark.polarization.classifier import Classifier, load_classifier
from polarspark.scale import AnyScale

_DEFAULT = TimelineOptions.defaults()
_DAYS = {"day": 1, "week": 7, "month": 30.5, "quarter": 91.5, "year": 366}
_MAX_PERIODS = 60
_BYTES_PER_RATING = 32
_COLUMNS: dict[str, T.DataType] = {
    "period": T.DateType(),
    "n_ratings": T.LongType(),
    "histogram": T.ArrayType(T.DoubleType()),
    "polarization": T.DoubleType(),
    "running_n_ratings": T.LongType(),
    **{f"running_{name}": T.DoubleType() for name in ("polarization", *MEASURES)},
    "jump": T.DoubleType(),
}


def polarization_over_time(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    classifier: AnyPath | Classifier | None = None,
    min_ratings: int = _DEFAULT.min_ratings,
    period: Period = _DEFAULT.period,
    min_jump: float = _DEFAULT.min_jump,
) -> DataFrame:
    """Follow each item's polarization over time, and find sudden rises.

    Args:
        ratings: item_id, rating and timestamp. Ratings without a time are left out.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        classifier: a model from `train_classifier`, or its folder. Default: the bundled one.
        min_ratings: ratings that an item needs to be flagged as polarized. Every item gets a score.
        period: the step of the timeline, in UTC. auto takes the shortest that gives at most 60,
            a few stray times aside.
        min_jump: the rise of an item's score that counts as a jump.

    Returns:
        A row for each item and period in which it was rated: item_id, period (its first day),
        n_ratings, histogram, polarization; over all ratings up to the period's end:
        running_n_ratings, running_polarization, running_mean, running_variance, running_deviation,
        running_kurtosis; and jump, jumped.

    Example:
        polarspark.polarization_over_time(ratings, period="month").where("jumped").show()
    """
    chosen, spark = TimelineOptions.among(locals() | {"classifier": None}), ratings.sparkSession
    ratings = as_ratings(ratings, scale)
    scale = required_scale(ratings)
    if "timestamp" not in ratings.columns:
        raise InputError("A timeline needs times. Say which column has them: --columns time=NAME.")
    model = runtime.share(spark, load_classifier(classifier, spark))
    n_timed, first, last = usual_times(ratings.packed)
    days = (last - first) / MICROS_A_DAY
    fitting = (name for name, length in _DAYS.items() if days / length < _MAX_PERIODS)
    step = next(fitting, "year") if chosen.period == "auto" else chosen.period
    count, tasks = buckets.Spread.of(spark, _BYTES_PER_RATING * n_timed)
    source, tables = ratings.packed.tables(with_times=True)

    def deal(batches: Iterable[pa.RecordBatch]) -> buckets.Scattered:
        for _, table in tables(batches):
            timed = table.select(["item_id", "rating", "timestamp"])
            timed = timed.drop_null() if timed["timestamp"].null_count else timed
            yield from deal_by(timed, "item_id", count) if len(timed) else ()

    def follow(bucket: int, pieces: list[pa.Table]) -> Iterator[pa.RecordBatch]:
        table = packed_tables.joined(pieces)
        items, ids = packed_tables.coded(table, "item_id")
        values = packed_tables.numbers(table, "rating")
        rows = by_period(items, values, micros_of(table), step, scale)
        columns = [ids.take(rows.items), *_scored(rows, model.value)]
        yield from pa.table(columns, ["item_id", *_COLUMNS]).to_batches(2**16)

    kinds = {"item_id": ratings.schema["item_id"].dataType} | _COLUMNS
    schema = T.StructType([T.StructField(name, kind) for name, kind in kinds.items()])
    is_rated_enough = F.col("running_n_ratings") >= chosen.min_ratings
    has_jumped = (F.col("jump") > 0) & (F.col("jump") >= chosen.min_jump) & is_rated_enough
    scored = buckets.shuffle(source, deal, follow, schema, tasks)
    return scored.select(*kinds, has_jumped.alias("jumped"))


def _scored(rows: Periods, model: Classifier) -> list[pa.Array]:
    """The columns of `_COLUMNS`."""
    own, so_far = rows.histograms, rows.running_histograms
    distinct, which = distinct_rows(np.vstack([own, so_far]))
    own_scores, running_scores = np.split(model.score(distinct)[which], 2)
    return [
        pa.array(rows.first_days.astype(np.int32), pa.date32()),
        pa.array(own.sum(axis=1).astype(np.int64)),
        as_lists(own),
        pa.array(own_scores),
        pa.array(so_far.sum(axis=1).astype(np.int64)),
        pa.array(running_scores),
        *(pa.array(rows.running_measures[name], from_pandas=True) for name in MEASURES),
        pa.array(score_jumps(so_far - own, own, model.score)),
    ]
