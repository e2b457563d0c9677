import pandas as pd
import pytest

from polarspark import InputError, read_ratings, split_ratings, workspace
from polarspark.recommend.histories import pack


@pytest.fixture(scope="module")
def ratings(spark, table):
    with workspace():
        yield read_ratings(spark, spark.createDataFrame(table))


def pairs(frame):
    return {(int(row.user_id), int(row.item_id)) for row in frame.collect()}


def test_a_hash_split_ignores_order_and_id_type_but_not_the_seed(ratings, table):
    [(train, test)] = split_ratings(ratings, test_share=0.3)
    held = pairs(test)
    assert len(held) / len(table) == pytest.approx(0.3, abs=0.03)
    assert pairs(train) == pairs(ratings) - held
    as_text = ratings.withColumn("user_id", ratings["user_id"].cast("string")).repartition(3)
    assert pairs(split_ratings(as_text, test_share=0.3)[0][1]) == held
    assert pairs(split_ratings(ratings, test_share=0.3, seed=1)[0][1]) != held


def test_folds_hold_out_each_rating_once(ratings):
    folds = [pairs(test) for _, test in split_ratings(ratings, split="kfold", folds=3)]
    assert sorted(pair for fold in folds for pair in fold) == sorted(pairs(ratings))


@pytest.mark.parametrize(("split", "within"), [("time", lambda _: 0), ("user-time", "user_id")])
def test_time_splits_hold_out_the_latest(ratings, table, split, within):
    train, test = (part.toPandas() for part in split_ratings(ratings, split=split)[0])
    assert (
        train.groupby(within)["timestamp"].max() < test.groupby(within)["timestamp"].min()
    ).all()
    assert len(pd.concat([train, test])) == len(table)
    assert len(test) / len(table) == pytest.approx(0.2, abs=0.01)


def test_a_time_split_needs_times(ratings):
    with pytest.raises(InputError, match="needs times"):
        split_ratings(ratings.drop("timestamp"), split="time")


def test_stray_and_missing_times_stay_in_training_and_do_not_move_the_cut(spark, table):
    odd = table.assign(timestamp=table["timestamp"] // 10**4 + 1_600_000_000).astype(
        {"timestamp": float}
    )
    odd.loc[:2, "timestamp"] = [0.0, 2.9e9, float("nan")]
    [(_, test)] = split_ratings(spark.createDataFrame(odd), split="time")
    held = pairs(test)
    assert len(held) / len(table) == pytest.approx(0.2, abs=0.005)
    assert held.isdisjoint(zip(odd["user_id"][:3], odd["item_id"][:3], strict=True))


def test_training_knows_no_id_that_only_the_test_has(spark):
    rows = [(user, user + n, 1.0 + n) for user in range(60) for n in (0, 1)]
    [(train, _)] = split_ratings(
        spark.createDataFrame(rows, ["user", "item", "rating"]), test_share=0.6
    )
    users, items = map(set, zip(*pairs(train), strict=True))
    histories = pack(train)
    assert (histories.n_users, len(histories.catalogue)) == (len(users), len(items))
    assert len(users) < 50
