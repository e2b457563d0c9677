"""How good the models' lists are: `python -m benchmarks.model_quality RATINGS [--items FILE]`.

A fifth of the ratings is held out by hash. The metrics are worked out here in pandas, apart from
the evaluate job's.
"""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import polarspark as ps
from polarspark.engine import runtime
from polarspark.engine.local_spark import start_local
from polarspark.io.scaled import scale_of
from polarspark.io.small_tables import load_items
from polarspark.options.models import Objective, Solver

_GAINS = 1 / np.log2(np.arange(2, 12))


def ndcg(lists: pd.DataFrame, relevant: pd.DataFrame) -> float:
    hits = lists.merge(relevant, on=["user_id", "item_id"])
    gained = pd.Series(_GAINS[hits["rank"] - 1]).groupby(hits["user_id"]).sum()
    wanted = relevant.groupby("user_id").size().clip(upper=10)
    return float((gained.reindex(wanted.index, fill_value=0) / _GAINS.cumsum()[wanted - 1]).mean())


def diversity(lists: pd.DataFrame, items: DataFrame) -> str:
    """The mean distance between the genres of two items of one list, by both usual measures."""
    genres = {row.item_id: set((row.genres or "").split("|")) for row in items.collect()}
    sets = lists.assign(genres=lists["item_id"].map(genres)).groupby("user_id")["genres"].agg(list)
    pairs = [(a, b) for own in sets for n, a in enumerate(own) for b in own[:n]]
    jaccard = np.mean([1 - len(a & b) / len(a | b) for a, b in pairs])
    cosine = np.mean([1 - len(a & b) / np.sqrt(len(a) * len(b)) for a, b in pairs])
    return f", diversity {jaccard:.3f} (Jaccard) {cosine:.3f} (cosine)"


def compare_solvers(train: DataFrame, test: DataFrame, relevant: Any, starts: int) -> None:
    """Means and ranges over random starts, which the two solvers draw differently."""
    objectives: list[Objective] = ["ranking", "rating"]
    solvers: list[Solver] = ["mllib", "arrow"]
    for objective, solver in product(objectives, solvers):
        found = defaultdict(list)
        for seed in range(starts):
            with runtime.temporary():
                model = ps.fit_als(train, objective=objective, solver=solver, seed=seed)
                found["nDCG@10"].append(ndcg(model.recommend().toPandas(), relevant))
                if objective == "rating":
                    scored = model.predict(test).join(test, ["user_id", "item_id"])
                    error = scored.selectExpr("sqrt(avg(pow(score - rating, 2)))")
                    found["RMSE"].append(error.collect()[0][0])
        for name, values in found.items():
            spread = f"{np.mean(values):.4f} ({min(values):.4f} to {max(values):.4f})"
            print(f"als {objective} {solver}: {name} {spread}", flush=True)


def main(
    ratings: Path,
    *,
    items: Path | None = None,
    seed: int = 0,
    starts: int = 1,
    solvers_only: bool = False,
) -> None:
    spark = start_local("quality")
    with ps.workspace():
        every = ps.read_ratings(spark, ratings)
        scale = scale_of(every)
        assert scale is not None
        held_out = F.pmod(F.xxhash64(F.lit(seed), "user_id", "item_id"), F.lit(5)) == 0
        train = ps.read_ratings(spark, every.where(~held_out), scale=(scale.low, scale.high))
        test = every.where(held_out)
        relevant = test.where(F.col("rating") >= scale.from_unit(0.75)).toPandas()

        def show(name: str, lists: DataFrame, truth: Any = relevant) -> None:
            rows: Any = lists.toPandas()
            spread = diversity(rows, details) if details else ""
            print(f"{name}: nDCG@10 {ndcg(rows, truth):.4f}{spread}", flush=True)

        details = load_items(spark, items).frame if items else None
        compare_solvers(train, test, relevant, starts)
        if solvers_only:
            return
        softened = ps.depolarize(train, ps.detect_polarization(train))
        model = ps.fit_als(softened, items=details)
        show("the default job", model.recommend())
        for by in ("explanations", "attributes") if details else ():
            show(f"diversified by {by}", model.recommend(diversify=by))
        for name in ("popular", "item-knn", "user-knn", "ease", *(["content"] if details else [])):
            show(name, ps.fit(train, name, items=details).recommend())
        is_new = F.pmod(F.xxhash64("user_id"), F.lit(5)) == 0
        new = train.where(is_new)
        folded = ps.fit_als(train.where(~is_new)).fold_in(new).recommend(users=new)
        truth = relevant.merge(folded.select("user_id").distinct().toPandas())  # type: ignore[attr-defined]
        show("a fifth of the users, folded in", folded, truth)
        show("the same users, refitted", ps.fit_als(train).recommend(), truth)


if __name__ == "__main__":
    cyclopts.run(main)
