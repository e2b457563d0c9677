"""The map of a conversation: its tags, both graphs between them, and their stories."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags import centroids, counts, stories
from polarspark.hashtags.tagging import no_hashtags, tagged_posts
from polarspark.io.posts.reader import load_posts
from polarspark.kernels.hashtags.similarity import nearest_rows
from polarspark.kernels.sparse import unit_rows
from polarspark.options.hashtags import GraphOptions, split_options

Stage = Callable[[str], AbstractContextManager[Any]]


@dataclass(frozen=True)
class HashtagGraph:
    """Four DataFrames, and on the driver the pruned graph of the most used tags.

    hashtags: hashtag, n_posts, positive, negative, polarization, first_post, last_post.
    cooccurrence: source, target, count, weight. similarity: source, target, similarity.
    stories: story_id, graph, hashtags, polarization, words, n_posts, first_post, last_post.
    `usage` is the long tail before pruning: n_posts, and n_tags that have so many.
    """

    hashtags: DataFrame
    cooccurrence: DataFrame
    similarity: DataFrame
    stories: DataFrame
    nodes: pd.DataFrame
    links: pd.DataFrame
    usage: pd.DataFrame
    n_tagged: int
    n_short: int
    min_count: int

    def to_networkx(self) -> nx.Graph:
        """Both graphs in one. An edge's `kind` is cooccurrence, similarity or both."""
        graph = nx.Graph()
        for node in self.nodes.to_dict("records"):
            graph.add_node(node.pop("hashtag"), **_known(node))
        for link in self.links.to_dict("records"):
            graph.add_edge(link.pop("source"), link.pop("target"), **_known(link))
        return graph

    def for_graphframes(self, graph: str = "cooccurrence") -> tuple[DataFrame, DataFrame]:
        """Vertices with an `id`, and edges with `src` and `dst` in both directions."""
        edges = {"cooccurrence": self.cooccurrence, "similarity": self.similarity}[graph]
        forth = edges.withColumnsRenamed({"source": "src", "target": "dst"})
        back = edges.withColumnsRenamed({"source": "dst", "target": "src"})
        return self.hashtags.withColumnRenamed("hashtag", "id"), forth.unionByName(back)


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value == value}


def hashtag_graph(posts: DataFrame, **options: Any) -> HashtagGraph:
    """Map the hashtags of posts with a `text` column; see `GraphOptions` and `PostsOptions`."""
    reading, how = split_options(options, GraphOptions)
    with runtime.workspace():
        return map_posts(load_posts(posts.sparkSession, posts, reading, "tags").frame, how)


def map_posts(posts: DataFrame, options: GraphOptions, stage: Stage = nullcontext) -> HashtagGraph:
    """As `hashtag_graph`, for what the reader returns, inside a workspace."""
    spark = posts.sparkSession
    with stage("tags and sentiment"):
        tagged = runtime.materialize(tagged_posts(posts))
        sets = runtime.materialize(counts.tag_sets(tagged))
        n_tagged, n_short = sets.agg(F.sum("n_posts"), F.sum("short")).collect()[0]
        if not n_tagged:
            raise no_hashtags()
        every_tag = runtime.materialize(counts.tag_counts(sets))
        usage = runtime.collect(every_tag.groupBy("n_posts").agg(F.count("*").alias("n_tags")))
        min_count = _min_count(options, n_tagged, int(usage["n_posts"].to_numpy().max()))
        tags = every_tag.where(F.col("n_posts") >= min_count)
        top = tags.drop("first_post", "last_post").orderBy(F.desc("n_posts"), "hashtag")
        nodes = runtime.collect(top.limit(options.max_tags)).to_pandas()
        names, n_posts = nodes["hashtag"].tolist(), nodes["n_posts"].to_numpy()
    with stage("word vectors"):
        vocabulary = centroids.fit_vocabulary(tagged, n_tagged)
        sums = centroids.vector_sums(tagged, vocabulary, names, n_posts)
        unit = unit_rows(sums)
        vectors = unit if options.similarity == "cosine" else sparse.diags(1 / n_posts) @ sums
    with stage("links"), ThreadPoolExecutor(1) as driver:
        # The driver compares the vectors while the executors count the pairs.
        k = options.neighbours
        nearest = driver.submit(nearest_rows, vectors, k, options.similarity_threshold)
        pairs = runtime.materialize(counts.cooccurrence(sets, tags, n_tagged, options.weight))
        numbers = pa.table([names, np.arange(len(names))], ["hashtag", "number"])
        numbered = runtime.distribute(spark, numbers, "hashtag string, number int")
        together = runtime.collect(counts.strongest_pairs(pairs, numbered, k)).to_pandas()
        similar = nearest.result()
        links = _links(np.array(names, object), together, similar)
    with stage("stories"):
        # Once is chance, unless the posts are so few that once is all there is.
        sure = together[(together["count"] >= min(min_count - 1, 2)) & (together["weight"] > 0)]
        cells = sure["weight"], (sure["tag"], sure["other"])
        graphs = {"cooccurrence": sparse.csr_matrix(cells, similar.shape), "similarity": similar}
        told = stories.describe_stories(graphs, nodes, unit, vocabulary, sets, options)
    by_use = usage.to_pandas().sort_values("n_posts", ascending=False, ignore_index=True)
    tables = tags, pairs, _similarity(spark, links), told
    return HashtagGraph(*tables, nodes, links, by_use, n_tagged, n_short, min_count)


def _min_count(options: GraphOptions, n_tagged: int, most: int) -> int:
    if options.min_count is None:
        return min(most, (1, 2, 3, 5)[np.searchsorted([50, 2000, 20_000], n_tagged, "right")])
    if options.min_count > most:
        raise InputError(
            f"No hashtag is on {options.min_count:,} posts; the most used is on {most:,}. "
            "Lower --min-count."
        )
    return options.min_count


def _links(names: np.ndarray, together: pd.DataFrame, similar: sparse.csr_matrix) -> pd.DataFrame:
    """Columns: source, target, count, cooccurrence, similarity, kind, weight."""

    def once(tag: np.ndarray, other: np.ndarray, **values: np.ndarray) -> pd.DataFrame:
        ends = np.sort([names[tag], names[other]], axis=0)
        edges = pd.DataFrame({"source": ends[0], "target": ends[1], **values})
        return edges.groupby(["source", "target"]).max()

    cells = similar.tocoo()
    tag, other, count, weight = (together[name].to_numpy() for name in together)
    links = once(tag, other, count=count, cooccurrence=weight).join(
        once(cells.row, cells.col, similarity=cells.data.astype(float).round(7)), how="outer"
    )
    kinds = [links["count"].isna(), links["similarity"].isna()]
    return links.assign(
        count=links["count"].fillna(0).astype(int),
        kind=np.select(kinds, ["similarity", "cooccurrence"], "both"),
        weight=links[["cooccurrence", "similarity"]].max(axis=1).clip(lower=1e-6),
    ).reset_index()


def _similarity(spark: SparkSession, links: pd.DataFrame) -> DataFrame:
    edges = pa.Table.from_pydict(links[["source", "target", "similarity"]].dropna().to_dict("list"))
    return runtime.distribute(spark, edges, "source string, target string, similarity double")
