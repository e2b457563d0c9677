"""Dense real ratings as the world of a simulation."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.options.simulation import MAX_CELLS, SimulationOptions
from polarspark.simulate.dense_camps import dense_camps
from polarspark.simulate.worlds import World

MIN_DENSITY = 0.1


def replayed_world(ratings: DataFrame, options: SimulationOptions) -> World:
    """Users can be shown only what they really rated. Camps fitted on all of it judge the lists."""
    if unused := options.unused_by_replay():
        raise InputError(f"A replay brings its own world. Leave out {', '.join(unused)}.")
    ratings = as_ratings(ratings)
    scale = ratings.scale
    if scale is None or "user_id" not in ratings.columns:
        raise InputError("A replay needs users and ratings. Name their columns with --columns.")
    counts = F.count("*"), F.countDistinct("user_id"), F.countDistinct("item_id")
    n_ratings, n_users, n_items = ratings.agg(*counts).collect()[0]
    if n_users * n_items > MAX_CELLS or n_ratings < max(
        MIN_DENSITY * n_users * n_items, n_users + 1
    ):
        raise InputError(
            f"A replay needs a small, dense table: at most {MAX_CELLS:,} cells, {MIN_DENSITY:.0%} "
            f"of them rated. This has {n_ratings:,} ratings by {n_users:,} users of {n_items:,} "
            "items. Keep the most active users and items, or use the evaluate job."
        )
    ids = [F.col(name).cast("string") for name in ("user_id", "item_id")]
    table = runtime.collect(ratings.select(*ids, "rating")).to_pandas()
    users, items = (pd.factorize(table[name], sort=True)[0] for name in ("user_id", "item_id"))
    truth = np.full((n_users, n_items), np.nan)
    truth[users, items] = table["rating"]
    camps = dense_camps(truth, scale, options.seed)
    if camps is None:
        raise InputError(
            "These ratings have no stable camps, so no item is from an opposite view. "
            "The camps job shows why. Replay other ratings."
        )
    return World(truth, scale, *camps)
