"""The jobs around the recommender, from files to folders."""

import json

import pandas as pd
import pytest

import polarspark
from polarspark import InputError, cli
from polarspark.engine import runtime

QUICK = {"rank": 4, "iterations": 1}


@pytest.fixture(scope="module")
def ratings(tiny_inputs):
    return tiny_inputs / "ratings.csv"


def state(spark):
    sc = runtime.context(spark)
    listed = spark.conf.getAll if hasattr(spark.conf, "getAll") else spark.sql("SET").collect()
    settings = dict(listed), sc and sc.getCheckpointDir()
    return settings, set(sc._jsc.getPersistentRDDs().keys()) if sc else set()


def is_as_before(spark, before):
    """What earlier tests held may be freed at any time."""
    settings, cached = state(spark)
    return settings == before[0] and cached <= before[1]


@pytest.fixture(scope="module")
def result(spark, ratings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("main")
    (folder / "ratings.csv").write_text(ratings.read_text() + "1,1,four,0\n")
    (folder / "items.csv").write_text(
        "item_id,title\n" + "".join(f"{n},<b>$x^{n}$\n" for n in range(151))
    )
    before = state(spark)
    paths = {"input": (folder / "ratings.csv").as_uri(), "output": (folder / "out").as_uri()}
    polarspark.run_job("recommend", spark, **paths, items=folder / "items.csv", top_k=5, **QUICK)
    assert is_as_before(spark, before)
    return folder / "out"


@pytest.mark.smoke
def test_the_main_job(result, ratings):
    seen, lists = pd.read_csv(ratings, dtype=str), pd.read_parquet(result / "recommendations")
    assert list(lists) == ["user_id", "item_id", "score", "rank"]
    assert lists.groupby("user_id").size().to_dict() == dict.fromkeys(seen["userId"], 5)
    assert lists.merge(seen, left_on=["user_id", "item_id"], right_on=["userId", "movieId"]).empty
    assert pd.read_parquet(result / "items")["n_ratings"].sum() == len(seen)
    assert pd.read_parquet(result / "rejects")["row"].tolist() == [
        f"ratings.csv, line {len(seen) + 2}: 1,1,four,0"
    ]
    record = json.loads((result / "run.json").read_text())
    rejected = {"rating is not a number": 1}
    assert record["rows"] == {"read": len(seen) + 1, "used": len(seen), "rejected": rejected}
    page = (result / "report.html").read_text()
    assert "&lt;b&gt;$x^" in page
    assert "<b>" not in page


def test_new_users_are_folded_into_a_saved_model(spark, result, tmp_path):
    (tmp_path / "new.csv").write_text("user,item,rating\nann,1,5\nann,2,4\n")
    (tmp_path / "users.csv").write_text("user_id\nann\nstranger\n1\n")
    given = {
        "input": tmp_path / "new.csv",
        "users": tmp_path / "users.csv",
        "load": result / "model",
    }
    polarspark.run_job(
        "recommend",
        spark,
        output=tmp_path / "out",
        output_format="csv",
        explain=True,
        top_k=5,
        **given,
    )
    lists = pd.concat(
        pd.read_csv(part, dtype=str) for part in tmp_path.glob("out/recommendations/*.csv")
    )
    by_user = lists.groupby("user_id")["item_id"].agg(list)
    assert len({*by_user["ann"]} - {"1", "2"}) == len(by_user["stranger"]) == 5
    assert (
        by_user["1"]
        == pd.read_parquet(result / "recommendations").query("user_id == '1'")["item_id"].tolist()
    )


@pytest.mark.smoke
def test_catalog_tables_in_and_out_with_the_dial(spark, tmp_path):
    polarspark.divided_population(spark, 200, 90)[0].write.saveAsTable("divided")
    options = {"output_tables": "daily_", "strategy": "bridge", "solver": "arrow", **QUICK}
    record = polarspark.run_job(
        "recommend", spark, input="table:divided", output=tmp_path / "out", **options
    )
    share = spark.table("daily_recommendations").selectExpr("avg(int(opposite))").first()[0]
    assert record["stable"]
    assert share == record["bridge"]["share_delivered"] == pytest.approx(0.3, abs=0.01)


def test_paris_on_dense_ratings_is_non_negative(spark, ratings, tmp_path):
    options = {"strategy": "paris", "objective": "rating", "solver": "arrow", **QUICK}
    polarspark.run_job("recommend", spark, input=ratings, output=tmp_path / "out", **options)
    assert polarspark.load_model(spark, tmp_path / "out").ranker.scorer.items.min() == 0


@pytest.mark.smoke
def test_groups_and_camps_jobs(spark, ratings, result, tmp_path):
    (tmp_path / "groups.csv").write_text("group_id,user_id\na,1\na,2\na,ghost\nb,\n")
    options = {"groups": tmp_path / "groups.csv", "load": result, "top_k": 3}
    record = polarspark.run_job("groups", spark, input=ratings, output=tmp_path / "g", **options)
    assert record["groups"] == {
        "groups": 2,
        "unknown_members": 1,
        "without_known_members": 1,
        "with_nothing_unseen": 0,
    }
    assert len(pd.read_parquet(tmp_path / "g/recommendations")) == 6
    record = polarspark.run_job(
        "camps", spark, input=ratings, output=tmp_path / "c", min_explained=1
    )
    assert record["stable"] is False
    assert pd.read_parquet(tmp_path / "c/users")["camp"].isna().all()


def test_clicks_can_be_recommended_but_not_scored(spark, tmp_path, capsys):
    (tmp_path / "clicks.csv").write_text("user,item\n1,a\n2,a\n2,b\n")
    paths = ["--input", str(tmp_path / "clicks.csv"), "--output", str(tmp_path / "out")]
    assert cli.main(["depolarize", *paths]) == 2
    assert "needs ratings" in capsys.readouterr().err
    assert cli.main(["recommend", *paths, "--model", "item-knn"]) == 0
    assert pd.read_parquet(tmp_path / "out/recommendations")["item_id"].tolist() == ["b"]
    (tmp_path / "clicks.csv").write_text("item,rating\na,1\n")
    assert cli.main(["recommend", *paths, "--overwrite"]) == 2
    assert "needs users" in capsys.readouterr().err


@pytest.fixture
def mounted(spark, tmp_path):
    """Hadoop's viewfs: a file system that only Spark's own classes can reach."""
    spark.conf.set(
        f"fs.viewfs.mounttable.{tmp_path.name[-8:].replace('_', '')}.link./data", tmp_path.as_uri()
    )
    return f"viewfs://{tmp_path.name[-8:].replace('_', '')}/data"


@pytest.mark.jvm
def test_everything_goes_through_sparks_file_systems(spark, ratings, tmp_path, mounted):
    (tmp_path / "my ratings.csv").write_text(ratings.read_text())
    paths = {
        "input": f"{mounted}/my ratings.csv",
        "output": f"{mounted}/out",
        "model": "popular",
        "strategy": "none",
    }
    polarspark.run_job("recommend", spark, **paths)
    with pytest.raises(InputError, match="Add overwrite="):
        polarspark.run_job("recommend", spark, **paths)
    polarspark.run_job("recommend", spark, **paths, overwrite=True, top_k=2)
    assert json.loads((tmp_path / "out/run.json").read_text())["options"]["top_k"] == 2
    assert polarspark.load_model(spark, f"{mounted}/out/model").recommend(2).count() == 400


@pytest.mark.jvm
def test_library_calls_leave_only_what_the_ratings_and_the_model_hold(spark, ratings):
    before = state(spark)
    read = polarspark.read_ratings(spark, ratings)
    model = polarspark.fit_als(
        polarspark.depolarize(read, polarspark.detect_polarization(read)), **QUICK
    )
    read.release()
    assert model.recommend(2).count() == 400
    model.release()
    assert is_as_before(spark, before)


def test_the_quality_of_default_lists_on_movielens(spark, shared_data):
    from benchmarks.model_quality import ndcg

    with polarspark.workspace():
        every = polarspark.read_ratings(spark, shared_data / "movielens-small/ratings.csv")
        held_out = "pmod(xxhash64(user_id, item_id), 5) = 0"
        train = polarspark.read_ratings(spark, every.where(f"not {held_out}"))
        model = polarspark.fit_als(
            polarspark.depolarize(train, polarspark.detect_polarization(train))
        )
        assert (
            ndcg(
                model.recommend().toPandas(), every.where(f"{held_out} and rating >= 4").toPandas()
            )
            >= 0.29
        )


@pytest.mark.parametrize(("user", "is_noted"), [("1", False), ("user 1", True)])
def test_a_discovery_table_of_strangers_is_noted(spark, ratings, tmp_path, user, is_noted):
    (dials := tmp_path / "dials.csv").write_text(f"user_id,discovery\n{user},0.5\n")
    paths = {"input": ratings, "output": tmp_path / "out", "discovery_table": dials}
    findings = polarspark.run_job("depolarize", spark, **paths)["findings"]
    assert any("No user of the input" in finding for finding in findings) == is_noted
