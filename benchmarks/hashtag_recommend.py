"""Speed and quality of hashtag suggestions.

python -m benchmarks.hashtag_recommend FOLDER [METHOD]
    FOLDER has train.parquet, queries.parquet and answers.parquet (post_id, hashtags).
python -m benchmarks.hashtag_recommend 1000000
    Memory for so many simulated tagged posts.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, POLARSPARK, measure
from benchmarks.posts import posts_folder
from polarspark.hashtags.model import load_hashtag_model
from polarspark.kernels.hashtags.metrics import average_precision

OUTPUT = DATA / "suggestions"


def run_job(train: Path, queries: Path, method: str) -> None:
    paths = ["--input", train, "--queries", queries, "--output", OUTPUT, "--overwrite"]
    result = measure([*POLARSPARK, "hashtag-recommend", "--method", method, *paths])
    print(f"whole job: {result}\n{result.output}")


def quality(answers: pd.DataFrame) -> None:
    suggested = pd.read_parquet(OUTPUT / "suggestions").sort_values("rank")
    lists = suggested.groupby("post_id")["hashtag"].agg(list)[answers["post_id"]]
    pairs = zip(lists, answers["hashtags"], strict=True)
    hits = np.array([np.isin(tags, true) for tags, true in pairs])
    precision = average_precision(hits, answers["hashtags"].map(len).to_numpy())
    print(f"MAP@5 {precision.mean():.4f}, hit rate {hits.any(axis=1).mean():.4f}")


def throughput(train: list[str], queries: list[str]) -> None:
    """One core each. scikit-learn only finds neighbours; the model goes on to ranked tags."""
    model = load_hashtag_model(OUTPUT)
    start = time.perf_counter()
    list(model.suggester.suggest(queries, 5))
    print(f"polarspark: {len(queries) / (time.perf_counter() - start):,.0f} posts/s")
    for stop_words in (None, "english"):
        words = TfidfVectorizer(stop_words=stop_words)
        index = NearestNeighbors(n_neighbors=20, metric="cosine", algorithm="brute")
        index.fit(words.fit_transform(train))
        start = time.perf_counter()
        index.kneighbors(words.transform(queries))
        rate = len(queries) / (time.perf_counter() - start)
        print(f"scikit-learn, stop words {stop_words}: {rate:,.0f} posts/s")
    clock = [time.perf_counter()]
    for text in queries[:300]:
        model.suggest(text)
        clock.append(time.perf_counter())
    median, slowest = np.percentile(np.diff(clock) * 1000, [50, 100])
    print(f"one suggest call: median {median:.1f} ms, slowest {slowest:.1f} ms")


def main(source: str, method: str = "ranker") -> None:
    if source.isdecimal():
        run_job(posts_folder(int(source), tagged=1.0), posts_folder(5000, tagged=0.0), method)
        return
    train, queries, answers = (
        Path(source, f"{n}.parquet") for n in ("train", "queries", "answers")
    )
    run_job(train, queries, method)
    quality(pd.read_parquet(answers))
    if method == "ranker":
        with threadpool_limits(1):
            throughput(*(pd.read_parquet(path)["text"].tolist() for path in (train, queries)))


if __name__ == "__main__":
    main(*sys.argv[1:])
