"""Time hashtag-graph: python -m benchmarks.hashtag_graph [N_POSTS] [job] [skewed] [stock]"""

import os
import sys

from benchmarks.measure import DATA, POLARSPARK, measure
from benchmarks.posts import posts_folder

HEAP = {"PYSPARK_SUBMIT_ARGS": "--driver-memory 8g pyspark-shell"}


def main(n_posts: str = "1500000", *runs: str) -> None:
    for name in runs or ("job", "skewed", "stock"):
        posts, output = posts_folder(int(n_posts), skewed=name == "skewed"), DATA / f"tags-{name}"
        command = [
            *POLARSPARK,
            "hashtag-graph",
            "--input",
            posts,
            "--output",
            output,
            "--overwrite",
        ]
        if name == "stock":
            command = [sys.executable, "-m", "benchmarks.hashtag_graph_stock", posts, output]
        result = measure(command, os.environ | HEAP)
        print(f"{name}, {int(n_posts):,} posts: {result}\n{result.output}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
