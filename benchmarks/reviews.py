"""The reviews job beside MLlib: `python -m benchmarks.reviews REVIEWS.parquet`.

The file has review_id, item_id, rating (1 to 10) and text. Every method scores each review with a
model that never saw its item, in five folds.
"""

import sys
from pathlib import Path

import cyclopts
import pandas as pd

from benchmarks.measure import DATA, POLARSPARK, measure


def main(reviews: Path, methods: tuple[str, ...] = ("logistic", "pooled", "mllib")) -> None:
    positive = pd.read_parquet(reviews).set_index("review_id")["rating"] > 5.5
    for method in methods:
        out = DATA / f"reviews-{method}"
        command = [*POLARSPARK, "reviews", "--input", reviews, "--output", out, "--overwrite"]
        stock = [sys.executable, "-m", "benchmarks.reviews_stock", reviews, out / "reviews"]
        took = measure(stock if method == "mllib" else [*command, "--method", method])
        sentiment = pd.read_parquet(out / "reviews").set_index("review_id")["sentiment"]
        accuracy = ((sentiment.reindex(positive.index) > 0.5) == positive).mean()
        print(f"{method}: accuracy {accuracy:.4f}, {took}")


if __name__ == "__main__":
    cyclopts.run(main)
