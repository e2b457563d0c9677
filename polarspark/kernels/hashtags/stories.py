"""Stories: groups of tags that are all linked to one another."""

from collections import Counter, defaultdict
from itertools import islice

import networkx as nx
import numpy as np
from scipy import sparse

MAX_CLIQUES = 200_000
MAX_STORY_TAGS = 20


def mutual_links(nearest: sparse.csr_matrix) -> nx.Graph:
    """The links that both tags count among their strongest, so no tag links to everything."""
    both = sparse.triu(nearest.minimum(nearest.T), 1).tocsr()
    both.eliminate_zeros()
    both = both.sorted_indices().tocoo()
    graph = nx.Graph()
    weights = both.data.astype(float).round(5)
    graph.add_weighted_edges_from(
        zip(*(a.tolist() for a in (both.row, both.col, weights)), strict=True)
    )
    return graph


def cliques(graph: nx.Graph, smallest: int = 3) -> list[list[int]]:
    """Maximal cliques. Past `MAX_CLIQUES`, those of the graph without its weakest links."""
    while len(found := list(islice(nx.find_cliques(graph), MAX_CLIQUES + 1))) > MAX_CLIQUES:
        links = sorted(graph.edges(data="weight"), key=lambda link: (-link[2], link[:2]))
        graph = nx.Graph()
        graph.add_weighted_edges_from(links[: len(links) * 2 // 3])
    return sorted(sorted(clique) for clique in found if len(clique) >= smallest)


def clique_stories(graph: nx.Graph) -> list[list[int]]:
    """Strongest first, a clique joins the story that has most of it, or else starts one.

    A story stops growing at `MAX_STORY_TAGS`; without that, chains of cliques make one lump.
    """
    weight = {a: {b: link["weight"] for b, link in links.items()} for a, links in graph.adjacency()}

    def strength(clique: list[int]) -> float:
        return sum(weight[a][b] for at, a in enumerate(clique) for b in clique[:at]) / len(clique)

    stories: list[set[int]] = []
    stories_of: dict[int, list[int]] = defaultdict(list)
    for clique in sorted(cliques(graph) or cliques(graph, 2), key=strength, reverse=True):
        shared = Counter(story for tag in clique for story in stories_of[tag])
        story, overlap = min(shared.items(), key=lambda s: (-s[1], s[0]), default=(0, 0))
        fresh = [tag for tag in clique if not stories_of[tag]]
        if 2 * len(fresh) > len(clique) and 2 * overlap < len(clique):
            story, fresh = len(stories), clique
            stories.append(set())
        elif 2 * overlap < len(clique) or len(stories[story]) + len(fresh) > MAX_STORY_TAGS:
            continue
        stories[story].update(fresh)
        for tag in fresh:
            stories_of[tag].append(story)
    return [sorted(story) for story in stories]


def louvain_stories(graph: nx.Graph, seed: int) -> list[list[int]]:
    if not graph.number_of_edges():
        return []
    found = sorted(map(sorted, nx.community.louvain_communities(graph, seed=seed)))
    return [story for story in found if len(story) >= 3] or found


def mixed_tone(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """The smaller count over the larger; NaN where both are 0."""
    larger = np.maximum(positive, negative).astype(float)
    return np.minimum(positive, negative) / np.where(larger > 0, larger, np.nan)
