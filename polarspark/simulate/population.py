"""A generated population that is divided over some items and agrees on the rest."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import runtime
from polarspark.io.scaled import on_scale
from polarspark.scale import Scale

_TOPICS = (
    *("Taxes", "Housing", "Energy", "Schools", "Farming", "Trade"),
    *("Policing", "Health", "Transport", "Borders", "Pensions", "Water"),
)
_VOICES = {-1: "Town", 0: "Neutral", 1: "Country"}


def divided_population(
    spark: SparkSession, users: int = 1500, items: int = 360, seed: int = 0
) -> tuple[DataFrame, DataFrame]:
    """Generate a population in two camps, to try things on.

    A third of the items are neutral. Users favour a few topics and mostly read their own side,
    which they rate high; the other side they rate low, unless it is very good.

    Args:
        spark: the session.
        users: how many users.
        items: how many items.
        seed: the same seed gives the same result.

    Returns:
        Ratings (user_id, item_id, rating from 1 to 5) and items (item_id, title, genres).

    Example:
        ratings, items = polarspark.divided_population(spark, users=300)
    """
    rng = np.random.default_rng(seed)
    side, number = rng.choice([-1, 1], (users, 1)), np.arange(items)
    lean, topic = number % 3 - 1, number // 3 % len(_TOPICS)
    interest = rng.normal(size=(users, len(_TOPICS)))[:, topic]
    quality, agrees = rng.normal(size=items), side * lean
    odds = np.exp(0.9 * interest + 0.4 * quality + 0.6 * agrees - 2.4)
    user, item = np.nonzero(rng.random((users, items)) < odds / (1 + odds))
    liking = 3.1 + 1.5 * agrees + 0.35 * quality + 0.2 * interest + 0.3 * (lean == 0)
    stars = np.rint(liking[user, item] + rng.normal(0, 0.55, len(user))).clip(1, 5)
    table = pa.table({"user_id": user + 1, "item_id": item + 1, "rating": stars})
    ratings = runtime.distribute(spark, table, "user_id long, item_id long, rating double")
    names = [_TOPICS[each] for each in topic]
    titles = [
        f"{_VOICES[int(voice)]} view of {name.lower()}, part {n // (3 * len(_TOPICS)) + 1}"
        for n, (voice, name) in enumerate(zip(lean, names, strict=True))
    ]
    table = pa.table({"item_id": number + 1, "title": titles, "genres": names})
    return (
        on_scale(ratings, Scale(1, 5, 5)),
        runtime.distribute(spark, table, "item_id long, title string, genres string"),
    )
