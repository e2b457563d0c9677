from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from sklearn.metrics import mean_squared_error, ndcg_score

import polarspark
from polarspark import evaluate_recommenders, run_job
from polarspark.cli import parse
from polarspark.evaluate.training import Training
from polarspark.io.scaled import on_scale, scale_of
from polarspark.report.evaluation import dial_tradeoff

QUICK = {"solver": "arrow", "rank": 2, "iterations": 1}


@pytest.mark.smoke
def test_the_jobs_metrics_equal_a_count_by_hand(spark, table, tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("input", "items", "item_labels")}
    table.to_csv(paths["input"], index=False)
    genres = {item: {"abc"[item % 3], "cd"[item % 2]} for item in range(40)}
    items = pd.DataFrame({"item_id": range(40), "genres": map("|".join, genres.values())})
    items.to_csv(paths["items"], index=False)
    items.assign(side=["x", "y"] * 15 + ["neutral"] * 10).to_csv(paths["item_labels"], index=False)
    options = {"strategy": "bridge", "discovery": 0.4, "top_k": 5, "test_share": 0.4, **QUICK}
    run_job("evaluate", spark, output=tmp_path / "out", **paths, **options)
    metrics = pd.read_parquet(tmp_path / "out/metrics")
    found = metrics.pivot(index="strategy", columns="metric", values="value")

    with polarspark.workspace():
        ratings = polarspark.read_ratings(spark, paths["input"])
        [(train, test)] = polarspark.split_ratings(ratings, test_share=0.4)
        model = polarspark.fit_als(train, **QUICK)
        frames = (
            train,
            test,
            polarspark.bridge(model, 5, discovery=0.4, item_labels=paths["item_labels"]),
            model.predict(test),
        )
        train, test, lists, predicted = (
            frame.toPandas().astype({"user_id": int, "item_id": int}) for frame in frames
        )
    lists, predicted = lists.merge(test, "left"), predicted.merge(test)
    relevant, scores = np.zeros((2, 80, 40))
    relevant[test["user_id"], test["item_id"]] = test["rating"] >= 7.75
    scores[lists["user_id"], lists["item_id"]] = 1 / lists["rank"]
    judged = relevant.any(axis=1)
    opposite = (lists["item_id"] < 30) & ((lists["user_id"] + lists["item_id"]) % 2 == 1)
    distances = [
        1 - len(a & b) / len(a | b)
        for _, own in lists.groupby("user_id")
        for a, b in combinations(own["item_id"].map(genres), 2)
    ]
    expected = {
        "ndcg": ndcg_score(relevant[judged], scores[judged], k=5),
        "precision": (relevant * (scores > 0))[judged].sum() / judged.sum() / 5,
        "rmse": mean_squared_error(predicted["rating"], predicted["score"].clip(1, 10)) ** 0.5,
        "coverage": lists["item_id"].nunique() / 40,
        "novelty": -np.log2(lists["item_id"].map(train["item_id"].value_counts()) / 80).mean(),
        "diversity": np.mean(distances),
        "ovhr": opposite.mean(),
        "list_rating": lists["rating"].mean(),
        "opposite_rating": lists["rating"][opposite].mean(),
        "opposite_precision": (lists["rating"][opposite] >= 7.75).mean(),
    }
    assert found.loc["bridge", list(expected)].to_dict() == pytest.approx(expected)
    assert found.loc["random-opposite", "ovhr"] == pytest.approx(expected["ovhr"], abs=0.01)

    best = parse("recommend", ["--config", str(tmp_path / "out/best.toml"), "--output", "lists"])
    assert (best.strategy, best.discovery, best.rank, best.top_k) == ("bridge", 0.4, 2, 5)


def test_no_held_out_rating_reaches_the_histograms_the_camps_or_the_model(
    spark, table, monkeypatch
):
    learnt, fit = [], Training.fit

    def watched(training, candidate):
        model = fit(training, candidate)
        if candidate.strategy == "prcp":
            scores = sorted(training.polarization.select("item_id", "histogram").collect())
            lean = training.prepare(candidate).dialled.axis.divide.lean
            learnt.append((scores, lean.tolist(), model.ranker.hotlist.tolist()))
        return model

    monkeypatch.setattr(Training, "fit", watched)
    options = {"model": "popular", "strategy": "prcp", "discovery": 1}
    with polarspark.workspace():
        ratings = polarspark.read_ratings(spark, spark.createDataFrame(table))
        [(train, test)] = polarspark.split_ratings(ratings)
        flipped = train.union(test.withColumn("rating", 11 - F.col("rating")))
        flipped = on_scale(flipped, scale_of(train))
        first, second = (
            evaluate_recommenders(each, **options).metrics.set_index("metric")["value"]
            for each in (ratings, flipped)
        )
    assert learnt[0] == learnt[1]
    assert list(first["ovhr"]) == list(second["ovhr"])
    assert list(first["list_rating"]) == pytest.approx(list(11 - second["list_rating"]))


def test_counted_clicks_in_folds_on_a_sample_of_users(spark, table):
    plays = table.query("rating > 6")[["user_id", "item_id"]]
    plays["plays"] = np.random.default_rng(0).geometric(0.1, len(plays))
    clicks = polarspark.read_ratings(spark, spark.createDataFrame(plays), counts=True)
    options = {"model": "popular", "strategy": "bridge", "discovery": 0.3, "top_k": 5}
    result = evaluate_recommenders(clicks, split="kfold", folds=2, max_users=40, **options)
    values = result.metrics.set_index(["metric", "strategy"])
    assert values.loc[("ovhr", "bridge"), "value"] == pytest.approx(0.3, abs=0.04)
    assert 25 < values.loc[("ndcg", "bridge"), "n_users"] < 55
    assert result.outside == "camps"
    assert "What the dial costs" in result._repr_html_()
    assert len(dial_tradeoff(result.metrics).axes[0].lines) == 2


def test_labels_measure_a_dial_that_goes_by_camps(spark, table):
    """The labels are unrelated to the camps, so the dial cannot deliver by them."""
    labels = [(item, "xy"[item // 2 % 2]) for item in range(40)]
    options = {"model": "popular", "strategy": "bridge", "discovery": 1, "top_k": 3}
    options["item_labels"] = spark.createDataFrame(labels, ["item_id", "label"])
    with polarspark.workspace():
        ratings = polarspark.read_ratings(spark, spark.createDataFrame(table))
        by_labels, by_camps = (
            evaluate_recommenders(ratings, outside=outside, test_share=0.4, **options)
            .metrics.set_index(["metric", "strategy"])
            .loc[("ovhr", "bridge"), "value"]
            for outside in ("auto", "camps")
        )
    assert by_labels > 0.95
    assert by_camps < 0.7
