# Databricks notebook source
# MAGIC %md
# MAGIC # The discovery dial, and what it costs
# MAGIC Name a file or `table:NAME` of ratings in the `input` widget, or leave it empty for a
# MAGIC generated population. `docs/strategies.md` says where each strategy fails.

# COMMAND ----------

dbutils.widgets.text("input", "")
dbutils.widgets.text("discovery", "0.3")

# COMMAND ----------

import polarspark

source, discovery = dbutils.widgets.get("input"), float(dbutils.widgets.get("discovery"))
if source:
    ratings = polarspark.read_ratings(spark, source)
else:
    ratings, _ = polarspark.divided_population(spark, users=500)

# COMMAND ----------

# MAGIC %md ## Are there two camps?
# MAGIC Without stable camps, `bridge` goes by taste: what people like the user rarely choose.

# COMMAND ----------

model = polarspark.fit_als(ratings)
camps = polarspark.find_camps(model.histories)
print(camps)
display(camps.items.orderBy("consensus", ascending=False).limit(10))

# COMMAND ----------

# MAGIC %md ## One user's list, with the dial at 0 and turned up

# COMMAND ----------

user = ratings.select("user_id").orderBy("user_id").limit(1)
for dial in (0, discovery):
    display(polarspark.bridge(model, k=10, camps=camps, discovery=dial, users=user))

# COMMAND ----------

# MAGIC %md ## What it costs, on held-out ratings
# MAGIC The dashed line fills the same quota with opposite items drawn at random.

# COMMAND ----------

from polarspark.report.evaluation import dial_tradeoff

result = polarspark.evaluate_recommenders(ratings, discovery=discovery)
print(*result.notes, sep="\n")
if "ovhr" in set(result.metrics["metric"]):
    display(dial_tradeoff(result.metrics))
display(result.comparisons.query("against == 'none' and metric in ('ndcg', 'ovhr')"))

# COMMAND ----------

# MAGIC %md ## And over time, in a simulated world

# COMMAND ----------

from polarspark.report.simulation import dial_response

simulation = polarspark.run_simulation(spark, discovery=[discovery, 0.7, 1], rounds=10)
display(dial_response(simulation.summary))
