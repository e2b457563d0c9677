# Databricks notebook source
# MAGIC %md
# MAGIC # Hashtags for new posts
# MAGIC Give `input` tagged posts to learn from, and `queries` the posts that want tags: each a path
# MAGIC or `table:NAME`. Left empty, they are simulated.

# COMMAND ----------

import polarspark
from polarspark.report.hashtag_methods import method_scores

dbutils.widgets.text("input", "")
dbutils.widgets.text("queries", "")


def posts_from(widget, n_simulated):
    if source := dbutils.widgets.get(widget):
        return polarspark.read_posts(spark, source)
    return polarspark.generate_posts(spark, n_simulated, seed=n_simulated)


history, queries = posts_from("input", 2000), posts_from("queries", 20)

# COMMAND ----------

model = polarspark.fit_hashtag_recommender(history)
display(model.recommend(queries, k=5, explain=True))

# COMMAND ----------

# One text at a time needs no Spark job.
model.suggest("The tram was late again and the fare went up")

# COMMAND ----------

# MAGIC %md
# MAGIC How does it compare with nearest neighbours and plain popularity on these posts?

# COMMAND ----------

result = polarspark.evaluate_hashtags(history, method=["ranker", "knn", "popular"], folds=3)
display(result.metrics)
display(method_scores(result.metrics))
