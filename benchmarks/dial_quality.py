"""Does the dial deliver, and what does it bring? `python -m benchmarks.dial_quality FOLDER`.

Real parties and genres judge, through pandas alone. The figures of the camps and blocs follow.
"""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

import polarspark
from benchmarks import camps_quality
from benchmarks.public_ratings import as_pandas, likes_of, parties_of, ratings_of
from polarspark.engine.sessions import Demands, job_session

KEYS = ["user_id", "item_id"]
DIALS = (0, 0.1, 0.3, 0.5)
PARTY_GAP = 0.15  # of the scale
LIKE = 4  # stars


def across_parties(
    spark: SparkSession, folder: Path, k: int, seed: int, clicks: bool
) -> pd.DataFrame:
    """Half the ratings are hidden. An item is opposite by party if the other party's mean of all
    its ratings is clearly higher. Ratings are given as shares of the scale.
    """
    ratings, parties = ratings_of(spark, folder), parties_of(folder)
    assert ratings.scale is not None
    truth = as_pandas(ratings)
    truth["rating"] = ratings.scale.to_unit(truth["rating"])
    means = truth.groupby(["item_id", truth["user_id"].map(parties)])["rating"].mean().unstack()
    [(train, _)] = polarspark.split_ratings(ratings, test_share=0.5, seed=seed)
    model = polarspark.fit_als(likes_of(train) if clicks else train, seed=seed)
    camps, rows = polarspark.find_camps(model.histories, seed=seed), []
    for dial in DIALS:
        dialled = polarspark.bridge(
            model, k, discovery=dial, outside="camps", camps=camps, seed=seed
        )
        lists = as_pandas(dialled).merge(truth, "left", KEYS)
        side = lists["user_id"].map(parties).map({"R": 1, "D": -1})
        lean = lists["item_id"].map(means["R"] - means["D"])
        rows.append(
            {
                "dial": dial,
                "delivered": lists["opposite"].mean(),
                "opposite by party": (side * lean < -PARTY_GAP)[side.notna()].mean(),
                "rating of the list": lists["rating"].mean(),
                "of its opposite items": lists["rating"][lists["opposite"]].mean(),
            }
        )
    return pd.DataFrame(rows)


def familiarity(train: pd.DataFrame, movies: pd.DataFrame) -> pd.DataFrame:
    """Users by films: a film's percentile by how much its genres are the user's own."""
    genres = movies.set_index("item_id")["genres"].str.get_dummies("|")
    genres = genres.loc[train["item_id"].unique()]
    genres = genres.div(np.sqrt(genres.sum(axis=1)), axis=0)
    tastes = genres.loc[train["item_id"]].groupby(train["user_id"].to_numpy()).mean()
    return ((tastes - tastes.mean()) @ genres.T).rank(axis=1, pct=True)


def without_camps(spark: SparkSession, folder: Path, seed: int) -> pd.DataFrame:
    """A fifth of MovieLens is held out, and three places in ten go to outside items."""
    movies = pd.read_csv(folder / "movies.csv", dtype=str).rename(columns={"movieId": "item_id"})
    [(train, test)] = polarspark.split_ratings(ratings_of(spark, folder), seed=seed)
    liked = pd.MultiIndex.from_frame(as_pandas(test).query(f"rating >= {LIKE}")[KEYS])
    familiar = familiarity(as_pandas(train), movies)
    model = polarspark.fit_als(train, items=spark.createDataFrame(movies), seed=seed)
    tried = {
        "plain lists": model.recommend(10),
        "by taste (auto)": polarspark.bridge(model, 10, seed=seed),
        "the most popular by taste": polarspark.bridge(
            polarspark.fit(train, "popular"), 10, seed=seed
        ),
        "by genres": polarspark.bridge(model, 10, outside="genres", seed=seed),
    }
    rows = []
    for name, frame in tried.items():
        lists = as_pandas(frame)
        lists["is_liked"] = pd.MultiIndex.from_frame(lists[KEYS]).isin(liked)
        own = lists[lists["opposite"]] if "opposite" in lists else lists
        cells = (
            familiar.index.get_indexer(own["user_id"]),
            familiar.columns.get_indexer(own["item_id"]),
        )
        rows.append(
            {
                "items": name,
                "share of the lists": len(own) / len(lists),
                "held-out likes": own["is_liked"].mean(),
                "familiarity": familiar.to_numpy()[cells].mean(),
                "likes that the lists keep": lists["is_liked"].sum(),
            }
        )
    table = pd.DataFrame(rows)
    table["likes that the lists keep"] /= table["likes that the lists keep"][0]
    return table


def main(data: Path, seed: int = 0, camps: bool = True) -> None:
    def show(name: str, table: pd.DataFrame) -> None:
        print(f"{name}\n{table.round(3).to_string(index=False)}\n")

    with job_session("dial quality", Demands(is_small=True)) as spark:
        show("movielens-small", without_camps(spark, data / "movielens-small", seed))
        for name, k, clicks in (
            ("anes-2016", 5, False),
            ("anes-2016", 5, True),
            ("senate-110", 10, False),
        ):
            show(
                name + ", likes only" * clicks, across_parties(spark, data / name, k, seed, clicks)
            )
        if camps:
            camps_quality.measure(spark, data, seed)


if __name__ == "__main__":
    cyclopts.run(main)
