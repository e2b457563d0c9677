"""Are the camps and blocs real? `python -m benchmarks.camps_quality FOLDER`.

Parties, parliamentary groups and Polis's own groups judge. No method sees them.
"""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import polarspark
from benchmarks.public_ratings import as_pandas, likes_of, parties_of, ratings_of
from polarspark.engine.sessions import Demands, job_session

RATED = ("anes-2016", "senate-110", "swiss-49", "polis-brexit", "polis-seattle")
UNDIVIDED = ("movielens-small", "jester")
MIN_AUTHORS = 15


def show(name: str, camps: polarspark.Camps, truth: pd.Series | None = None) -> None:
    line = f"{name:34} stable {camps.stable!s:5}  blocs {camps.n_blocs}"
    if truth is not None:
        users = as_pandas(camps.users).join(truth.rename("truth"), on="user_id", how="inner")
        sided, placed = users[users["truth"].isin(["D", "R"])], users.dropna(subset="bloc")
        if sided["truth"].nunique() == 2:
            auc = roc_auc_score(sided["truth"] == "R", sided["position"])
            line += f"  AUC of position {max(auc, 1 - auc):.3f}"
        if camps.n_blocs > 1:
            index = adjusted_rand_score(placed["truth"], placed["bloc"])
            line += f"  adjusted Rand index of blocs {index:.3f}"
    print(line)


def real_ratings(spark: SparkSession, data: Path, seed: int) -> None:
    for name in (*RATED, *UNDIVIDED):
        ratings = ratings_of(spark, data / name)
        truth = parties_of(data / name) if (data / name / "parties.csv").exists() else None
        show(name, polarspark.find_camps(ratings, seed=seed), truth)
        if name == "polis-brexit":
            own = pd.read_csv(data / name / "participants-votes.csv", dtype=str)
            groups = own.set_index("participant")["group-id"].dropna()
            show(
                f"{name}, two asked for", polarspark.find_camps(ratings, blocs=2, seed=seed), groups
            )
        if name in ("anes-2016", "movielens-small"):
            likes = likes_of(ratings)
            show(f"{name}, likes only", polarspark.find_camps(likes, seed=seed), truth)
            mixed = as_pandas(likes).sort_values(["user_id", "item_id"])
            mixed["item_id"] = np.random.default_rng(seed).permutation(mixed["item_id"])
            camps = polarspark.find_camps(spark.createDataFrame(mixed.drop_duplicates()), seed=seed)
            show(f"{name}, likes shuffled", camps)


def authors_and_tags(spark: SparkSession, data: Path, seed: int) -> None:
    posts = pd.read_parquet(data / "congress-2022/posts.parquet")
    used = pd.DataFrame({"user_id": posts["author_id"].astype(str), "party": posts["party"].str[0]})
    used["item_id"] = posts["text"].str.lower().str.findall(r"#(\w+)")
    used = used.explode("item_id").dropna().drop_duplicates()
    camps = polarspark.find_camps(spark.createDataFrame(used[["user_id", "item_id"]]), seed=seed)
    parties = used.groupby("user_id")["party"].first()
    show("congress-2022, tags as clicks", camps, parties)
    shares = pd.crosstab(used["item_id"], used["party"]) / parties.value_counts()
    by_party = (shares["R"] - shares["D"]) / (shares["R"] + shares["D"])
    leans = as_pandas(camps.items).query(f"n_ratings >= {MIN_AUTHORS}").set_index("item_id")["lean"]
    print(f"{'':34} leans of {len(leans)} tags, r with parties {abs(leans.corr(by_party)):.3f}")


def generated(spark: SparkSession, seed: int, users: int = 900, items: int = 30) -> None:
    rng = np.random.default_rng(seed)
    group = np.arange(users) % 3
    opinions = {
        "generated: one Gaussian": rng.normal(size=(users, 1)) * rng.normal(0, 1, items),
        "generated: three equal groups": rng.normal(0, 1, (3, items))[group],
    }
    for name, opinion in opinions.items():
        answers = (3 + opinion + rng.normal(0, 0.8, opinion.shape)).round().clip(1, 5)
        user, item = np.nonzero(rng.random(answers.shape) < 0.8)
        rows = pd.DataFrame({"user_id": user, "item_id": item, "rating": answers[user, item]})
        camps = polarspark.find_camps(spark.createDataFrame(rows), seed=seed)
        show(name, camps, pd.Series(group).rename(str))


def measure(spark: SparkSession, data: Path, seed: int) -> None:
    real_ratings(spark, data, seed)
    authors_and_tags(spark, data, seed)
    generated(spark, seed)


def main(data: Path, seed: int = 0) -> None:
    with job_session("camps quality", Demands(is_small=True)) as spark:
        measure(spark, data, seed)


if __name__ == "__main__":
    cyclopts.run(main)
