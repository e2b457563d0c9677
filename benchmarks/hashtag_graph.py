"""Time hashtag-graph: python -m benchmarks.hashtag_graph [N_POSTS] [RUN...]

job, skewed, stock: the job on generated posts, on skewed ones, and the plain PySpark script.
sides: the job on posts by 200,000 authors with retweets and mentions, without and with its sides.
real: the job on recombined halves of the posts in --source, a Parquet file.
--other FOLDER also runs the polarspark in that checkout, such as an earlier release.
"""

import os
import sys
from pathlib import Path

import cyclopts

from benchmarks.measure import DATA, measure
from benchmarks.posts import posts_folder, recombined_folder

HEAP = {"PYSPARK_SUBMIT_ARGS": "--driver-memory 8g pyspark-shell"}
CHECKOUT = Path(__file__).parents[1]
N_AUTHORS = 200_000


def time_job(name: str, posts: Path, *flags: str, checkout: Path = CHECKOUT) -> None:
    paths = ["--input", posts, "--output", DATA / "tags", "--overwrite"]
    command = [sys.executable, "-P", "-m", "polarspark", "hashtag-graph", *paths, *flags]
    result = measure(command, os.environ | {"PYTHONPATH": str(checkout)}, cwd=checkout)
    print(f"{name}: {result}\n{result.output}", flush=True)


def main(
    n_posts: int = 1_500_000,
    *runs: str,
    engine: str = "auto",
    source: Path | None = None,
    other: Path | None = None,
) -> None:
    for name in runs or ("job", "skewed", "stock"):
        if name == "stock":
            script = [sys.executable, "-m", "benchmarks.hashtag_graph_stock"]
            result = measure(
                [*script, posts_folder(n_posts), DATA / "tags-stock"], os.environ | HEAP
            )
            print(f"stock: {result}", flush=True)
        elif name == "sides":
            posts = posts_folder(n_posts, n_authors=N_AUTHORS)
            time_job("without sides", posts, "--engine", engine, "--columns", "author=none")
            time_job("with sides", posts, "--engine", engine)
        elif name in ("job", "skewed") or (name == "real" and source):
            posts = (
                recombined_folder(source, n_posts)
                if name == "real" and source
                else posts_folder(n_posts, skewed=name == "skewed")
            )
            time_job(name, posts, "--engine", engine)
            if other:
                time_job(f"{name}, by {other}", posts, checkout=other)
        else:
            sys.exit(__doc__)


if __name__ == "__main__":
    cyclopts.run(main)
