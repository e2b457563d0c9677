from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from polarspark.kernels.hashtags import similarity, stories
from polarspark.kernels.hashtags.layout import lay_out
from polarspark.kernels.similarity import nearest
from polarspark.kernels.sparse import top_per_row, unit_rows


def weighted(graph):
    nx.set_edge_attributes(graph, 1.0, "weight")
    return graph


@pytest.mark.parametrize("seed", range(5))
def test_top_entries_equal_a_full_sort_with_ties_by_column(seed):
    block = np.random.default_rng(seed).integers(-20, 6, (30, 90)).clip(0).astype(np.float32)
    for found in (top_per_row(sparse.csr_matrix(block), 4), nearest(block, 4, 0.5)):
        for row, values in enumerate(block):
            expected = [at for at in np.argsort(-values, kind="stable")[:4] if values[at]]
            assert found.indices[found.indptr[row] : found.indptr[row + 1]].tolist() == expected


def test_nearest_rows_equal_brute_force_across_blocks(monkeypatch):
    monkeypatch.setattr(similarity, "TILE", 64)
    random = np.random.default_rng(0)
    dense = random.random((200, 300)) * (random.random((200, 300)) < 1 / np.arange(1, 301))
    vectors = unit_rows(sparse.csr_matrix(dense))
    cosines = (vectors @ vectors.T).toarray() * (1 - np.eye(200))
    expected = np.sort(np.where(cosines >= 0.6, cosines, 0), axis=1)[:, -5:]
    found = similarity.nearest_rows(vectors, 5, 0.6).toarray()
    assert np.allclose(np.sort(found, axis=1)[:, -5:], expected, atol=1e-5)
    assert np.allclose(found[found > 0], cosines[found > 0], atol=1e-5)


def test_cliques_equal_brute_force():
    graph = weighted(nx.gnp_random_graph(11, 0.55, seed=1))
    groups = (set(group) for n in range(3, 9) for group in combinations(graph, n))
    whole = [g for g in groups if all(graph.has_edge(*pair) for pair in combinations(g, 2))]
    maximal = sorted(sorted(g) for g in whole if not any(g < other for other in whole))
    assert stories.cliques(graph) == maximal


def test_too_many_cliques_cost_the_weakest_links(monkeypatch):
    monkeypatch.setattr(stories, "MAX_CLIQUES", 50)
    graph = weighted(nx.complete_multipartite_graph(*[3] * 20))  # 3**20 maximal cliques
    graph.add_weighted_edges_from((a, b, 9.0) for a, b in combinations((70, 71, 72), 2))
    found = stories.cliques(graph)
    assert len(found) <= 50
    assert [70, 71, 72] in found


def test_overlapping_cliques_merge_but_one_shared_tag_joins_nothing():
    graph = nx.Graph()
    for clique in ([0, 1, 2, 3], [1, 2, 3, 4], [4, 5, 6]):
        graph.add_edges_from(combinations(clique, 2), weight=1.0)
    assert stories.clique_stories(graph) == [[0, 1, 2, 3, 4], [4, 5, 6]]


def test_a_chain_of_cliques_is_not_one_lump():
    found = stories.clique_stories(weighted(nx.power(nx.path_graph(200), 2)))
    assert max(map(len, found)) <= stories.MAX_STORY_TAGS
    assert len({tag for story in found for tag in story}) > 180


def test_a_layout_keeps_each_planted_group_together():
    random = np.random.default_rng(0)
    group = np.arange(120) % 6
    affinity = (group[:, None] == group) + 0.5 * random.random((120, 120))
    places = lay_out(affinity, random.normal(size=(120, 2)))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    assert (group[np.argsort(distances)[:, 1:6]] == group[:, None]).all()
