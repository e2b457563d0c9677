import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import polarspark
from polarspark import InputError
from polarspark.divides import population
from polarspark.divides.labels import read_labels
from polarspark.report.camps import describe

PARTY = np.array(list("ABC"))[np.arange(240) % 3]


@pytest.fixture(scope="module")
def votes():
    """Three parties with ten motions each, then three that all back and three that all reject."""
    rng = np.random.default_rng(0)
    backing = np.where(np.arange(240)[:, None] % 3 == np.arange(30) % 3, 0.92, 0.08)
    backing = np.column_stack([backing, np.tile([0.9] * 3 + [0.1] * 3, (240, 1))])
    is_cast = rng.random(backing.shape) < 0.9
    is_cast[:9, 5:] = False
    users, items = np.nonzero(is_cast)
    ratings = np.where(rng.random(len(users)) < backing[users, items], 1.0, -1.0)
    return pd.DataFrame({"user_id": users, "item_id": items, "rating": ratings})


@pytest.mark.smoke
def test_the_job_finds_three_blocs_and_its_tables_equal_a_count_by_hand(spark, votes, tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("input", "items", "user_labels")}
    votes.to_csv(paths["input"], index=False)
    texts = [f"Motion {n}: <b>{'a long text ' * 20}</b> end" for n in range(36)]
    pd.DataFrame({"item_id": range(36), "text": texts}).to_csv(paths["items"], index=False)
    labels = pd.DataFrame({"user_id": np.arange(240.0), "party": PARTY})  # 7.0 is user 7
    labels.to_csv(paths["user_labels"], index=False)
    record = polarspark.run_job("camps", spark, output=tmp_path / "out", **paths)
    users, items, blocs, bloc_items, label_items = (
        pd.read_parquet(tmp_path / "out" / name)
        for name in ("users", "items", "blocs", "bloc_items", "label_items")
    )
    users = users.astype({"user_id": int}).sort_values("user_id")
    assert record["blocs"] == 3
    assert users["bloc"].isna().tolist() == [True] * 9 + [False] * 231
    assert adjusted_rand_score(PARTY[9:], users["bloc"][9:]) == 1
    assert blocs["n_users"].tolist() == [77, 77, 77]
    said = " ".join(record["findings"])
    assert "Three blocs of 77, 77 and 77 users" in said
    assert "9 of 240 users have fewer than 7 votes" in said

    by_bloc = votes.merge(users).groupby(["bloc", "item_id"])["rating"]
    expected = by_bloc.agg(
        n_ratings="size",
        mean="mean",
        share_low=lambda ratings: (ratings < 0).mean(),
        share_high=lambda ratings: (ratings > 0).mean(),
    )
    found = bloc_items.astype({"item_id": int}).set_index(["bloc", "item_id"]).sort_index()
    np.testing.assert_allclose(found[expected.columns], expected)
    assert found.query("item_id < 30 and mean > 0")["distinctive"].all()
    assert not found.query("item_id >= 30")["distinctive"].any()

    items = items.astype({"item_id": int}).sort_values("item_id")
    verdicts = ["divisive"] * 30 + ["accepted by all"] * 3 + ["rejected by all"] * 3
    assert (items["verdict"].tolist(), items["title"].tolist()) == (verdicts, texts)
    assert set(label_items["label"]) == set("ABC")
    first = votes.query("item_id == 0")
    a, b = (first["rating"][PARTY[first["user_id"]] == name] for name in "AB")
    row, margin = items.iloc[0], 1.96 * np.hypot(stats.sem(a), stats.sem(b))
    assert (row.label_mean_A, row.label_gap) == pytest.approx((a.mean(), b.mean() - a.mean()))
    assert row.label_gap_high - row.label_gap == pytest.approx(margin, rel=0.05)
    page = (tmp_path / "out/report.html").read_text()
    assert texts[35].replace("<", "&lt;").replace(">", "&gt;") in page


def test_a_continuum_has_a_stable_axis_and_one_bloc(spark):
    rng = np.random.default_rng(0)
    answers = rng.normal(size=(300, 1)) * rng.normal(0, 1, 20) + rng.normal(3, 0.6, (300, 20))
    table = pd.DataFrame(answers.round().clip(1, 5)).stack().reset_index()
    table.columns = ["user_id", "item_id", "rating"]
    camps = polarspark.find_camps(spark.createDataFrame(table))
    assert (camps.stable, camps.n_blocs) == (True, 1)
    assert "one continuum" in repr(camps)
    assert camps.blocs.collect() == [(0, 300)]
    assert not camps.bloc_item_table["distinctive"].to_numpy().any()
    assert "Common ground" in camps._repr_html_()


@pytest.mark.smoke
@pytest.mark.parametrize("columns", [["user_id", "item_id", "rating"], ["user_id", "item_id"]])
def test_camps_fitted_on_a_sample_count_everyone(spark, votes, monkeypatch, columns):
    two = votes[(votes["user_id"] % 3 < 2) & (votes["user_id"] > 8)]
    two = two if "rating" in columns else two.query("rating > 0")
    monkeypatch.setattr(population, "SAMPLE_RATINGS", len(two) // 2)
    monkeypatch.setattr(population, "_MIN_SAMPLE_USERS", 1)
    labels = spark.createDataFrame(pd.DataFrame({"user_id": range(240), "label": PARTY}))
    camps = polarspark.find_camps(spark.createDataFrame(two[columns]), user_labels=labels)
    assert camps.population.is_sampled
    assert camps.label_totals.sizes.tolist() == [77, 77, 0]
    users, items = camps.users.toPandas(), camps.items.toPandas().set_index("item_id").sort_index()
    assert adjusted_rand_score(users["user_id"] % 3, users["camp"]) == 1
    assert (users["bloc"].dropna() == users["camp"][users["bloc"].notna()]).all()
    assert camps.divide.sizes == (77, 77)
    by_camp = two.merge(users).groupby(["item_id", "camp"])["rating"]
    if "rating" in columns:
        expected = by_camp.mean().unstack().diff(axis=1)[1]
    else:
        counts = by_camp.size().unstack(fill_value=0)
        expected = (counts[1] - counts[0]) / counts.sum(axis=1)
    np.testing.assert_allclose(items["lean"], expected)


def test_a_handful_of_ratings_has_no_groups_and_still_a_report(spark):
    rows = [(1, 1, 5.0), (1, 2, 1.0), (2, 1, 1.0), (3, 2, 4.0)]
    camps = polarspark.find_camps(spark.createDataFrame(rows, ["user_id", "item_id", "rating"]))
    assert (camps.stable, camps.n_blocs, len(camps.bloc_item_table)) == (False, 0, 0)
    assert {(row.camp, row.bloc) for row in camps.users.collect()} == {(None, None)}
    assert [section.title for section in describe(camps)[1]] == ["The people", "All items"]


def test_labels_name_two_sides_and_an_id_with_two_labels_has_none(spark):
    rows = [("1", "D"), ("2.0", " R"), ("3", "I"), ("4", "D"), ("4", "R"), ("5", "R"), ("5", "R")]
    table = spark.createDataFrame([*rows, ("6", "D")], ["user_id", "party"])
    labels = read_labels(spark, table, None)
    assert labels.names == ("D", "R", "I")
    assert labels.users.sides(pa.array(range(1, 8))).tolist() == [-1, 1, 0, 0, 1, -1, 0]
    with pytest.raises(InputError, match="one table has: D, R, I"):
        read_labels(spark, table, None, ("Dem", "Rep"))
