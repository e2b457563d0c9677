"""The public data sets of the dial's and the camps' benchmarks: a subfolder each."""

from itertools import chain
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

import polarspark
from polarspark.engine import runtime


def ratings_of(spark: SparkSession, folder: Path) -> polarspark.Ratings:
    path = next(chain(*(folder.glob(f"{name}.csv*") for name in ("ratings", "votes"))))
    return polarspark.read_ratings(spark, path)


def likes_of(ratings: polarspark.Ratings) -> DataFrame:
    """Clicks: the ratings above the middle of the scale, without their values."""
    assert ratings.scale is not None
    return ratings.where(ratings["rating"] > ratings.scale.midpoint).select("user_id", "item_id")


def parties_of(folder: Path) -> pd.Series:
    return pd.read_csv(folder / "parties.csv", dtype=str).set_index("user_id")["party"]


def as_pandas(frame: DataFrame) -> pd.DataFrame:
    """With its ids as text."""
    table = runtime.collect(frame).to_pandas()
    return table.astype({name: str for name in ("user_id", "item_id") if name in table})
