"""Each job as a notebook would do it, in one session: FOLDER SIZE JOB..., printing seconds."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

import polarspark as ps
from benchmarks.workloads import SIZES, workloads
from polarspark.engine.local_spark import start_local


def call(spark: SparkSession, job: str, options: dict[str, Any]) -> list[Any]:
    """The job's results; DataFrames among them are still to be computed."""
    path = options.pop("input", None)
    match job:
        case "demo":
            return [ps.bridge(ps.fit_als(ps.divided_population(spark)[0]))]
        case "simulate":
            return [ps.run_simulation(spark, **options)]
        case "reviews":
            return [ps.score_reviews(ps.read_reviews(spark, path))]
        case "hashtag-graph":
            graph = ps.hashtag_graph(ps.read_posts(spark, path))
            return [graph.hashtags, graph.cooccurrence, graph.similarity, graph.stories]
        case "hashtag-recommend":
            model = ps.fit_hashtag_recommender(ps.read_posts(spark, path))
            return [model.recommend(ps.read_posts(spark, options["queries"]))]
        case "hashtag-evaluate":
            return [ps.evaluate_hashtags(ps.read_posts(spark, path), **options).metrics]
    ratings = ps.read_ratings(spark, path)
    match job:
        case "detect":
            return [ps.detect_polarization(ratings)]
        case "depolarize":
            return [ps.depolarize(ratings, ps.detect_polarization(ratings))]
        case "recommend":
            softened = ps.depolarize(ratings, ps.detect_polarization(ratings))
            return [ps.fit_als(softened, **options).recommend()]
        case "rerank":
            return [ps.rerank(ratings, spark.read.parquet(options["candidates"]))]
        case "camps":
            camps = ps.find_camps(ratings)
            return [camps.users, camps.items]
        case "groups":
            groups = spark.read.csv(options.pop("groups"), header=True)
            return [ps.recommend_for_groups(ps.fit_als(ratings, **options), groups)]
        case "evaluate":
            return [ps.evaluate_recommenders(ratings, **options).metrics]
    return [ps.train_classifier(ratings, options["labels"])]


def main(folder: str, size: str, *jobs: str) -> None:
    spark, seconds = start_local("library"), {}
    ps.detect_polarization(ps.divided_population(spark)[0]).count()  # a notebook's session is warm
    for job in jobs:
        started = time.perf_counter()
        with ps.workspace():
            for result in call(spark, job, dict(workloads(Path(folder), SIZES[size])[job])):
                if isinstance(result, DataFrame):
                    result.write.format("noop").mode("overwrite").save()
        seconds[job] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
