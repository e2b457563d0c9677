"""What every model promises."""

import math

import pytest
from pyspark.sql import functions as F

import polarspark
from tests.planted import by_user

VARIANTS = {
    "als": ("als", {}),
    "als rating": ("als", {"objective": "rating", "nonnegative": True, "new_items": True}),
    "popular": ("popular", {}),
    "item-knn": ("item-knn", {}),
    "user-knn": ("user-knn", {}),
    "content": ("content", {}),
    "ease": ("ease", {"ease_items": 60, "new_items": True}),
}


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, fitted):
    name, options = VARIANTS[request.param]
    return fitted(name, **options)


@pytest.fixture(scope="module")
def lists(model):
    return by_user(model.recommend(5, explain=True), "item_id", "score", "rank", "explanation")


@pytest.mark.smoke
def test_each_user_gets_the_best_k_unseen(spark, world, model, lists):
    seen, known = world[2], model.histories.catalogue.ids.to_pylist()
    pairs = [(user, item) for user in (1, 2, 999) for item in known]
    scores = model.predict(spark.createDataFrame(pairs, "user_id long, item_id long")).collect()
    assert lists.keys() == seen.keys()
    for user, rows in lists.items():
        assert [row[2] for row in rows] == list(range(1, min(5, len(set(known) - seen[user])) + 1))
        assert seen[user].isdisjoint(row[0] for row in rows)
    for user in (1, 2, 999):
        unseen = [r.score for r in scores if r.user_id == user and r.item_id not in seen[user]]
        assert [row[1] for row in lists[user]] == pytest.approx(sorted(unseen)[::-1][:5], abs=1e-5)


def test_explanations_sum_to_the_score(world, model, lists):
    seen = world[2]
    for user, rows in lists.items():
        for item, score, _, reasons in rows:
            assert sum(reason.contribution for reason in reasons) == pytest.approx(score, abs=2e-4)
            named = {reason[0] for reason in reasons[:-1]}
            if model.options.model == "user-knn":
                assert all(item in seen[neighbour] and neighbour != user for neighbour in named)
            else:
                assert named <= seen[user]


def test_unknown_users_get_the_hotlist(world, model):
    liked = world[0].groupBy("item_id").agg(F.sum(F.greatest(F.col("rating") - 3, F.lit(0))))
    likes = dict(liked.collect())
    cold = by_user(model.recommend(5, users=[-1]))[-1]
    assert [likes[item] for item in cold] == sorted(likes.values())[::-1][:5]


def test_unknown_pairs_and_items_get_a_number(spark, model):
    pairs = spark.createDataFrame([(-1, 1), (1, -1), (-1, -1)], "user_id int, item_id int")
    rows = model.predict(pairs).collect()
    assert len(rows) == 3
    assert all(math.isfinite(row.score) and (row.item_id > 0 or not row.known) for row in rows)
    similar = by_user(model.similar_items([1, -1], 3), "similar_item_id", "score")
    assert [score for _, score in similar[-1]] == [0, 0, 0]
    assert len({item for item, _ in similar[1]} - {1}) == 3


def test_a_saved_model_gives_the_same_lists(spark, model, lists, tmp_path):
    model.save(tmp_path / "model")
    loaded = polarspark.load_model(spark, tmp_path / "model")
    again = by_user(loaded.recommend(5, explain=True), "item_id", "score", "rank", "explanation")
    assert again.keys() == lists.keys()
    for user, rows in lists.items():  # a score's last bit depends on the user's place in a block
        assert again[user] == [(row[0], pytest.approx(row[1]), *row[2:]) for row in rows]


def test_a_new_user_is_scored_like_their_twin(world, model, lists):
    twin = world[0].where("user_id = 7").withColumn("user_id", F.lit("new"))
    folded = by_user(model.fold_in(twin).recommend(5))
    assert folded.keys() == {"new", *map(str, lists)}
    assert folded["8"] == [row[0] for row in lists[8]]
    shared = set(folded["new"]) & {row[0] for row in lists[7]}
    assert len(shared) >= (4 if model.options.model == "user-knn" else 5)  # 7 is a neighbour now
