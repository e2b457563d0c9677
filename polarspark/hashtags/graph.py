"""The map of a conversation: its tags, both graphs between them, their stories and their sides."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import networkx as nx
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from scipy import sparse

from polarspark import notebook
from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags.blocks import read_blocks
from polarspark.hashtags.counts import Counts, count_blocks
from polarspark.hashtags.links import Sums, link_table, sum_blocks
from polarspark.hashtags.sides import Sides, author_table, find_placement
from polarspark.hashtags.stories import Stories, find_stories
from polarspark.hashtags.use import count_use
from polarspark.io.posts.reader import LoadedPosts, load_posts
from polarspark.kernels.hashtags.sides import ByLabel
from polarspark.kernels.hashtags.similarity import nearest_rows
from polarspark.kernels.sparse import keep_entries, unit_rows, with_data
from polarspark.options.hashtags import GraphOptions
from polarspark.options.posts import PostsOptions

Stage = Callable[[str], AbstractContextManager[Any]]
_DEFAULT, _READING = GraphOptions.defaults(), PostsOptions.defaults()


@dataclass(frozen=True, repr=False)
class HashtagGraph:
    """What `hashtag_graph` found.

    The tables `hashtags`, `cooccurrence`, `similarity`, `stories` and `timeline` are DataFrames.
    `nodes` and `links` hold the pruned graph of the most used tags in pandas.

    Attributes:
        cooccurrence: Columns: source, target, count (posts with both tags), weight.
        authors: Columns: author_id, position, camp. None without `author_table=True`.
        sides: The names and sizes of the two sides. None if the posts have no authors, or if
            the authors show no real divide; then no tag has a lean.
        usage: The long tail before pruning: n_posts, and the n_tags that have so many.
        period: The unit of the timeline: hour, day, week, month or year.
        n_tagged: The posts that have a hashtag.
        n_short: Those of them that have fewer than three words.
        n_unpaired: Those of them that have more tags than `max_post_tags`.
        n_authors: The authors of all posts, or 0 if they are not known.
        min_count: The posts that a tag needed.
    """

    cooccurrence: DataFrame
    authors: DataFrame | None
    sides: Sides | None
    usage: pd.DataFrame
    period: str
    n_tagged: int
    n_short: int
    n_unpaired: int
    n_authors: int
    min_count: int
    # As the driver holds them: hashtags, similarity, stories and timeline; the pruned graph; and
    # the mean word vector of each of its tags, at unit length.
    tables: dict[str, pa.Table]
    node_table: pa.Table
    link_table: pa.Table
    vectors: sparse.csr_matrix

    def __repr__(self) -> str:
        tags, stories = (len(self.tables[name]) for name in ("hashtags", "stories"))
        return f"HashtagGraph({self.n_tagged:,} posts, {tags:,} tags, {stories:,} stories)"

    def _repr_html_(self) -> str:
        return notebook.shown(self, "hashtag_graphs:describe")

    @cached_property
    def hashtags(self) -> DataFrame:
        """Columns: hashtag, n_posts, positive, negative, polarization (mixed tone), first_post,
        last_post, n_authors, lean, lean_error.
        """
        return self._frame("hashtags")

    @cached_property
    def similarity(self) -> DataFrame:
        """Columns: source, target, similarity."""
        return self._frame("similarity")

    @cached_property
    def stories(self) -> DataFrame:
        """Columns: story_id (from the largest), graph, hashtags, polarization (mixed tone),
        words, n_posts, first_post, last_post, n_authors, lean, lean_error.
        """
        return self._frame("stories")

    @cached_property
    def timeline(self) -> DataFrame:
        """Columns: period (its start), hashtag, story_id, camp, label, n_posts, n_retweets.

        A row counts the posts of one tag, of one story or, where both are null, all tagged posts.
        """
        return self._frame("timeline")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """The `max_tags` most used rows of `hashtags`, without their times."""
        return self.node_table.to_pandas()

    @cached_property
    def links(self) -> pd.DataFrame:
        """Columns: source, target, count, cooccurrence, similarity, kind, weight."""
        return self.link_table.to_pandas()

    def to_networkx(self) -> nx.Graph:
        """Both graphs in one. An edge's `kind` is cooccurrence, similarity or both."""
        graph = nx.Graph()
        for node in self.node_table.to_pylist():
            graph.add_node(node.pop("hashtag"), **_known(node))
        for link in self.link_table.to_pylist():
            graph.add_edge(link.pop("source"), link.pop("target"), **_known(link))
        return graph

    def for_graphframes(
        self, graph: Literal["cooccurrence", "similarity"] = "cooccurrence"
    ) -> tuple[DataFrame, DataFrame]:
        """One of the two graphs as GraphFrames takes it.

        Returns:
            The vertices, with an `id`, and the edges, with `src` and `dst` in both directions.
        """
        if graph not in ("cooccurrence", "similarity"):
            raise InputError(f"There is no graph {graph!r}. Ask for cooccurrence or similarity.")
        edges = getattr(self, graph)
        forth = edges.withColumnsRenamed({"source": "src", "target": "dst"})
        back = edges.withColumnsRenamed({"source": "dst", "target": "src"})
        return self.hashtags.withColumnRenamed("hashtag", "id"), forth.unionByName(back)

    def _frame(self, name: str) -> DataFrame:
        table, spark = self.tables[name], self.cooccurrence.sparkSession
        return runtime.distribute(spark, table, from_arrow_schema(table.schema))


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def hashtag_graph(
    posts: DataFrame,
    *,
    min_count: int | None = _DEFAULT.min_count,
    neighbours: int = _DEFAULT.neighbours,
    similarity: Literal["cosine", "mean"] = _DEFAULT.similarity,
    min_similarity: float | None = _DEFAULT.min_similarity,
    weight: Literal["jaccard", "npmi"] = _DEFAULT.weight,
    stories: Literal["cliques", "louvain"] = _DEFAULT.stories,
    max_tags: int = _DEFAULT.max_tags,
    max_post_tags: int = _DEFAULT.max_post_tags,
    max_pairs: int = _DEFAULT.max_pairs,
    sides: Sequence[str] = _DEFAULT.sides,
    author_table: bool = _DEFAULT.author_table,
    seed: int = _DEFAULT.seed,
    retweets: Literal["drop", "keep"] = _READING.retweets,
    language: str | Sequence[str] = _READING.language,
    columns: str | Mapping[str, str] | None = _READING.columns,
    time_format: str | None = _READING.time_format,
    max_unreadable: float = _READING.max_unreadable,
) -> HashtagGraph:
    """Map the hashtags of some posts: which go together, their stories, and which side uses them.

    Args:
        posts: A DataFrame with a text column. With an author column, tags get a lean; with a
            label column too, such as a party, the labels are the sides.
        min_count: The posts that a tag needs. By default 1, 2, 3 or 5, as the posts grow in number.
        neighbours: The links that each tag keeps in `similarity`, `links` and the stories.
        similarity: "cosine" of two tags' mean post vectors, or the "mean" cosine of their posts.
        min_similarity: The weakest similarity that is a link: by default 0.3, or 0.15 for "mean".
        weight: How co-occurrence is weighted.
        stories: Whether stories are merged maximal cliques or Louvain communities.
        max_tags: Similarity and stories cover this many of the most used tags.
        max_post_tags: A post with more hashtags is left out of the co-occurrence graph.
        max_pairs: Stop if the posts with more than 50 hashtags make more pairs of tags than this.
        sides: The two labels that are the sides. By default, the two that most authors have.
        author_table: Whether to give each author's side, which is sensitive personal data.
        seed: The same seed gives the same result.
        retweets, language, columns, time_format, max_unreadable: As for `read_posts`.

    Returns:
        The tables and the sides; `HashtagGraph` lists their columns.

    Example:
        graph = polarspark.hashtag_graph(polarspark.generate_posts(spark, 3000))
        graph.hashtags.select("hashtag", "n_authors", "lean").show(5)
    """
    reading, options = PostsOptions.among(locals()), GraphOptions.among(locals())
    with runtime.workspace():
        return map_posts(load_posts(posts.sparkSession, posts, reading, "sides"), options)


def map_posts(
    posts: LoadedPosts, options: GraphOptions, stage: Stage = nullcontext
) -> HashtagGraph:
    """As `hashtag_graph`, for what the reader returns, inside a workspace."""
    if options.author_table and "author_id" not in posts.frame.columns:
        raise InputError(
            "--author-table needs the posts' authors. Say which column holds them with "
            "--columns author=NAME."
        )
    with stage("tags and tone"):
        blocks = read_blocks(posts.frame, posts.dropped_retweets if posts.counts.rejected else None)
        counts = count_blocks(blocks, options)
    with stage("pairs and word vectors"):
        sums = sum_blocks(blocks.texts, counts, options)
        vectors = unit_rows(sums.vectors)
    with stage("stories and sides"), ThreadPoolExecutor(1) as driver:
        linking = driver.submit(_link, sums, vectors, counts, options)
        placement = find_placement(blocks.activity, counts, options)
        links, stories = linking.result()
        use = count_use(blocks.activity, placement, counts, stories)
    authors = None
    if options.author_table:
        authors = author_table(blocks.activity, placement or ByLabel())
    similar = links.select(["source", "target", "similarity"]).drop_null()
    return HashtagGraph(
        cooccurrence=sums.cooccurrence,
        authors=authors,
        sides=use.sides,
        usage=counts.usage,
        period=use.period,
        n_tagged=counts.totals["tagged"],
        n_short=counts.totals["short"],
        n_unpaired=counts.totals["too many tags"],
        n_authors=counts.totals["authors"],
        min_count=counts.min_count,
        tables={
            "hashtags": use.hashtags,
            "similarity": similar,
            "stories": use.stories,
            "timeline": use.timeline,
        },
        node_table=use.hashtags[: counts.tags.n_mapped].drop_columns(["first_post", "last_post"]),
        link_table=links,
        vectors=vectors,
    )


def _link(
    sums: Sums, unit_vectors: sparse.csr_matrix, counts: Counts, options: GraphOptions
) -> tuple[pa.Table, Stories]:
    """The driver's own work: each mapped tag's best links, and the stories in them."""
    tags, together = counts.tags, sums.together
    compared = unit_vectors
    if options.similarity == "mean":
        compared = sparse.diags(1 / tags.n_posts[: tags.n_mapped]) @ sums.vectors
    similar = nearest_rows(compared, options.neighbours, options.similarity_threshold)
    weights = tags.weights(together, options.weight)
    # Once is chance, unless the posts are so few that once is all there is.
    is_sure = (together.data >= min(counts.min_count - 1, 2)) & (weights > 0)
    graphs = {
        "cooccurrence": keep_entries(with_data(together, weights), is_sure),
        "similarity": similar,
    }
    links = link_table(tags, together, similar, options.weight)
    return links, find_stories(graphs, unit_vectors, counts, options)
