# Databricks notebook source
# MAGIC %md
# MAGIC # From ratings to polarization-aware recommendations
# MAGIC Install polarspark as `docs/databricks.md` says. Name a file or `table:NAME` in the `input`
# MAGIC widget, or leave it empty for a generated population.

# COMMAND ----------

dbutils.widgets.text("input", "")
dbutils.widgets.text("discovery", "0.3")
dbutils.widgets.text("output_table", "")

# COMMAND ----------

import polarspark

source = dbutils.widgets.get("input")
if source:
    ratings = polarspark.read_ratings(spark, source)
else:
    ratings, _ = polarspark.divided_population(spark, users=500)

# COMMAND ----------

# MAGIC %md ## Which items divide people?

# COMMAND ----------

from polarspark.report.polarization import histograms_figure, most_polarized

items = polarspark.detect_polarization(ratings)
display(histograms_figure(most_polarized(items)))

# COMMAND ----------

# MAGIC %md ## Soften their ratings, fit, and recommend
# MAGIC `softened` is a DataFrame, so any recommender can take it from here.

# COMMAND ----------

softened = polarspark.depolarize(ratings, items, discovery=dbutils.widgets.get("discovery"))
model = polarspark.fit_als(softened)
recommendations = model.recommend(k=10, explain=True)
display(recommendations)

# COMMAND ----------

if table := dbutils.widgets.get("output_table"):
    recommendations.write.saveAsTable(table)
