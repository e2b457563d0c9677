"""How well the bundled classifier does: `python -m benchmarks.detect_quality [DATA_FOLDER]`.

The folder holds the public data sets, a subfolder each, as docs/polarization.md describes.
"""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.detect_families import N_BINS, held_out
from polarspark.io.ratings.scale_inference import infer_scale
from polarspark.kernels.polarization.measures import rival_measures
from polarspark.kernels.polarization.resampling import score_interval
from polarspark.polarization.classifier import THRESHOLD, load_classifier
from polarspark.scale import Scale

_NAMES = {"movieId": "item_id", "comment-id": "item_id", "voter-id": "user_id", "vote": "rating"}


def aucs(histograms: np.ndarray, labels: np.ndarray, scale: Scale) -> dict[str, float]:
    methods = {"classifier": load_classifier().score} | rival_measures(scale)
    scores = {name: np.nan_to_num(method(histograms), nan=-1e9) for name, method in methods.items()}
    return {name: roc_auc_score(labels, values) for name, values in scores.items()}


def interval_coverage(n_ratings: int) -> float:
    """How often the interval from a sample holds the score of its whole population."""
    rng, score = np.random.default_rng(0), load_classifier().score
    populations = rng.dirichlet(np.full(10, 2), 3000)
    samples, settled = rng.multinomial(n_ratings, populations) * 1.0, score(populations * 1e5)
    low, high = score_interval(samples, score, resamples=40, seed=0).T
    return float(((low <= settled) & (settled <= high)).mean())


def read(path: Path) -> tuple[pd.DataFrame, np.ndarray, Scale]:
    table = pd.read_csv(path).rename(columns=_NAMES)
    if "rating" not in table:
        counts = table.filter(regex=r"^\d+$").to_numpy(float)
        return table, counts, Scale(1, counts.shape[1], counts.shape[1])
    if "user_id" in table and "timestamp" in table:
        table = table.sort_values("timestamp").drop_duplicates(["user_id", "item_id"], keep="last")
    scale = infer_scale(*np.unique(table["rating"], return_counts=True))
    by_item = table.groupby("item_id")["rating"]
    return table, np.array([scale.histogram(ratings) for _, ratings in by_item]), scale


def main(data: Path | None = None) -> None:
    print("interval coverage:", {n: round(interval_coverage(n), 3) for n in (3, 25, 200, 5000)})
    results = {}
    for fewest in (30, 5):
        trials = [aucs(*held_out(1000, n, seed=n, fewest=fewest), Scale(1, n, n)) for n in N_BINS]
        results[f"held out, n >= {fewest}"] = pd.DataFrame(trials).mean()
    for path in sorted(data.glob("*/*.csv*")) if data else []:
        if not path.name.startswith(("ratings", "votes", "histograms")):
            continue
        table, histograms, scale = read(path)
        flagged = load_classifier().score(histograms[histograms.sum(axis=1) >= 50]) >= THRESHOLD
        print(f"{path.parent.name}: {flagged.sum()} of {len(flagged)} ({flagged.mean():.2%})")
        if path.with_name("parties.csv").exists():
            table = table.merge(pd.read_csv(path.with_name("parties.csv")))
            means = table.pivot_table("rating", "item_id", "party")
            is_partisan = (means["R"] - means["D"]).abs().to_numpy() >= scale.span / 4
            results[path.parent.name] = pd.Series(aucs(histograms, is_partisan, scale))
    print(pd.DataFrame(results).round(4).to_string())


if __name__ == "__main__":
    cyclopts.run(main)
