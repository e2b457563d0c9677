"""Item-based neighbours by a self-join in plain PySpark: INPUT OUTPUT."""

import json
import sys

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from polarspark.engine.local_spark import start_local


def best(rows: DataFrame, owner: str, value: str, k: int) -> DataFrame:
    place = F.row_number().over(Window.partitionBy(owner).orderBy(F.desc(value), "other"))
    return rows.withColumn("rank", place).where(F.col("rank") <= k)


def main(source: str, output: str) -> None:
    spark = start_local("stock", {"spark.sql.shuffle.partitions": "16"})
    ratings = spark.read.csv(source, schema="user int, item int, rating float", header=True)
    length = F.sqrt(F.sum(F.col("rating") ** 2).over(Window.partitionBy("item")))
    unit = ratings.select("user", "item", (F.col("rating") / length).alias("x")).cache()
    pairs = unit.join(unit.toDF("user", "other", "y"), "user").where("item < other")
    half = (
        pairs.groupBy("item", "other").agg(F.sum(F.col("x") * F.col("y")).alias("cosine")).cache()
    )
    near = best(half.union(half.select("other", "item", "cosine")), "item", "cosine", 50)
    votes = ratings.where("rating > 2.75").join(F.broadcast(near.drop("rank")), "item")
    vote = F.col("cosine") * (F.col("rating") - 2.75) / 2.25
    scores = votes.groupBy("user", "other").agg(F.sum(vote).alias("score"))
    unseen = scores.join(ratings.toDF("user", "other", "rating"), ["user", "other"], "left_anti")
    best(unseen, "user", "score", 10).write.parquet(output)
    print(json.dumps({}))


if __name__ == "__main__":
    main(*sys.argv[1:])
