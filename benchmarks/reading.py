"""Reading alone, on generated files: `python -m benchmarks.reading --engine spark`.

A survey and a collection of posts are each read as CSV and as Parquet, and so are ratings.
"""

import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal

import cyclopts
import numpy as np
import pandas as pd

import polarspark
from benchmarks.measure import DATA
from polarspark.engine.embedded import embedded_session
from polarspark.engine.local_spark import start_local

SURVEY_SHAPE = 2000, 5000


def make_ratings(n: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "user_id": np.sort(random.integers(0, n // 150, n)),
            "item_id": random.integers(0, 27_000, n),
            "rating": random.integers(1, 11, n) / 2,
            "timestamp": random.integers(10**9, 16 * 10**8, n),
        }
    )


def make_survey(random: np.random.Generator) -> pd.DataFrame:
    answers = pd.DataFrame(random.integers(1, 6, SURVEY_SHAPE)).add_prefix("q")
    return answers.rename_axis("respondent").reset_index()


def make_posts(n: int, random: np.random.Generator) -> pd.DataFrame:
    texts = [f'Post {k}, which "quotes"\n@user{k % 97} {"word " * 25}#tag{k}' for k in range(5000)]
    authors = random.integers(0, 200_000, n)
    text = np.array(texts, object)[random.integers(0, len(texts), n)]
    return pd.DataFrame({"post_id": np.arange(n), "author_id": authors, "text": text})


def write_once(folder: Path, ratings: int, posts: int) -> None:
    if (folder / "posts.parquet").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    tables = make_ratings(ratings, random), make_survey(random), make_posts(posts, random)
    for name, table in zip(("ratings", "survey", "posts"), tables, strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
        table.to_parquet(folder / f"{name}.parquet", index=False)


def main(
    engine: Literal["spark", "embedded"] = "spark",
    ratings: int = 20_000_000,
    posts: int = 1_500_000,
) -> None:
    folder = DATA / f"reading-{ratings}-{posts}"
    write_once(folder, ratings, posts)
    session: AbstractContextManager[Any] = (
        embedded_session() if engine == "embedded" else nullcontext(start_local("reading"))
    )
    with session as spark:
        spark.range(9).mapInArrow(lambda batches: batches, "id long").count()  # starts the workers
        for path in sorted(folder.iterdir()):
            started = time.perf_counter()
            with polarspark.workspace():
                if path.stem == "posts":
                    polarspark.read_posts(spark, path)
                else:
                    polarspark.read_ratings(
                        spark, path, format="wide" if path.stem == "survey" else "auto"
                    )
            print(f"{path.name}: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    cyclopts.run(main)
