"""The dial on candidates from elsewhere."""

import numpy as np
import pandas as pd
import pytest

import polarspark
from polarspark import InputError
from tests.planted import by_user


@pytest.mark.parametrize("outside", ["camps", "taste", "genres"])
def test_given_a_models_every_score_it_gives_the_lists_of_bridge(spark, world, fitted, outside):
    model, (ratings, items, _) = fitted("als"), world
    dials = spark.createDataFrame([(1, 0.0), (2, 1.0)], ["user_id", "discovery"])
    block = spark.createDataFrame([(None, 3), (4, 5)], "user_id long, item_id long")
    options = {"discovery": 0.35, "outside": outside, "discovery_table": dials, "block": block}
    columns = ("item_id", "opposite", "discovery", "shortfall")
    ours = polarspark.rerank(ratings, model.recommend(72), 5, items=items, **options)
    assert by_user(ours, *columns) == by_user(polarspark.bridge(model, 5, **options), *columns)


@pytest.mark.smoke
def test_a_worked_example_with_labels(spark, tmp_path):
    files = {
        "input": "user,item,rating\nann,left 1,5\nann,right 1,1\nbob,right 1,5\nbob,left 2,2\n",
        "item_labels": "item_id,label\nleft 1,L\nleft 2,L\nright 1,R\nnew right,R\n",
        "candidates": "user_id,item_id,score\n"
        "ann,left 1,9e9\nann,left 2,1000000003\nann,plain,1000000002\nann,new right,1000000001\n"
        "ann,left 2,7\nann,right 1,oops\nbob,plain,2\nbob,new right,3\ncy,right 1,-1\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    paths = {name: tmp_path / f"{name}.csv" for name in files} | {"output": tmp_path / "out"}
    record = polarspark.run_job("rerank", spark, **paths, top_k=2, discovery=0.5, max_unreadable=1)
    lists = pd.read_parquet(tmp_path / "out/recommendations").sort_values(["user_id", "rank"])
    assert list(map(list, lists.drop(columns="discovery").to_numpy())) == [
        ["ann", "left 2", 1000000003, 1, False, 0, 1],
        ["ann", "new right", 1000000001, 2, True, 0, 3],
        ["bob", "new right", 3, 1, False, 1, 1],
        ["bob", "plain", 2, 2, False, 1, 2],
        ["cy", "right 1", -1, 1, False, 1, 1],
    ]
    assert record["rerank"] == {"share_changed": 0.2, "users": 3, "without_ratings": 1}
    assert record["bridge"]["users_short"] == 2


def test_candidates_with_other_ids_are_refused(spark, world):
    candidates = spark.createDataFrame([(1, "isbn-1", 1.0)], ["user_id", "item_id", "prediction"])
    with pytest.raises(InputError, match="such as isbn-1"):
        polarspark.rerank(world[0], candidates)


def test_the_exported_vectors_give_the_models_scores(spark, fitted, tmp_path):
    model = fitted("als", objective="rating", nonnegative=True, new_items=True)
    model.save(tmp_path / "model")
    polarspark.run_job("export", spark, load=tmp_path / "model", output=tmp_path / "out")
    users, items = (
        pd.read_parquet(tmp_path / f"out/{name}_factors").set_index(f"{name}_id")["factors"]
        for name in ("user", "item")
    )
    lists = model.recommend(73).toPandas()
    products = np.stack(users[lists["user_id"]]) * np.stack(items[lists["item_id"]])
    assert 999 in set(lists["item_id"])  # nobody rated it, and it borrows its vector
    np.testing.assert_allclose(products.sum(axis=1), lists["score"], atol=1e-4)
    with pytest.raises(InputError, match="has no factors"):
        fitted("popular").item_factors.count()
