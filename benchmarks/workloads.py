"""Generated inputs of any size, and the options that run each job on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.ratings import generate
from polarspark.hashtags.generate import generate_block
from polarspark.options.base import flag

_GENRES = np.array(["Action", "Comedy", "Drama", "Horror", "Romance", "Science", "War", "Western"])
_CANDIDATES = 100
_MOODS = np.array([["awful", "dull", "boring", "weak"], ["great", "moving", "superb", "lovely"]])


@dataclass(frozen=True)
class Size:
    ratings: int
    users: int
    items: int
    posts: int
    reviews: int
    groups: int
    rounds: int


SIZES = {
    "tiny": Size(6_000, 200, 150, 600, 300, 20, 3),
    "small": Size(100_000, 700, 9_000, 10_000, 5_000, 1_000, 20),
    "large": Size(5_000_000, 35_000, 15_000, 300_000, 100_000, 30_000, 100),
}


def items_table(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    words = rng.zipf(1.3, (count, 3)) % 5000
    titles = [" ".join(_word(each) for each in row) for row in words]
    genres = ["|".join(sorted(set(row))) for row in rng.choice(_GENRES, (count, 2))]
    return pd.DataFrame({"item_id": np.arange(count) + 1, "title": titles, "genres": genres})


def groups_table(count: int, users: int, seed: int) -> pd.DataFrame:
    """Groups of two to six."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), rng.integers(2, 7, count))
    return pd.DataFrame({"group_id": groups, "user_id": rng.integers(1, users + 1, len(groups))})


def candidates_table(users: int, items: int, seed: int) -> pd.DataFrame:
    """Random candidates with random scores, as if from another recommender."""
    rng, count = np.random.default_rng(seed), users * _CANDIDATES
    columns = {"user_id": np.arange(count) // _CANDIDATES + 1, "score": rng.random(count)}
    return pd.DataFrame(columns | {"item_id": rng.integers(1, items + 1, count)})


def _word(number: int) -> str:
    return "w" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def _reviews_table(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    stars, items = rng.integers(1, 11, count), rng.integers(max(count // 15, 10), size=count)
    happy = (rng.random((count, 6)) < stars[:, None] / 11).astype(int)
    filler = np.array([_word(each) for each in range(20_000)])[rng.zipf(1.2, (count, 60)) % 20_000]
    words = np.hstack([_MOODS[happy, rng.integers(4, size=happy.shape)], filler])
    columns = {"item_id": items, "rating": stars, "genres": _GENRES[items % len(_GENRES)]}
    return pd.DataFrame(columns | {"text": list(map(" ".join, words))})


def write_inputs(folder: Path, size: Size, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ratings = pa.concat_tables(
        generate(size.ratings, size.users, size.items, seed, camps=True)
    ).to_pandas()
    ratings.to_csv(folder / "ratings.csv", index=False)
    spread = ratings.groupby("movieId")["rating"].std().dropna().head(300)
    labels = (spread > spread.median()).astype(int).rename("label").rename_axis("item_id")
    labels.to_csv(folder / "labels.csv")  # simulated
    items_table(size.items, seed).to_csv(folder / "items.csv", index=False)
    groups_table(size.groups, size.users, seed).to_csv(folder / "groups.csv", index=False)
    candidates_table(size.users, size.items, seed).to_parquet(folder / "candidates.parquet")
    _reviews_table(size.reviews, seed).to_parquet(folder / "reviews.parquet")
    for name, start, count in (("posts", 0, size.posts), ("queries", size.posts, size.posts // 20)):
        table = pa.Table.from_batches([generate_block(start, count, seed)])
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=50_000)


def workloads(folder: Path, size: Size) -> dict[str, dict[str, Any]]:
    """Each job that writes a result, and its options but for the output."""
    ratings, posts = {"input": f"{folder}/ratings.csv"}, {"input": f"{folder}/posts.parquet"}
    return {
        "demo": {},
        "detect": ratings,
        "depolarize": ratings,
        "recommend": ratings,
        "rerank": ratings | {"candidates": f"{folder}/candidates.parquet"},
        "camps": ratings,
        "groups": ratings | {"groups": f"{folder}/groups.csv"},
        "evaluate": ratings | {"strategy": "none,bridge", "discovery": 0.3},
        "simulate": {"rounds": size.rounds, "discovery": 0.5},
        "train-classifier": ratings | {"labels": f"{folder}/labels.csv"},
        "reviews": {"input": f"{folder}/reviews.parquet"},
        "hashtag-graph": posts,
        "hashtag-recommend": posts | {"queries": f"{folder}/queries.parquet"},
        "hashtag-evaluate": posts | {"method": "popular,knn", "folds": 2, "widen": "none"},
    }


def as_flags(options: dict[str, Any]) -> list[str]:
    return [text for name, value in options.items() for text in (flag(name), str(value))]
