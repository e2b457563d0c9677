"""The hashtag-graph job: tags, both graphs, stories, sides, and files for Gephi."""

from concurrent.futures import ThreadPoolExecutor

from polarspark.hashtags.graph import map_posts
from polarspark.options.hashtags import GraphOptions, HashtagGraphJob
from polarspark.report.hashtag_graphs import describe
from polarspark.storage import graph_files
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_arrow


def run(run: Run, options: HashtagGraphJob) -> None:
    posts = read(run, options.input, "sides")
    graph = map_posts(posts, GraphOptions(**options.pick(GraphOptions)), run.stage)
    with run.stage("write"), ThreadPoolExecutor(1) as driver:
        describing = driver.submit(describe, graph)  # lays out the map while the tables are written
        for name, table in graph.tables.items():
            write_arrow(run, name, table)
        run.write("cooccurrence", graph.cooccurrence)
        if graph.authors is not None:
            run.write("authors", graph.authors)
        for name, write in (("gexf", graph_files.gexf), ("graphml", graph_files.graphml)):
            (run.folder / f"graph.{name}").write_bytes(write(graph.node_table, graph.link_table))
        findings, sections = describing.result()
    describe_funnel(run, graph.n_tagged, graph.n_short)
    run.findings += findings
    run.sections += sections
    run.facts |= {
        "min_count": graph.min_count,
        "tags_in_graph_files": len(graph.node_table),
        "authors": graph.n_authors,
        "sides": graph.sides and dict(zip(graph.sides.names, graph.sides.sizes, strict=True)),
        "period": graph.period if len(graph.tables["timeline"]) else None,
    }
