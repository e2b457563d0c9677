"""Do the camps and the bridge dial hold on real data? `python -m benchmarks.dial_quality FOLDER`.

The folder holds the public data sets, a subfolder each. Real parties judge, through pandas alone.
"""

from itertools import chain
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from sklearn.metrics import roc_auc_score

import polarspark
from polarspark.engine import runtime
from polarspark.engine.sessions import job_session
from polarspark.evaluate.baseline import random_opposite
from polarspark.options.evaluation import EvaluationOptions
from polarspark.strategies.bridge import dial_report

LIST_LENGTHS = {"anes-2016": 5, "senate-110": 10}
OTHERS = ("polis-brexit", "polis-seattle", "movielens-small", "jester")
DIALS = (0.1, 0.3, 0.5)
PARTY_GAP = 0.15


def judged_lists(ratings: DataFrame, parties: pd.Series, k: int, seed: int) -> pd.DataFrame:
    """Half the ratings are hidden. Ratings are given as shares of the scale."""
    [(train, _)] = polarspark.split_ratings(ratings, test_share=0.5, seed=seed)
    model = polarspark.fit_als(train, seed=seed)
    camps = polarspark.find_camps(model.histories, seed=seed)
    truth = runtime.collect(ratings).to_pandas().set_index(["user_id", "item_id"])["rating"]
    truth = camps.scale.to_unit(truth)
    party = parties.reindex(truth.index.get_level_values("user_id")).to_numpy()
    means = truth.groupby([truth.index.get_level_values("item_id"), party]).mean().unstack()

    def judge(lists: DataFrame) -> pd.DataFrame:
        table = runtime.collect(lists).to_pandas().join(truth, on=["user_id", "item_id"])
        side = table["user_id"].map(parties).map({"R": 1, "D": -1})
        lean = table["item_id"].map(means["R"] - means["D"])
        return table.assign(by_party=(side * lean < -PARTY_GAP).where(side.notna()).astype(float))

    rows = []
    for dial in (0, *DIALS):
        lists = polarspark.bridge(model, k, camps=camps, discovery=dial, seed=seed)
        rule = random_opposite(camps, dial, EvaluationOptions(top_k=k, seed=seed))
        report, ours, random = (
            dial_report(lists, k),
            judge(lists),
            judge(model.recommend(k, rule=rule)),
        )
        # Both put their opposite items at the same ranks.
        slots = ours.loc[ours["opposite"], ["user_id", "rank"]]
        rows.append(
            {
                "dial": dial,
                "delivered": report["share_delivered"],
                "short": report["share_short"],
                "by party": ours["by_party"].mean(),
                "list": ours["rating"].mean(),
                "opposite": ours.merge(slots)["rating"].mean(),
                "random": random.merge(slots)["rating"].mean(),
                "opposite by party": ours.query("by_party == 1")["rating"].mean(),
                "random by party": random.query("by_party == 1")["rating"].mean(),
            }
        )
    return pd.DataFrame(rows)


def main(data: Path, names: tuple[str, ...] = (*LIST_LENGTHS, *OTHERS), seed: int = 0) -> None:
    with job_session("dial quality") as spark:
        for name in names:
            path = next(chain(*((data / name).glob(f"{n}.csv*") for n in ("ratings", "votes"))))
            with polarspark.workspace():
                ratings = polarspark.read_ratings(spark, path)
                camps = polarspark.find_camps(ratings, seed=seed)
                print(f"{name}: {camps}")
                if name in LIST_LENGTHS:
                    listed = pd.read_csv(path.with_name("parties.csv"), dtype=str)
                    parties = listed.set_index("user_id")["party"]
                    users = runtime.collect(camps.users).to_pandas().merge(listed)
                    auc = roc_auc_score(users["party"] == "R", users["position"])
                    print(f"position against party: AUC {np.maximum(auc, 1 - auc):.4f}")
                    table = judged_lists(ratings, parties, LIST_LENGTHS[name], seed)
                    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    cyclopts.run(main)
