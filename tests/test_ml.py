"""The pyspark.ml stages, and the MLflow flavour."""

import subprocess
import sys
from importlib.metadata import packages_distributions

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

import polarspark
from tests.platforms.servers import ROOT

COLUMNS = {"userCol": "who", "itemCol": "what", "ratingCol": "stars"}


@pytest.fixture(scope="module")
def ratings(spark):
    plain = polarspark.divided_population(spark, users=100, items=45, seed=1)[0]
    return plain.selectExpr("concat('u', user_id) AS user_id", "item_id", "rating")


def in_order(frame):
    return frame.toPandas().sort_values(frame.columns[:2], ignore_index=True)


def test_the_detector_and_the_depolarizer_match_the_functions(spark, ratings):
    items, renamed = polarspark.detect_polarization(ratings), ratings.toDF(*COLUMNS.values())
    scored = polarspark.ml.PolarizationDetector(**COLUMNS).fit(renamed).transform(renamed)
    assert dict(scored.select("what", "polarization").collect()) == dict(
        items.select("item_id", "polarization").collect()
    )
    model = polarspark.ml.Depolarizer(**COLUMNS, discovery=0.8).fit(renamed)
    expected = polarspark.depolarize(ratings, items, discovery=0.8)
    np.testing.assert_array_equal(in_order(model.transform(renamed)), in_order(expected))
    odd = spark.createDataFrame([(None, 1, 5.0), ("a", 1, None), ("b", 1, 9.0)], renamed.schema)
    assert sorted(map(str, model.transform(odd).drop("original_rating").collect())) == sorted(
        map(str, odd.collect())
    )


def pipeline():
    return Pipeline(stages=[polarspark.ml.Depolarizer(), polarspark.ml.ALS(rank=3, iterations=1)])


@pytest.mark.jvm
@pytest.mark.platform
def test_a_cross_validator_scores_the_items_within_each_fold(ratings):
    stages = pipeline()
    grid = ParamGridBuilder().addGrid(stages.getStages()[0].discovery, [1, 0]).build()
    tuned = CrossValidator(
        estimator=stages,
        estimatorParamMaps=grid,
        evaluator=RegressionEvaluator(labelCol="rating"),
        numFolds=2,
        collectSubModels=True,
    ).fit(ratings)
    assert abs(tuned.avgMetrics[0] - tuned.avgMetrics[1]) > 1e-4
    seen = [fold[0].stages[0].items.toPandas()["n_ratings"].sum() for fold in tuned.subModels]
    assert min(seen) > 0
    assert sum(seen) == ratings.count()


def test_a_pipeline_saves_and_loads_and_is_judged_by_the_given_ratings(spark, ratings, tmp_path):
    fitted = pipeline().fit(ratings)
    fitted.save(str(tmp_path / "fitted"))
    pipeline().save(str(tmp_path / "unfitted"))
    assert Pipeline.load(str(tmp_path / "unfitted")).getStages()[1].getOrDefault("rank") == 3
    rows = ratings.union(spark.createDataFrame([("stranger", -1, 3.0)], ratings.schema))
    loaded = in_order(PipelineModel.load(str(tmp_path / "fitted")).transform(rows))
    pd.testing.assert_frame_equal(loaded, in_order(fitted.transform(rows)), atol=1e-5)
    assert loaded["rating"].tolist() == in_order(rows)["rating"].tolist()
    assert loaded["prediction"].notna().all()


def test_als_predicts_as_the_function_does(ratings):
    options = {"rank": 3, "iterations": 2}
    found = polarspark.ml.ALS(**options).fit(ratings).transform(ratings.drop("rating"))
    expected = polarspark.fit_als(ratings, objective="rating", **options).predict(ratings)
    np.testing.assert_allclose(in_order(found)["prediction"], in_order(expected)["score"], 1e-5)


@pytest.mark.platform
def test_a_logged_model_serves_the_batchs_lists(ratings, tmp_path, monkeypatch):
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    monkeypatch.setattr(sys, "path", sys.path.copy())  # loading puts the model's code first
    model = polarspark.add_dial(polarspark.fit_als(ratings, rank=3, iterations=2))
    with mlflow.start_run():
        logged = polarspark.mlflow.log_model(model.to_local())
    request = ratings.where("user_id in ('u1', 'u2')").toPandas().astype({"item_id": str})
    params = {"k": 4, "discovery": 0.5, "block": ["3"]}
    served = mlflow.pyfunc.load_model(logged.model_uri).predict(request, params=params)
    batch = polarspark.bridge(model, users=["u1", "u2"], **params).toPandas()[served.columns]
    pd.testing.assert_frame_equal(
        *(
            t.astype({"item_id": str, "rank": int}).set_index(["user_id", "rank"]).sort_index()
            for t in (served, batch)
        ),
        atol=1e-5,
    )
    stored = [file for file in (tmp_path / "store").rglob("*") if file.is_file()]
    assert not [file for file in stored if file.suffix in (".parquet", ".pkl")]
    [requirements] = [file.read_text() for file in stored if file.name == "requirements.txt"]
    assert "polarspark" not in requirements
    assert "pyspark" not in requirements


@pytest.mark.platform
def test_the_stated_requirements_are_all_that_serving_imports():
    script = (
        "import sys, numpy, scipy.sparse, pandas, pyarrow.compute, lazy_loader, psutil; "
        "from pydantic import BaseModel, Field; before = set(sys.modules); "
        "import polarspark.mlflow; print(*set(sys.modules) - before)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    owners = packages_distributions()
    used = {name for module in modules for name in owners.get(module.split(".")[0], [])}
    assert used - {"polarspark", "annotated-types"} <= set(polarspark.mlflow.REQUIREMENTS)
