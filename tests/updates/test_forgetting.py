"""A forgotten user is in no file of the model and in no count."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import polarspark
from polarspark import InputError
from polarspark.kernels.ids import hash_ids
from tests.planted import by_user

GONE = "person-0005"


def holds_user(folder):
    """Whether any file has the id or its hash, compressed or not."""
    key = hash_ids(pa.array([GONE]))
    raw = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    histories = pd.read_parquet(folder / "model/histories")
    return [
        GONE.encode() in (folder / "model/arrays.npz").read_bytes(),
        key.tobytes() in (folder / "model/arrays.npz").read_bytes(),
        GONE in set(histories["user_id"]) or GONE.encode() in raw or key.tobytes() in raw,
    ]


@pytest.mark.smoke
def test_the_job_leaves_no_trace_in_the_pool_the_dials_or_the_counts(spark, table, tmp_path):
    table.to_csv(tmp_path / "ratings.csv", index=False)
    (tmp_path / "dials.csv").write_text(f"user_id,discovery\n{GONE},0.9\nperson-0006,0.1\n")
    (tmp_path / "users.csv").write_text(f"user_id\n{GONE}\nstranger\n")
    options = {"model": "user-knn", "discovery_table": tmp_path / "dials.csv"}
    before, after = tmp_path / "before", tmp_path / "after"
    polarspark.run_job("recommend", spark, input=tmp_path / "ratings.csv", output=before, **options)
    record = polarspark.run_job(
        "forget", spark, load=before, users=tmp_path / "users.csv", output=after
    )
    assert (holds_user(before), holds_user(after)) == ([True] * 3, [False] * 3)
    assert record["forget"] == {"named": 2, "forgotten": 1}
    model, rest = polarspark.load_local_model(after), table[table["user_id"] != GONE]
    histograms = pd.crosstab(rest["item_id"], rest["rating"]).loc[model.item_scores.ids.to_pylist()]
    np.testing.assert_array_equal(model.item_scores.histograms, histograms)
    assert model.catalogue.counts.sum() == model.ranker.scorer.pool.nnz == len(rest)
    assert model.softening.dials.settings.tolist() == [0.1]


def test_factors_stay_unless_a_refit_is_asked_for(spark, table):
    def fitted(rows):
        model = polarspark.fit_als(spark.createDataFrame(rows), rank=4, iterations=2)
        return polarspark.add_dial(model)

    model, without = fitted(table), fitted(table[table["user_id"] != GONE])
    lists = by_user(model.recommend(5))
    del lists[GONE]
    assert by_user(polarspark.forget_users(model, [GONE]).recommend(5)) == lists
    refitted = polarspark.forget_users(model, [GONE], refit="always")
    np.testing.assert_allclose(refitted.ranker.scorer.items, without.ranker.scorer.items, atol=1e-4)
    np.testing.assert_array_equal(refitted.outside.item_sides, without.outside.item_sides)
    with pytest.raises(InputError, match="all of the model's users"):
        polarspark.forget_users(model, table["user_id"].tolist())


def test_a_model_of_content_needs_its_items_to_be_refitted(spark, table, tmp_path):
    details = pd.DataFrame({"item_id": np.arange(1, 63).astype(str), "genres": ["a", "b"] * 31})
    details.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "users.csv").write_text(f"user_id\n{GONE}\n")
    ratings, items = map(spark.createDataFrame, (table, details))
    polarspark.fit(ratings, "content", items=items).save(tmp_path / "old")
    options = {"load": tmp_path / "old", "users": tmp_path / "users.csv", "refit": "always"}
    with pytest.raises(InputError, match="needs the items' text or genres"):
        polarspark.run_job("forget", spark, output=tmp_path / "new", **options)
    record = polarspark.run_job(
        "forget", spark, output=tmp_path / "new", items=tmp_path / "items.csv", **options
    )
    assert record["model"] | {"users": 149, "items": 62} == record["model"]
    assert record["findings"][1].startswith("Nothing that the model has learnt rests on")
