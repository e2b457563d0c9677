"""The hotlist under --half-life: likes that fade with age."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.engine.packed_tables import coded
from polarspark.errors import InputError
from polarspark.io.ratings.packed import PackedRatings, Tables
from polarspark.io.ratings.times import micros_of, usual_times
from polarspark.kernels.polarization.timeline import MICROS_A_DAY
from polarspark.recommend.catalogue import Catalogue

# Likes are summed as whole ticks, so that no sum depends on the rows' order. Each band of ten
# half-lives has a sum of its own, or old likes would round to nothing.
_TICKS, _BAND, _N_BANDS = 2**30, 10, 12


def recent_likes(
    ratings: PackedRatings,
    catalogue: Catalogue,
    liking: Callable[[pa.Table], np.ndarray],
    half_life: float,
) -> tuple[np.ndarray, float | None]:
    """Each item's likes, halved for every `half_life` days before the latest rating.

    Also that latest time, in seconds since 1970. `liking` gives a table's centred ratings. A rating
    with no time, or with a stray one, adds nothing.
    """
    if "timestamp" not in ratings.schema.names:
        raise InputError("--half-life needs times. Say which column with --columns time=NAME.")
    n_timed, first, last = usual_times(ratings)

    def add_up(tables: Tables) -> Iterator[pa.RecordBatch]:
        for _, table in tables:
            (items, ids), micros, likes = coded(table, "item_id"), micros_of(table), liking(table)
            ages = (last - micros.astype(float)) / (MICROS_A_DAY * half_life)
            counted = (likes > 0) & (micros >= first) & (micros <= last) & (ages < _BAND * _N_BANDS)
            bands, ages = np.divmod(ages[counted], _BAND)
            ticks = np.rint(likes[counted] * np.exp2(-ages) * _TICKS)
            sums = np.bincount(items[counted] * np.int64(_N_BANDS) + bands.astype(int), ticks)
            cells = np.flatnonzero(sums)
            columns = [ids.take(cells // _N_BANDS), cells % _N_BANDS, sums[cells].astype(np.int64)]
            yield pa.record_batch(columns, ["item_id", "band", "ticks"])

    schema = T.StructType([ratings.schema["item_id"]]).add("band", "long").add("ticks", "long")
    by_band = ratings.map(add_up, schema, with_times=True).groupBy("item_id", "band")
    ids, bands, ticks = runtime.collect(by_band.agg(F.sum("ticks"))).sort_by("band").columns
    items = catalogue.numbers(ids.combine_chunks())
    faded = ticks.to_numpy() / _TICKS * np.exp2(-_BAND * bands.to_numpy())
    likes = np.bincount(items[items >= 0], faded[items >= 0], len(catalogue))
    return likes, last / 1e6 if n_timed else None
