"""The stories of both graphs, each with its words, size, time span and polarization."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import runtime
from polarspark.hashtags.counts import story_sizes
from polarspark.kernels.hashtags.stories import clique_stories, louvain_stories, mutual_links
from polarspark.kernels.sparse import top_per_row, with_data
from polarspark.kernels.text.tfidf import Vocabulary
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import GraphOptions

TYPICAL_WORDS = 6
_SCHEMA = (
    "story int, graph string, hashtags array<string>, polarization double, words array<string>"
)


def describe_stories(
    graphs: dict[str, sparse.csr_matrix],
    nodes: pd.DataFrame,
    unit_centroids: sparse.csr_matrix,
    vocabulary: Vocabulary,
    sets: DataFrame,
    options: GraphOptions,
) -> DataFrame:
    """One row a story, numbered from the largest. Its tags are listed most used first."""
    spark = sets.sparkSession
    found = [(name, story) for name, links in graphs.items() for story in _find(links, options)]
    offsets = np.cumsum([0, *(len(story) for _, story in found)])
    numbers = np.array([tag for _, story in found for tag in story], int)
    members = Tokens(nodes["hashtag"].tolist(), numbers, offsets)
    mean = pd.Series(nodes["polarization"].to_numpy(float)[numbers]).groupby(members.rows).mean()
    weights = members.counts() @ sparse.diags(np.sqrt(nodes["n_posts"].to_numpy()))
    blend = (weights @ unit_centroids).tocsr()
    rare = with_data(blend, blend.data * vocabulary.idf[blend.indices])
    typical = top_per_row(rare, TYPICAL_WORDS)
    columns = {
        "story": np.arange(len(found)),
        "graph": pa.array([name for name, _ in found], pa.string()),
        "hashtags": members.to_arrow(),
        "polarization": pa.array(mean, from_pandas=True),
        "words": Tokens(vocabulary.words, typical.indices, typical.indptr).to_arrow(),
    }
    told = runtime.distribute(spark, pa.table(columns), _SCHEMA)
    sizes = story_sizes(sets, told.select("story", F.explode("hashtags").alias("hashtag")))
    everything = Window.partitionBy(F.col("story") >= 0)  # few rows: one partition is meant
    number = F.row_number().over(everything.orderBy(F.desc("n_posts"), "story"))
    return sizes.join(F.broadcast(told), "story").select(
        number.alias("story_id"),
        *("graph", "hashtags", "polarization", "words", "n_posts", "first_post", "last_post"),
    )


def _find(nearest: sparse.csr_matrix, options: GraphOptions) -> list[list[int]]:
    graph = mutual_links(nearest)
    if options.stories == "louvain":
        return louvain_stories(graph, options.seed)
    return clique_stories(graph)
