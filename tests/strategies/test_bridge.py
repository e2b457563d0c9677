import pytest

import polarspark
from polarspark.strategies.bridge import dial_report
from tests.planted import by_user


@pytest.fixture(scope="module")
def divided(spark):
    ratings, _ = polarspark.divided_population(spark, users=300, items=90)
    with polarspark.workspace():
        model = polarspark.fit_als(ratings, rank=6, iterations=2, solver="arrow")
        yield ratings, model, polarspark.find_camps(model.histories)


def test_camps_tables_agree_with_a_plain_aggregation(divided):
    ratings, _, camps = divided
    means = (
        ratings.join(camps.users, "user_id").groupBy("item_id").pivot("camp", [0, 1]).avg("rating")
    )
    for row in means.join(camps.items, "item_id").dropna().collect():
        assert row.lean == pytest.approx(row["1"] - row["0"])
        assert row.consensus == pytest.approx(min(row["0"], row["1"]))


@pytest.mark.smoke
def test_the_dial_delivers_the_best_of_the_other_side(spark, divided):
    _, model, camps = divided
    table = spark.createDataFrame([(1, 0.0), (2, 1.0)], ["user_id", "discovery"])
    lists = polarspark.bridge(model, 10, camps=camps, discovery=0.3, discovery_table=table)
    everything, bridged = by_user(model.recommend(90)), by_user(lists, "item_id", "opposite")
    items = camps.items.dropna().collect()
    for user, _, camp in camps.users.dropna().collect():
        against = {i.item_id for i in items if (2 * camp - 1) * i.lean + i.lean_error < -0.15 * 4}
        quota = {1: 0, 2: 10}.get(user, 3)
        for opposite, count in ((True, quota), (False, 10 - quota)):
            best = [item for item in everything[user] if (item in against) == opposite][:count]
            assert [item for item, flag in bridged[user] if flag == opposite] == best


def test_what_is_not_delivered_is_reported_as_short(divided):
    _, model, camps = divided
    report = dial_report(polarspark.bridge(model, 30, camps=camps, discovery=0.9), 30)
    assert report["users_short"] > 0
    assert report["share_delivered"] + report["share_short"] == pytest.approx(0.9, abs=1e-5)


def test_without_stable_camps_the_lists_are_plain(divided, caplog):
    _, model, _ = divided
    assert by_user(polarspark.bridge(model, min_explained=1)) == by_user(model.recommend())
    assert "No stable camps" in caplog.text
