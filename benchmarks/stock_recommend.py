"""The main job as an expert would write it on stock Spark: INPUT OUTPUT [RANK [ITERATIONS]].

It has polarspark's ALS settings and session settings, but integer ids, and it neither checks rows,
removes repeats, detects nor softens.
"""

import json
import sys
import time

from pyspark.ml.recommendation import ALS
from pyspark.sql import Window
from pyspark.sql import functions as F

from polarspark.engine.local_spark import start_local
from polarspark.options.models import REGULARIZATION, FitOptions


def main(source: str, output: str, rank: str = "32", iterations: str = "10") -> None:
    clock = [time.perf_counter()]
    spark = start_local("stock", {"spark.sql.shuffle.partitions": "8"})
    spark.sparkContext.setCheckpointDir(f"{output}/checkpoints")
    cores = spark.sparkContext.defaultParallelism
    rows = spark.read.csv(source, schema="user int, item int, rating float, time long", header=True)
    ratings = rows.select("user", "item", ((F.col("rating") - 2.75) / 2.25).alias("rating")).cache()
    ratings.count()
    clock.append(time.perf_counter())
    model = ALS(
        rank=int(rank),
        maxIter=int(iterations),
        regParam=REGULARIZATION["ranking"],
        implicitPrefs=True,
        alpha=FitOptions().alpha,
        numUserBlocks=cores,
        numItemBlocks=cores,
        seed=0,
    ).fit(ratings)
    clock.append(time.perf_counter())
    best = model.recommendForAllUsers(100).select("user", F.inline("recommendations"))
    unseen = best.join(ratings, ["user", "item"], "left_anti")
    place = F.row_number().over(Window.partitionBy("user").orderBy(F.desc("rating"), "item"))
    unseen.withColumn("rank", place).where("rank <= 10").write.parquet(f"{output}/recommendations")
    clock.append(time.perf_counter())
    stages = zip(("read", "fit", "top-k"), clock, clock[1:], strict=False)
    print(json.dumps({name: round(end - start, 2) for name, start, end in stages}))


if __name__ == "__main__":
    main(*sys.argv[1:])
