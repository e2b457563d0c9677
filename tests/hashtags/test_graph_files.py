import io

import networkx as nx
import pyarrow as pa
import pytest

from polarspark.storage import graph_files

ODD = 'a<b>&"c日本'


@pytest.mark.parametrize("kind", ["gexf", "graphml"])
def test_networkx_reads_back_every_value_and_no_null(kind):
    nodes = pa.table({"tag": [ODD, "b", "c"], "n": [3, 2**40, 1], "lean": [1e-7, None, -1.0]})
    edges = pa.table({"source": [ODD], "target": ["b"], "kind": [ODD], "weight": [0.25]})
    write, read = getattr(graph_files, kind), getattr(nx, f"read_{kind}")
    graph = read(io.BytesIO(write(nodes, edges)))
    assert dict(graph.nodes(data="n")) == {ODD: 3, "b": 2**40, "c": 1}
    assert dict(graph.nodes(data="lean")) == {ODD: 1e-7, "b": None, "c": -1.0}
    assert (graph["b"][ODD]["kind"], graph["b"][ODD]["weight"]) == (ODD, 0.25)
    assert read(io.BytesIO(write(nodes, edges[:0]))).number_of_edges() == 0
