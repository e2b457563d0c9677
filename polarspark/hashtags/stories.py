"""The stories of both graphs: which tags they have, and which words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from polarspark.hashtags.counts import Counts
from polarspark.kernels.hashtags.stories import clique_stories, louvain_stories, mutual_links
from polarspark.kernels.sparse import keep_entries, rank_in_row, top_per_row, with_data
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import GraphOptions

TYPICAL_WORDS = 6
# A tag is one author's when they wrote more than this share of its posts.
ONE_AUTHORS_SHARE = 2 / 3
# With fewer authors, as in one account's archive, nearly every tag is one author's.
FEWEST_AUTHORS = 5
# A story has a second hub only if that is on this share of all tagged posts.
HUB_SHARE = 0.005


@dataclass(frozen=True)
class Stories:
    """`table` has graph, hashtags, polarization and words.

    `claims` is stories by tags. A post is the story's if the claims of its tags add up to 1. A
    hub, which is on many posts that have nothing to do with the story, has a claim of one half.
    """

    table: pa.Table
    claims: sparse.csr_matrix


def find_stories(
    graphs: dict[str, sparse.csr_matrix],
    unit_centroids: sparse.csr_matrix,
    counts: Counts,
    options: GraphOptions,
) -> Stories:
    n_posts = counts.tags.n_posts
    is_shared = counts.of_tags["most_by_one"].to_numpy() <= ONE_AUTHORS_SHARE * n_posts
    is_shared |= counts.totals["authors"] < FEWEST_AUTHORS
    found = []
    for name, links in graphs.items():
        graph = mutual_links(keep_entries(links, is_shared[links.indices]))
        is_louvain = options.stories == "louvain"
        stories = louvain_stories(graph, options.seed) if is_louvain else clique_stories(graph)
        found += [(name, story) for story in stories]
    offsets = np.cumsum([0, *(len(story) for _, story in found)])
    numbers = np.array([tag for _, story in found for tag in story], int)
    members = Tokens(counts.tags.names, numbers, offsets)
    has_tag = members.counts()

    weights = with_data(has_tag, np.sqrt(n_posts[has_tag.indices]))[:, : counts.tags.n_mapped]
    blend = (weights @ unit_centroids).tocsr()
    rare = with_data(blend, blend.data * counts.vocabulary.idf[blend.indices])
    typical = top_per_row(rare, TYPICAL_WORDS)
    mixed_tone = pd.Series(counts.mixed_tone[numbers]).groupby(members.rows).mean()
    columns = {
        "graph": pa.array([name for name, _ in found], pa.string()),
        "hashtags": members.to_arrow(),
        "polarization": pa.array(mixed_tone, pa.float64(), from_pandas=True),
        "words": Tokens(counts.vocabulary.words, typical.indices, typical.indptr).to_arrow(),
    }
    n_hubs = np.array([_n_hubs(n_posts[story], counts.tags.n_tagged) for _, story in found], int)
    is_hub = rank_in_row(has_tag) < n_hubs[members.rows]
    return Stories(pa.table(columns), with_data(has_tag, np.where(is_hub, 0.5, 1)))


def _n_hubs(n_posts: np.ndarray, n_tagged: int) -> int:
    """How many of a story's tags, from the most used, outweigh all that follow them together."""
    outweighs = n_posts > np.cumsum(n_posts[::-1])[::-1] - n_posts
    outweighs[1:] &= n_posts[1:] >= HUB_SHARE * n_tagged
    return int(np.argmin(np.r_[outweighs[:-1], False]))
