"""The main job beside stock Spark, and at its limits: `python -m benchmarks.main_job`."""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cyclopts

from benchmarks.measure import DATA, POLARSPARK, Measurement, measure
from benchmarks.ratings import ratings_file
from benchmarks.workloads import groups_table, items_table

app = cyclopts.App()


def run(job: str, source: Path, *flags: Any) -> tuple[Measurement, dict[str, Any]]:
    """Run a job, and print and return what it took."""
    with tempfile.TemporaryDirectory() as folder:
        took = measure([*POLARSPARK, job, "--input", source, "--output", f"{folder}/out", *flags])
        record = json.loads(Path(folder, "out", "run.json").read_text())
    named = " ".join(Path(str(flag)).name for flag in flags)
    print(
        f"{job} {source.name} {named}: {took}, {record['engine']} {record['seconds']}", flush=True
    )
    return took, record


def _stock(script: str, source: Path) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        took = measure([sys.executable, "-m", f"benchmarks.{script}", source, f"{folder}/out"])
    print(f"{script}: {took} {took.result}", flush=True)
    return took


@app.command
def stock(also: tuple[str, ...] = ("--engine=spark", "--solver=mllib")) -> None:
    """20M ratings: stock Spark, the whole job as it comes, and with each flag of `also`."""
    source = ratings_file()
    baseline = _stock("stock_recommend", source)
    for flags in [[], *([flag] for flag in also)]:
        took, record = run("recommend", source, *flags)
        stages = {
            stage: baseline.result[stage] / record["seconds"][stage] for stage in ("fit", "top-k")
        }
        ratios = {"whole job": baseline.seconds / took.seconds, **stages}
        print(", ".join(f"{stage} {ratio:.2f}x" for stage, ratio in ratios.items()))


@app.command
def netflix(also: tuple[str, ...] = (), millions: tuple[int, ...] = (10, 100)) -> None:
    """Ratings in the Netflix Prize layout. `also` has flags for the job."""
    for size in millions:
        source = ratings_file(size * 1_000_000, size * 4_800, 17_770, netflix=True)
        run("recommend", source, *also)


@app.command
def extremes(also: tuple[str, ...] = (), many: tuple[str, ...] = ("items", "users")) -> None:
    """A million items; then ten million users with two ratings each."""
    shapes = {"items": (8_000_000, 20_000, 1_000_000), "users": (20_000_000, 10_000_000, 2_000)}
    for name in many:
        source = ratings_file(*shapes[name], skew=0.5)
        print(run("recommend", source, *also)[1]["model"])


@app.command
def toolbox(only: tuple[str, ...] = ()) -> None:
    """20M ratings: each other model, explanations, diversification and 100,000 groups."""
    source, items, groups = ratings_file(), DATA / "items.csv", DATA / "groups.csv"
    items_table(27_000, 1).to_csv(items, index=False)
    groups_table(100_000, 138_000, 1).to_csv(groups, index=False)
    cases: dict[str, list[Any]] = {
        name: ["recommend", "--model", name]
        for name in ("popular", "item-knn", "user-knn", "content", "ease")
    }
    cases["explain"] = ["recommend", "--explain", "--diversify", "attributes"]
    cases["diversify"] = ["recommend", "--diversify", "explanations"]
    cases["groups"] = ["groups", "--groups", groups]
    for name, (job, *flags) in cases.items():
        if name in only or not only:
            run(job, source, "--items", items, *flags)


@app.command
def item_knn(ratings: int = 500_000) -> None:
    """Against a self-join, at a size where that finishes."""
    source = ratings_file(ratings, ratings // 100, 5_000)
    baseline = _stock("stock_item_knn", source)
    took, _ = run("recommend", source, "--model", "item-knn", "--strategy", "none")
    print(f"{baseline.seconds / took.seconds:.1f}x")


@app.command(name="implicit")
def implicit_library() -> None:
    """The `implicit` package, on one machine without Spark. It needs the bench extra."""
    import numpy as np
    from implicit.cpu.als import AlternatingLeastSquares
    from pyarrow import csv
    from scipy import sparse
    from threadpoolctl import threadpool_limits

    source = ratings_file()
    clock = [time.perf_counter()]
    users, items, stars, _ = (column.to_numpy() for column in csv.read_csv(source).columns)
    centred = ((stars - 2.75) / 2.25).astype(np.float32)
    confidences = sparse.csr_matrix((np.sign(centred) + 4 * centred, (users, items)))
    clock.append(time.perf_counter())
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors=32, iterations=10)
        model.fit(confidences, show_progress=False)
    clock.append(time.perf_counter())
    model.recommend(np.arange(confidences.shape[0]), confidences, 10)
    clock.append(time.perf_counter())
    print(dict(zip(("read", "fit", "top-k"), np.diff(clock).round(1).tolist(), strict=True)))


if __name__ == "__main__":
    app()
