"""Each model against an independent version of it."""

from datetime import datetime

import numpy as np
import pytest
from pyspark.sql import functions as F
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

import polarspark
from polarspark import InputError
from tests.planted import by_user


def matrix(world, model):
    ratings = world[0].toPandas().pivot(index="user_id", columns="item_id", values="rating")
    return ratings[model.histories.catalogue.ids.to_pylist()[:72]].to_numpy()


def test_item_knn_keeps_the_nearest_by_cosine(world, fitted):
    model = fitted("item-knn", similarity="cosine", neighbours=4)
    alike = cosine_similarity(np.nan_to_num(matrix(world, model)).T) - np.eye(72)
    weights = model.ranker.scorer.weights
    np.testing.assert_allclose(weights.data.reshape(72, 4), -np.sort(-alike)[:, :4], atol=1e-5)
    np.testing.assert_allclose(weights.data, alike[weights.nonzero()], atol=1e-5)


def test_ease_is_a_ridge_regression_on_the_other_items(world, fitted):
    model = fitted("ease", ease_items=60, new_items=True)
    likes = np.nan_to_num((matrix(world, model)[:, :60] - 3) / 2).clip(0)
    ridge = Ridge(model.options.ease_regularization, fit_intercept=False).fit(
        likes[:, 1:], likes[:, 0]
    )
    np.testing.assert_allclose(model.ranker.scorer.weights[:, 0], [0, *ridge.coef_], atol=1e-5)


def test_a_new_item_is_reached_through_its_content(fitted):
    assert by_user(fitted("content").similar_items([3], 2), "similar_item_id")[3].count((999,))
    borrowing = fitted("ease", ease_items=60, new_items=True)
    assert borrowing.recommend(30).where("item_id = 999 and score > 0").count() > 0


@pytest.mark.jvm
@pytest.mark.parametrize("objective", ["rating", "ranking"])
def test_folded_in_factors_are_those_of_mllib(spark, world, objective):
    from pyspark.ml.recommendation import ALS

    from polarspark.kernels.recommend.als import Loss
    from polarspark.kernels.recommend.scorers import Factors
    from tests.planted import as_users

    ranks = objective == "ranking"
    target = world[0].withColumn("rating", (F.col("rating") - 3) / 2 if ranks else F.col("rating"))
    stock = ALS(
        rank=4,
        maxIter=2,
        implicitPrefs=ranks,
        alpha=2,
        userCol="user_id",
        itemCol="item_id",
        seed=1,
    )
    stock = stock.setNumBlocks(1).fit(target)
    users, items = (
        np.float32([r[1] for r in sorted(f.collect())])
        for f in (stock.userFactors, stock.itemFactors)
    )
    ratings = world[0].toPandas().pivot(index="user_id", columns="item_id", values="rating")
    ours = Factors(items, Loss(objective, 0.1, 2)).profile(as_users((ratings.to_numpy() - 3) / 2))
    np.testing.assert_allclose(ours, users, atol=1e-3)


@pytest.mark.jvm
@pytest.mark.parametrize("options", [{}, {"nonnegative": True}], ids=str)
def test_both_solvers_fit_ratings_equally_well(world, fitted, options):
    def rmse(solver):
        model = fitted("als", objective="rating", solver=solver, iterations=15, **options)
        scored = model.predict(world[0]).join(world[0], ["user_id", "item_id"])
        return scored.selectExpr("sqrt(avg(pow(score - rating, 2)))").first()[0]

    assert rmse("arrow") == pytest.approx(rmse("mllib"), rel=0.03)


@pytest.mark.parametrize("solver", ["arrow", pytest.param("mllib", marks=pytest.mark.jvm)])
def test_order_partitioning_and_id_type_change_nothing(world, fitted, solver):
    ids = [F.col(name).cast("string").alias(name) for name in ("user_id", "item_id")]
    mixed = world[0].select(*ids, "rating").orderBy(F.rand(1)).repartition(3)
    again = polarspark.fit_als(mixed, rank=6, iterations=2, solver=solver, objective="ranking")
    lists = by_user(fitted("als", solver=solver).recommend(5))
    assert by_user(again.recommend(5)) == {str(u): list(map(str, its)) for u, its in lists.items()}


def test_collecting_factors_in_turns_changes_nothing(world, fitted, monkeypatch):
    whole = fitted("als").ranker.scorer.items
    monkeypatch.setattr("polarspark.recommend.als_arrow._BYTES_A_TURN", 1000)
    in_turns = polarspark.fit_als(
        world[0], rank=6, iterations=2, solver="arrow", objective="ranking"
    )
    np.testing.assert_array_equal(in_turns.ranker.scorer.items, whole)


@pytest.mark.jvm
def test_mllib_copes_with_few_items_and_users_who_liked_nothing(spark):
    rows = [("a", "x", 5), ("a", "y", 4), ("b", "y", 5), ("c", "z", 1), ("d", "z", 2)]
    ratings = spark.createDataFrame(rows, "user_id string, item_id string, rating int")
    model = polarspark.fit_als(ratings, objective="ranking", iterations=2, solver="mllib")
    lists = by_user(model.recommend(2))
    assert lists == {"a": ["z"], "b": ["x", "z"], "c": ["y", "x"], "d": ["y", "x"]}


def test_the_hotlist_of_clicks_decays_with_time(spark):
    old, new = datetime(2020, 1, 1), datetime(2020, 1, 21)
    rows = [(1, "old", old), (2, "old", old), (3, "old", old), (4, "new", new)]
    clicks = spark.createDataFrame(rows, "user_id int, item_id string, timestamp timestamp")
    lists = polarspark.fit(clicks, "popular", half_life=10).recommend(2, users=[9])
    assert by_user(lists, "item_id", "score")[9] == [("new", 1 / 4), ("old", 3 / 16)]


def test_a_known_user_keeps_earlier_ratings_when_folded_in(spark, world, fitted):
    new = spark.createDataFrame([(999, 1, 5), (999, -5, 2)], "user_id int, item_id int, rating int")
    assert by_user(fitted("als").fold_in(new).recommend(5, users=new)) == {999: [2]}


@pytest.mark.parametrize("by", ["attributes", "explanations"])
def test_diversifying_changes_all_but_the_best_item(world, fitted, by):
    plain, diverse = (by_user(fitted("als").recommend(4, diversify=how)) for how in ("none", by))
    assert all(
        plain[u][0] == diverse[u][0] and len(plain[u]) == len(set(diverse[u])) for u in plain
    )
    assert all(world[2][user].isdisjoint(items) for user, items in diverse.items())
    topics = [
        sum(len({(item - 1) // 3 % 12 for item in its}) for its in each.values())
        for each in (plain, diverse)
    ]
    assert topics[1] > topics[0] if by == "attributes" else diverse != plain


def test_group_lists_match_a_brute_force_version(spark, world, fitted):
    model = fitted("als", objective="rating", nonnegative=True, new_items=True)
    members = [("g", 1), ("g", 2), ("g", 3), ("g", -1), ("strangers", -1), ("empty", None)]
    groups = spark.createDataFrame(members, "group_id string, user_id long")
    lists = by_user(polarspark.recommend_for_groups(model, groups, top_k=4), "item_id", "score")
    unseen = sorted({*range(1, 73), 999} - world[2][1] - world[2][2] - world[2][3])
    pairs = spark.createDataFrame(
        [(u, i) for u in (1, 2, 3) for i in unseen], ["user_id", "item_id"]
    )
    scores = (
        model.predict(pairs).toPandas().pivot(index="user_id", columns="item_id", values="score")
    )
    unit = (scores.clip(1, 5) - 1) / 4
    best = (0.8 * unit.mean() + 0.2 * (1 - (unit.max() - unit.min()))).nlargest(4)
    assert dict(lists["g"]) == pytest.approx(best.to_dict(), abs=1e-5)
    assert (
        lists["empty"]
        == lists["strangers"]
        == by_user(model.recommend(4, users=[-1]), "item_id", "score")[-1]
    )
    on_the_spot = polarspark.recommend_for_group(model, [1, 2, 3], top_k=4).orderBy("rank")
    assert [row.item_id for row in on_the_spot.collect()] == list(best.index)


def test_limits_are_refused_by_name(world, fitted, monkeypatch):
    with pytest.raises(InputError, match="ease_items="):
        polarspark.fit(world[0], "ease", ease_items=10**6)
    with pytest.raises(InputError, match="needs the items' text"):
        polarspark.fit(world[0], "content")
    monkeypatch.setattr("polarspark.recommend.item_pairs.MAX_PRODUCTS", 100)
    with pytest.raises(InputError, match="products, over the limit"):
        polarspark.fit(world[0], "item-knn")
    monkeypatch.setattr("polarspark.engine.memory.total_bytes", lambda: 30_000)
    with pytest.raises(InputError, match='Use solver="mllib"'):
        polarspark.fit_als(world[0], solver="arrow", rank=8)
