"""Out-of-fold review sentiment with MLlib alone: TF-IDF of words and pairs, logistic regression."""

import sys
from functools import reduce

from pyspark.ml import Pipeline, feature
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.functions import vector_to_array
from pyspark.sql import functions as F

from polarspark.engine.sessions import job_session

FOLDS = 5


def main(source: str, target: str) -> None:
    with job_session("stock reviews") as spark:  # the same memory and settings as the job
        reviews = spark.read.parquet(source).repartition(spark.sparkContext.defaultParallelism)
        words = feature.RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+")
        pairs = feature.NGram(inputCol="words", outputCol="pairs")
        terms = pairs.transform(words.transform(reviews)).withColumn(
            "terms", F.concat("words", "pairs")
        )
        counted = feature.HashingTF(inputCol="terms", outputCol="tf", binary=True).transform(terms)
        label, fold = (
            (F.col("rating") > 5.5).cast("double"),
            F.pmod(F.xxhash64("item_id"), F.lit(FOLDS)),
        )
        table = counted.select("review_id", "tf", label.alias("label"), fold.alias("fold")).cache()
        pipeline = Pipeline(
            stages=[
                feature.IDF(inputCol="tf", outputCol="tfidf", minDocFreq=3),
                feature.Normalizer(inputCol="tfidf", outputCol="features"),
                LogisticRegression(regParam=0.3, maxIter=10),
            ]
        )
        scored = (
            pipeline.fit(table.where(f"fold != {n}")).transform(table.where(f"fold = {n}"))
            for n in range(FOLDS)
        )
        sentiment = vector_to_array(F.col("probability"))[1].alias("sentiment")
        everything = reduce(lambda a, b: a.union(b), scored).select("review_id", sentiment)
        everything.write.mode("overwrite").parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
