"""Speed of detection: `python -m benchmarks.detect ratings|histograms|gaussians`."""

import sys
import tempfile
import time
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.measure import DATA, POLARSPARK, Measurement, measure
from benchmarks.ratings import ratings_file

app = cyclopts.App(help=__doc__)


def _detect(path: Path, *flags: str) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        return measure(
            [*POLARSPARK, "detect", "--input", path, "--output", f"{folder}/out", *flags]
        )


@app.command
def ratings(*, timeline: bool = True) -> None:
    """The whole job on 20 million ratings, against a bare pass of stock Spark."""
    path = ratings_file()
    print("stock Spark:", measure([sys.executable, "-m", "benchmarks.detect", "bare-pass", path]))
    job = _detect(path, "--timeline" if timeline else "--no-timeline")
    print(f"detect: {job}\n{job.output}")


@app.command(show=False)
def bare_pass(path: str) -> None:
    from polarspark.engine.local_spark import start_local

    schema = "user int, item int, rating double, time long"
    rows = start_local("bare pass").read.csv(path, schema, header=True)
    rows.dropDuplicates(["user", "item"]).groupBy("item", "rating").count().write.save(
        format="noop", mode="overwrite"
    )


@app.command
def histograms(items: int = 1_000_000, *, resamples: int = 40) -> None:
    """The whole job, intervals included, on a file of ten-level histograms that all differ."""
    path = DATA / f"histograms-{items}.csv"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        table = pd.DataFrame(_random_counts(items, most=5000), columns=range(1, 11))
        table.to_csv(path, index_label="item_id")
    job = _detect(path, "--format", "histograms", "--resamples", str(resamples))
    print(f"detect: {job}\n{job.output}")


@app.command
def gaussians(items: int = 20_000, looped: int = 100) -> None:
    """Feature set 2 against fitting one, two and three Gaussians to each item in turn."""
    from sklearn.mixture import GaussianMixture

    from polarspark.kernels.polarization.gaussians import gaussian_features

    counts = _random_counts(items, most=500)
    started = time.perf_counter()
    gaussian_features(counts.astype(float))
    ours = (time.perf_counter() - started) / items
    started = time.perf_counter()
    for row in counts[:looped]:
        values = np.linspace(0, 1, 10).repeat(row)[:, None]
        for k in (1, 2, 3):
            GaussianMixture(k, reg_covar=1 / 81 / 12, random_state=0).fit(values).bic(values)
    loop = (time.perf_counter() - started) / looped
    print(f"an item: {ours * 1e6:.0f} µs, against {loop * 1e6:.0f} µs: {loop / ours:.0f} times")


def _random_counts(items: int, most: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.multinomial(rng.integers(50, most, items), rng.dirichlet(np.ones(10), items))


if __name__ == "__main__":
    app()
