"""A table of users' discovery factors, brought to the driver."""

from pyspark.sql import DataFrame

from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.io.small_tables import load_discovery
from polarspark.kernels.recommend.dials import Dials

_BYTES_PER_USER = 150  # while the ids are Python strings, to be hashed


def dials_of(table: DataFrame | None, default: float) -> Dials:
    """A user who is not in `table` (user_id, discovery) gets the default."""
    if table is None:
        return Dials(default)
    with runtime.temporary():
        loaded = load_discovery(table.sparkSession, table)
        check_memory(
            _BYTES_PER_USER * loaded.counts.used,
            "--discovery-table",
            "List only the users whose factor is not that of --discovery.",
        )
        factors = runtime.collect(loaded.frame)
    ids = factors["user_id"].combine_chunks()
    return Dials.from_users(default, ids, factors["discovery"].to_numpy())
