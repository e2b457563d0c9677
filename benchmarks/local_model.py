"""Milliseconds for one list from the local model: `python -m benchmarks.local_model`.

The models are fitted on generated ratings, saved and loaded. Each request has one generated user's
ratings. Set OPENBLAS_NUM_THREADS=1 to time one core, as a web worker has.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import polarspark
from benchmarks.ratings import generate
from polarspark.engine.sessions import Demands, job_session

_WARM_UP = 20


def fitted_models(table: pa.Table, folder: Path) -> dict[str, polarspark.LocalModel]:
    pq.write_table(table, folder / "ratings.parquet")
    with job_session("local model", Demands(is_small=True)) as spark:
        ratings = polarspark.read_ratings(spark, folder / "ratings.parquet")
        softened = polarspark.depolarize(ratings, polarspark.detect_polarization(ratings))
        plain = polarspark.fit_als(ratings)
        models = {
            "plain": plain,
            "PrCP": polarspark.fit_als(softened),
            "dial": polarspark.add_dial(plain, outside="taste"),
        }
        for name, model in models.items():
            model.save(folder / name)
    return {name: polarspark.load_local_model(folder / name) for name in models}


def main(
    items: int = 27_000, ratings: int = 1_500_000, users: int = 10_000, calls: int = 1000
) -> None:
    table = pa.concat_tables(generate(ratings, users, items, 0, camps=True))
    with tempfile.TemporaryDirectory() as folder:
        models = fitted_models(table, Path(folder))
    by_user = table.to_pandas().groupby("userId")
    requests = [
        {"user_id": user, "ratings": dict(zip(own["movieId"], own["rating"], strict=True))}
        for user, own in list(by_user)[: _WARM_UP + calls]
    ]
    dial, blocked = models["dial"], list(range(1, 2000, 20))
    cases: dict[str, tuple[polarspark.LocalModel, dict[str, Any]]] = {
        **{name: (model, {}) for name, model in models.items()},
        "dial, 100 blocked": (dial, {"block": blocked}),
        "dial, half allowed": (dial, {"allow": dial.item_set(range(1, items, 2))}),
        "dial, 100 blocked, explained": (dial, {"block": blocked, "explain": True}),
    }
    mean_length = np.mean([len(request["ratings"]) for request in requests])
    print(f"{len(dial.catalogue):,} items, {mean_length:.0f} ratings a request, lists of 10")
    for name, (model, options) in cases.items():
        took = []
        for request in requests:
            started = time.perf_counter()
            model.recommend(k=10, **request, **options)
            took.append(1000 * (time.perf_counter() - started))
        median, slow = np.percentile(took[_WARM_UP:], [50, 99])
        print(f"{name:<30} median {median:.2f} ms, 99th percentile {slow:.2f} ms")


if __name__ == "__main__":
    cyclopts.run(main)
