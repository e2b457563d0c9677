import numpy as np
import pandas as pd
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
    for row in means.join(camps.items, "item_id").dropna(subset="lean").collect():
        assert row.lean == pytest.approx(row["1"] - row["0"])
        assert row.consensus == pytest.approx(min(row["0"], row["1"]))


@pytest.mark.smoke
def test_the_dial_delivers_the_best_of_the_other_side(spark, divided):
    _, model, camps = divided
    table = spark.createDataFrame([(1, 0.0), (2, 1.0)], ["user_id", "discovery"])
    lists = polarspark.bridge(model, 10, camps=camps, discovery=0.3, discovery_table=table)
    everything, bridged = by_user(model.recommend(90)), by_user(lists, "item_id", "opposite")
    items = camps.items.dropna(subset="lean").collect()
    for user, _, camp, _ in camps.users.dropna(subset="camp").collect():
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


def opposite_items(lists):
    return {
        user: [i for i, flag in own if flag]
        for user, own in by_user(lists, "item_id", "opposite").items()
    }


def test_without_stable_camps_auto_goes_by_taste_and_camps_is_an_error(divided, caplog):
    _, model, _ = divided
    report = dial_report(polarspark.bridge(model, min_explained=1), 10)
    assert report["share_delivered"] == pytest.approx(0.3, abs=0.01)
    assert "goes by taste" in caplog.text
    assert "No stable camps" in caplog.text
    for outside, cure in (("camps", 'outside="taste"'), ("genres", "items="), ("labels", "item_l")):
        with pytest.raises(polarspark.InputError, match=cure):
            polarspark.bridge(model, outside=outside, min_explained=1)


def test_labels_of_users_or_of_items_give_the_other_side(spark, divided):
    _, model, camps = divided
    # Items 1, 4, 7... speak for the town, and 3, 6, 9... for the country.
    town_camp = int(camps.items.where("item_id = 1").first().lean > 0)
    is_town = {
        row.user_id: row.camp == town_camp for row in camps.users.dropna(subset="camp").collect()
    }
    users = [(float(user), "town" if town else "country") for user, town in is_town.items()]
    items = [(item, ["country", "town", "neutral"][item % 3]) for item in range(1, 91)]
    for labels in (
        {"user_labels": spark.createDataFrame(users, ["user_id", "label"])},
        {"item_labels": spark.createDataFrame(items, ["item_id", "label"])},
    ):
        found = opposite_items(polarspark.bridge(model, sides=["town", "country"], **labels))
        is_right = [i % 3 == (0 if is_town[user] else 1) for user in is_town for i in found[user]]
        assert len(is_right) == pytest.approx(3 * len(is_town), rel=0.02)
        assert sum(is_right) > 0.97 * len(is_right)


@pytest.mark.parametrize(
    ("outside", "model"), [("auto", "ease"), ("taste", "popular"), ("genres", "als")]
)
def test_the_dial_leads_out_of_a_bubble_of_clicks(spark, outside, model):
    group, topic = np.arange(200) % 2, np.arange(80) % 2
    chance = np.where(group[:, None] == topic, 0.4, 0.03)
    users, items = np.nonzero(np.random.default_rng(0).random(chance.shape) < chance)
    clicks = spark.createDataFrame(pd.DataFrame({"user_id": users, "item_id": items}))
    genres = spark.createDataFrame([(i, "ab"[i % 2]) for i in range(80)], ["item_id", "genres"])
    fitted = polarspark.fit(clicks, model, items=genres, rank=2, iterations=2)
    lists = polarspark.bridge(fitted, outside=outside).toPandas()
    is_foreign = lists["user_id"] % 2 != lists["item_id"] % 2
    assert lists["opposite"].mean() == pytest.approx(0.3, abs=0.005)
    assert is_foreign[lists["opposite"]].mean() > 0.85
