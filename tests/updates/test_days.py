"""A model that is updated day after day, against one run on all the ratings."""

import json
import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import polarspark
from polarspark import InputError
from tests.planted import by_user
from tests.platforms.servers import ROOT

QUICK = {"rank": 4, "iterations": 2}
PAIR = ["user_id", "item_id"]


def run(spark, folder, name, rows, **options):
    rows.to_csv(folder / f"{name}.csv", index=False)
    paths = {"input": folder / f"{name}.csv", "output": folder / name}
    return polarspark.run_job("recommend", spark, **paths, **options)


def stored_ratings(model):
    """As the model uses them: a centred rating for each user and item."""
    items = np.array(model.catalogue.ids.to_pylist())
    return {
        (row.user_id, item): rating
        for row in model.histories.frame.collect()
        for item, rating in zip(
            items[np.frombuffer(row["items"], np.int32)],
            np.frombuffer(row["ratings"], np.float32),
            strict=True,
        )
    }


@pytest.fixture(scope="module")
def days(spark, table, tmp_path_factory):
    """Day 1 is small. Day 2 brings a user and an item, and changes ratings. Day 3 is large."""
    folder = tmp_path_factory.mktemp("days")
    is_late = (table["item_id"] == "7") | (table["user_id"] == "person-0003")
    early = table[~is_late]
    late = table[is_late].groupby(table["item_id"] == "7").head(4)
    changed = early[:5].assign(rating=[1, 2, 3, 4, 5])
    parts = [early[:-212], early[-212:-210], pd.concat([late, changed]), early[-210:]]
    records = [run(spark, folder, "0", parts[0], discovery=0.6, objective="ranking", **QUICK)]
    for day in (1, 2, 3):
        records.append(run(spark, folder, str(day), parts[day], load=folder / str(day - 1)))
    every = pd.concat(parts).drop_duplicates(PAIR, keep="last")
    run(spark, folder, "all", every, discovery=0.6, objective="ranking", **QUICK)
    return folder, records, parts


def test_three_updates_score_soften_and_list_as_one_run_on_all_the_ratings(spark, days):
    folder = days[0]
    updated, once = (pd.read_parquet(folder / name / "items") for name in ("3", "all"))
    pd.testing.assert_frame_equal(*(t.set_index("item_id").sort_index() for t in (updated, once)))
    updated, once = (polarspark.load_model(spark, folder / name) for name in ("3", "all"))
    assert stored_ratings(updated) == stored_ratings(once)
    assert len(set(stored_ratings(once).values())) > 20  # they are softened
    assert by_user(updated.recommend(5)) == by_user(once.recommend(5))


def test_the_factors_stay_until_the_ratings_have_drifted(days):
    folder, records, parts = days
    assert [record["update"]["refitted"] for record in records[1:]] == [False, False, True]
    assert records[1]["update"]["drift"] == pytest.approx(2 / len(parts[0]), abs=1e-6)
    assert [record["update"]["unfitted_items"] for record in records[1:]] == [0, 1, 0]
    first, later = (polarspark.load_local_model(folder / name) for name in ("0", "2"))
    np.testing.assert_array_equal(first.ranker.scorer.items, later.ranker.scorer.items)
    listed = pd.read_parquet(folder / "1/recommendations")
    assert set(listed["user_id"]) == set(parts[1]["user_id"])


def test_a_model_that_was_not_refitted_counts_and_softens_all_its_ratings(spark, days):
    folder, _, parts = days
    rows = pd.concat(parts[:3]).drop_duplicates(PAIR, keep="last")
    ratings = polarspark.read_ratings(spark, spark.createDataFrame(rows))
    softened = polarspark.depolarize(
        ratings, polarspark.detect_polarization(ratings), discovery=0.6
    )
    expected = softened.toPandas().set_index(PAIR)["rating"]
    model = polarspark.load_model(spark, folder / "2")
    assert stored_ratings(model) == pytest.approx(((expected - 3) / 2).to_dict(), abs=1e-6)
    likes = ((expected - 3) / 2).clip(0).groupby("item_id").sum() / rows["user_id"].nunique()
    hotlist = dict(zip(model.catalogue.ids.to_pylist(), model.ranker.hotlist, strict=True))
    assert hotlist == pytest.approx(likes.to_dict(), abs=1e-5)
    pairs = spark.createDataFrame([("person-0001", "7")], PAIR)
    assert not model.predict(pairs).first().known


def test_drift_and_a_clash_of_strategies_are_reported(spark, days, tmp_path):
    folder, _, parts = days
    options = {"load": folder / "2", "strategy": "bridge", "refit": "never", "rank": 9}
    record = run(spark, tmp_path, "out", parts[3], **options)
    said = " ".join(record["findings"])
    assert record["update"]["refit_due"]
    assert "A refit is due" in said
    assert "fitted under PrCP" in said
    assert "--rank is not used" in said
    with pytest.raises(InputError, match="not the scale of the saved model"):
        run(spark, tmp_path, "wider", parts[3], load=folder / "2", scale="1:10")


@pytest.mark.smoke
def test_the_dial_is_kept_from_night_to_night(spark, table, tmp_path):
    options = {"strategy": "bridge", "outside": "taste", "discovery": 0.5, "top_k": 4, **QUICK}
    run(spark, tmp_path, "0", table[20:], **options)
    new = pd.concat([table[:20], table[:1].assign(item_id="new")])
    record = run(spark, tmp_path, "1", new, load=tmp_path / "0", top_k=4)
    assert (record["outside"], record["bridge"]["share_asked"]) == ("taste", 0.5)
    local, lists = polarspark.load_local_model(tmp_path / "1"), tmp_path / "1/recommendations"
    for user, rows in pd.read_parquet(lists).sort_values("rank").groupby("user_id"):
        own = pd.concat([table, new]).query("user_id == @user").set_index("item_id")["rating"]
        listed = local.recommend(own.to_dict(), 4)
        assert [(each.item_id, each.opposite) for each in listed] == list(
            zip(rows["item_id"], rows["opposite"], strict=True)
        ), user


def test_ratings_that_the_model_has_already_are_no_drift(spark, days):
    model = polarspark.load_model(spark, days[0] / "0")
    assert polarspark.update_model(model, spark.createDataFrame(days[2][0])).record.drift == 0


def test_the_library_keeps_the_rule_and_never_softens_twice(spark, table):
    old, new = (spark.createDataFrame(part) for part in (table[20:], table[:20]))
    items = polarspark.detect_polarization(old).withColumnRenamed("histogram", "hidden")
    items = items.selectExpr("item_id", "gap", "mean", "n_ratings", "0.9d AS polarization")
    model = polarspark.fit(polarspark.depolarize(old, items, scale="1:5"), "popular")
    softened = polarspark.depolarize(new, items, scale="1:5")
    expected = {(row[0], row[1]): (row.rating - 3) / 2 for row in softened.collect()}
    for later in (model.fold_in(softened), polarspark.update_model(model, new)):
        found = stored_ratings(later)  # scores that the user made are not replaced
        assert {pair: found[pair] for pair in expected} == pytest.approx(expected)
    with pytest.raises(InputError, match="these are clicks"):
        polarspark.update_model(model, new.drop("rating"))


def test_the_hotlist_goes_on_fading_and_ignores_a_stray_time(spark):
    columns = "user_id int, item_id string, timestamp timestamp"
    old = [(user, "old", datetime(2020, 1, 1)) for user in (1, 2, 3)]
    new = [(4, "new", datetime(2020, 1, 21)), (4, "stray", datetime(2061, 1, 1)), old[0]]
    model = polarspark.fit(spark.createDataFrame(old, columns), "popular", half_life=10)
    model = polarspark.update_model(model, spark.createDataFrame(new, columns))
    listed = model.to_local().recommend([], k=2)
    assert [(each.item_id, each.score) for each in listed] == [("new", 1 / 4), ("old", 3 / 16)]


def test_counts_add_up_and_ids_may_outgrow_their_type(spark):
    columns = ["user_id", "item_id", "count"]
    model = polarspark.fit(spark.createDataFrame([(1, 1, 2), (2, 2, 8)], columns), "popular")
    new = spark.createDataFrame([(1, "1", 10), (1, "b", 4)], columns)
    weights = stored_ratings(polarspark.update_model(model, new))
    # The typical count is 4, which weighs 1. So 12 weighs log2(1 + 3).
    assert (weights[1, "1"], weights[1, "b"]) == pytest.approx((2, 1))


@pytest.mark.parametrize("name", ["als", "item-knn", "user-knn", "content", "ease"])
def test_a_model_of_format_1_takes_new_ratings_and_says_what_it_lacks(
    spark, name, tmp_path, caplog
):
    shutil.copytree(ROOT / "tests/fixtures/recommenders-v1" / name, tmp_path / "old")
    old = polarspark.load_model(spark, tmp_path / "old")
    assert "stored no strategy" in caplog.text
    first = old.catalogue.ids[0].as_py()
    new = spark.createDataFrame([("ann", first, 5), ("ann", 777, 4)], [*PAIR, "rating"])
    polarspark.update_model(old, new).save(tmp_path / "new")
    assert json.loads((tmp_path / "new/model.json").read_text())["format_version"] == 2
    model = polarspark.load_model(spark, tmp_path / "new")
    assert (model.strategy, model.record.is_from_format_1) == (None, True)
    added = {("ann", first): 1, ("ann", 777): 0.5}
    assert stored_ratings(model) == stored_ratings(old) | added
    assert len(by_user(model.recommend(3, users=["ann"], explain=True))["ann"]) == 3
