"""Do recommended tags change the map? The similarity network with true and suggested tags."""

import numpy as np
import pandas as pd
from scipy import sparse

from polarspark.hashtags.recommender import Sample
from polarspark.kernels.hashtags.blocks import ENGLISH
from polarspark.kernels.hashtags.corpus import without_symbols
from polarspark.kernels.hashtags.similarity import nearest_rows
from polarspark.kernels.hashtags.stories import clique_stories, cliques, mixed_tone, mutual_links
from polarspark.kernels.sparse import column_sums, presence, unit_rows
from polarspark.kernels.text import vader
from polarspark.kernels.text.tfidf import Vocabulary
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import GraphOptions

MIN_COUNT, MAX_TAGS = 3, 3000
_CLIQUES = ["network", "story_id", "hashtag", "n_posts", "positive", "negative", "polarization"]


def compare_networks(
    sample: Sample, tested: np.ndarray, suggested: Tokens
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables over the test posts, each for the networks "true" and "recommended".

    networks: network, n_tags, n_links, n_cliques, n_stories, polarization (mean over stories).
    cliques: network, story_id (from the largest), hashtag, n_posts, positive, negative,
    polarization; a row for each tag of each story.
    """
    words, posts = without_symbols(sample.words.take(tested)), sample.posts.take(tested)
    vectors = Vocabulary.fit(words).vectors(words)
    scores = vader.compound(posts["text"], vader.load_lexicon())
    english = posts["lang"].to_pandas().fillna("en").isin(ENGLISH).to_numpy()
    sentiment = vader.labels(scores) * english
    summaries, members = [], []
    for network, tags in {"true": sample.tags.take(tested), "recommended": suggested}.items():
        nodes, has_tag = _nodes(tags, sentiment)
        usual = GraphOptions()
        centroids = unit_rows((has_tag.T @ vectors).tocsr())
        graph = mutual_links(nearest_rows(centroids, usual.neighbours, usual.similarity_threshold))
        stories = [nodes.iloc[story] for story in clique_stories(graph)]
        stories.sort(key=lambda story: -story["n_posts"].sum())
        for number, story in enumerate(stories, start=1):
            members += [(network, number, *node) for node in story.itertuples(index=False)]
        mean = pd.Series([story["polarization"].mean() for story in stories], dtype=float).mean()
        sizes = len(nodes), graph.number_of_edges(), len(cliques(graph)), len(stories)
        summaries.append((network, *sizes, mean))
    columns = ["network", "n_tags", "n_links", "n_cliques", "n_stories", "polarization"]
    return pd.DataFrame(summaries, columns=columns), pd.DataFrame(members, columns=_CLIQUES)


def _nodes(tags: Tokens, sentiment: np.ndarray) -> tuple[pd.DataFrame, sparse.csr_matrix]:
    has_tag = presence(tags.counts())
    positive, negative = (column_sums(has_tag[sentiment == side]).astype(int) for side in (1, -1))
    counts = column_sums(has_tag).astype(int), positive, negative, mixed_tone(positive, negative)
    nodes = pd.DataFrame(dict(zip(_CLIQUES[2:], (tags.names, *counts), strict=True)))
    nodes = nodes[nodes["n_posts"] >= MIN_COUNT]
    nodes = nodes.sort_values(["n_posts", "hashtag"], ascending=[False, True]).head(MAX_TAGS)
    return nodes, has_tag[:, nodes.index.to_numpy()]
