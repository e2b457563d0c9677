# Databricks notebook source
# MAGIC %md
# MAGIC # The map of a conversation
# MAGIC Which hashtags go together, which mean the same, and which side uses each.
# MAGIC Give `input` a path or `table:NAME`. Left empty, it uses simulated posts.

# COMMAND ----------

import polarspark
from polarspark.report.hashtag_graphs import draw_graph, long_tail

dbutils.widgets.text("input", "")
source = dbutils.widgets.get("input")
posts = polarspark.read_posts(spark, source) if source else polarspark.generate_posts(spark, 3000)

# COMMAND ----------

# Inside a workspace the tables share their intermediate results; nothing stays cached after it.
with polarspark.workspace():
    graph = polarspark.hashtag_graph(posts)
    display(graph.hashtags.orderBy("n_posts", ascending=False).limit(50))
    display(graph.cooccurrence.orderBy("count", ascending=False).limit(50))
    stories = graph.stories.orderBy("story_id").toPandas()

# COMMAND ----------

display(stories)
display(long_tail(graph.usage))
display(draw_graph(graph.nodes, graph.links, stories[stories["graph"] == "cooccurrence"]))
