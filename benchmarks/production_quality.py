"""Do rerank, blocklists, updates and forget hold on real data?

`python -m benchmarks.production_quality FOLDER`, where the folder has ratings.csv and parties.csv
(user_id, party), as anes-2016 does. Half of the ratings are hidden. The jobs run from files, and
pandas alone judges what they write.
"""

import contextlib
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

import polarspark
from polarspark.engine.sessions import Demands, job_session

PAIR = ["user_id", "item_id"]
DIAL, PARTY_GAP, N_BLOCKED = 0.4, 0.15, 4
DAY_SHARES = (0.006, 0.1)  # three of the first stay just under the drift at which a model refits


@dataclass(frozen=True)
class Jobs:
    spark: SparkSession
    folder: Path
    top_k: int

    def run(self, job: str, name: str, **options: Any) -> Path:
        """A pandas table among the options is written to a file first."""
        for key, table in options.items():
            if isinstance(table, pd.DataFrame):
                options[key] = self.folder / f"{name}-{key}.csv"
                table.to_csv(options[key], index=False)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            polarspark.run_job(job, self.spark, output=self.folder / name, **options)
        return self.folder / name

    def lists(self, job: str, name: str, **options: Any) -> pd.DataFrame:
        result = self.run(job, name, top_k=self.top_k, **options)
        return pd.read_parquet(result / "recommendations")


def own_candidates(train: pd.DataFrame) -> pd.DataFrame:
    """Somebody else's recommender: all unseen items, scored by a truncated SVD."""
    matrix = train.pivot(index="user_id", columns="item_id", values="rating")
    centred = (matrix - matrix.mean()).fillna(0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:4]
    scores = matrix.mean() + 2 * centred.dot(axes.T @ axes).set_axis(matrix.columns, axis=1)
    unseen = scores.where(matrix.isna()).melt(ignore_index=False, value_name="score").dropna()
    return unseen.reset_index().sort_values("score")


def judge_dial(jobs: Jobs, every: pd.DataFrame, train: pd.DataFrame, parties: pd.Series) -> None:
    means = every.groupby(["item_id", every["user_id"].map(parties)])["rating"].mean().unstack()
    lean = (means["R"] - means["D"]) / np.ptp(every["rating"].to_numpy())
    blocked = lean.abs().nlargest(N_BLOCKED).index.to_frame()
    candidates, labels = own_candidates(train), parties.reset_index()
    runs = {
        "rerank at 0": ("rerank", {"candidates": candidates, "discovery": 0}),
        "rerank": ("rerank", {"candidates": candidates}),
        "rerank, blocked": ("rerank", {"candidates": candidates, "block": blocked}),
        "rerank, best 20": ("rerank", {"candidates": candidates.groupby("user_id").tail(20)}),
        "rerank, labels": ("rerank", {"candidates": candidates, "user_labels": labels}),
        "bridge": ("recommend", {"strategy": "bridge"}),
        "bridge, blocked": ("recommend", {"strategy": "bridge", "block": blocked}),
    }
    rows = {}
    for name, (job, options) in runs.items():
        lists = jobs.lists(job, name, input=train, **{"discovery": DIAL} | options)
        against = lists["user_id"].map(parties).map({"R": 1, "D": -1}) * lists["item_id"].map(lean)
        given = options.get("candidates")
        among = np.nan if given is None else len(lists.merge(given, on=PAIR)) / len(lists)
        rows[name] = {
            "delivered": lists["opposite"].mean(),
            "by party": (against.dropna() < -PARTY_GAP).mean(),
            "among candidates": among,
            "most partisan": lists["item_id"].isin(blocked["item_id"]).mean(),
        }
    print(f"Dial at {DIAL}, lists of {jobs.top_k}:\n{pd.DataFrame(rows).T.round(3).to_string()}")


def judge_updates(jobs: Jobs, train: pd.DataFrame) -> None:
    once = jobs.lists("recommend", "once", input=train)
    scores = pd.read_parquet(jobs.folder / "once/items").set_index("item_id")["polarization"]
    rows = {}
    for share in DAY_SHARES:
        starts = [0, *(round(len(train) * (1 - days * share)) for days in (3, 2, 1, 0))]
        model = jobs.run("recommend", f"{share}-0", input=train[: starts[1]])
        for day in (1, 2, 3):
            options = {"input": train[starts[day] : starts[day + 1]], "load": model}
            users = train[["user_id"]].drop_duplicates()
            lists = jobs.lists("recommend", f"{share}-{day}", **options, users=users)
            model = jobs.folder / f"{share}-{day}"
        updated = pd.read_parquet(model / "items").set_index("item_id")["polarization"]
        rows[f"{share:.1%} a day"] = {
            "largest gap in polarization": (updated - scores).abs().max(),
            "overlap with one run": len(lists.merge(once, on=PAIR)) / len(once),
            "drift at the end": polarspark.load_local_model(model).record.drift,
        }
    print(f"Three daily updates:\n{pd.DataFrame(rows).T.round(3).to_string()}")


def judge_forgetting(jobs: Jobs, train: pd.DataFrame) -> None:
    """user-knn is the hard case, since it keeps a second copy of some users' ratings."""
    user = train["user_id"].iloc[0]
    before = jobs.run("recommend", "before", input=train, model="user-knn")
    after = jobs.run("forget", "after", load=before, users=pd.DataFrame({"user_id": [user]}))
    for result in (before, after):
        files = [file for file in (result / "model").rglob("*") if file.is_file()]
        holding = [
            file.name
            for file in files
            if user.encode() in file.read_bytes()
            or (file.suffix == ".parquet" and user in set(pd.read_parquet(file)["user_id"]))
        ]
        print(f"Files with the user {result.name} forget: {len(holding)} of {len(files)}")


def main(data: Path, top_k: int = 5, seed: int = 0) -> None:
    every, parties = (
        pd.read_csv(data / name, dtype={"user_id": str, "item_id": str})
        for name in ("ratings.csv", "parties.csv")
    )
    for table in (every, parties):  # ids long enough to search files for
        table["user_id"] = "person-" + table["user_id"].str.zfill(6)
    train = every.sample(frac=0.5, random_state=seed)
    with (
        job_session("production quality", Demands(is_small=True)) as spark,
        tempfile.TemporaryDirectory() as folder,
    ):
        jobs = Jobs(spark, Path(folder), top_k)
        judge_dial(jobs, every, train, parties.set_index("user_id")["party"])
        judge_updates(jobs, train)
        judge_forgetting(jobs, train)


if __name__ == "__main__":
    cyclopts.run(main)
