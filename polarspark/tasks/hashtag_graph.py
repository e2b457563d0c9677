"""The hashtag-graph job: tags, both graphs, stories, and files for Gephi."""

import io
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import networkx as nx
import pandas as pd
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.hashtags.graph import HashtagGraph, map_posts
from polarspark.options.hashtags import GraphOptions, HashtagGraphJob
from polarspark.report.hashtag_graphs import draw_graph, long_tail, most_used
from polarspark.report.page import Section
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run

_STORIES_SHOWN = 10
_GRAPHS = {
    "cooccurrence": ("Tags that go together", "A line joins tags that are often on the same post."),
    "similarity": ("Tags that mean the same", "A line joins tags whose posts use the same words."),
}


def run(run: Run, options: HashtagGraphJob) -> None:
    posts = read(run, options.input)
    graph = map_posts(posts, GraphOptions(**options.pick(GraphOptions)), run.stage)
    with run.stage("write"), ThreadPoolExecutor(1) as driver:
        files = driver.submit(_graph_files, graph)  # while the executors write the tables
        run.write("hashtags", graph.hashtags)
        run.write("cooccurrence", graph.cooccurrence)
        run.write("similarity", graph.similarity)
        written = run.write("stories", graph.stories.coalesce(1))
        for name, content in files.result().items():
            (run.folder / name).write_bytes(content)
    with run.stage("figures"):
        dates = {name: F.date_format(name, "yyyy-MM-dd") for name in ("first_post", "last_post")}
        stories = runtime.collect(written.withColumns(dates)).to_pandas().sort_values("story_id")
        describe_funnel(run, graph.n_tagged, graph.n_short)
        _describe_tags(run, graph)
        for name in _GRAPHS:
            _describe_graph(run, graph, name, stories[stories["graph"] == name])


def _graph_files(graph: HashtagGraph) -> dict[str, bytes]:
    network, files = graph.to_networkx(), {}
    for name, write in (("graph.gexf", nx.write_gexf), ("graph.graphml", nx.write_graphml)):
        write(network, buffer := io.BytesIO(), prettyprint=False)
        files[name] = buffer.getvalue()
    return files


def _describe_tags(run: Run, graph: HashtagGraph) -> None:
    usage, nodes = graph.usage, graph.nodes
    n_kept = int(usage.loc[usage["n_posts"] >= graph.min_count, "n_tags"].sum())
    run.facts |= {"min_count": graph.min_count, "tags_in_graph_files": len(nodes)}
    run.findings.append(
        f"{usage['n_tags'].sum():,} hashtags, {n_kept:,} of them on {graph.min_count} or more "
        f"posts. Most used: {_listed(nodes['hashtag'], 3)}."
    )
    if n_kept > len(nodes):
        run.findings.append(
            f"Similarity, stories and graph files cover the {len(nodes):,} most used (--max-tags)."
        )
    divided = nodes.head(50).dropna().nlargest(3, "polarization")
    if len(divided):
        scores = ", ".join(f"#{r.hashtag} ({r.polarization:.2f})" for r in divided.itertuples())
        run.findings.append(f"Most divided of the most used: {scores}.")
    text = (
        "Polarization is the smaller of a tag's positive and negative counts over the larger: "
        "1 is an even split. Sentiment is VADER's, and posts marked as not English have none."
    )
    run.sections.append(Section("Hashtags", text, [long_tail(usage), most_used(nodes)]))


def _describe_graph(run: Run, graph: HashtagGraph, name: str, stories: pd.DataFrame) -> None:
    title, text = _GRAPHS[name]
    if stories.empty:
        cure = "More posts, a lower --min-count or a lower --min-similarity may give some."
        run.findings.append(f"The {name} graph has no stories. {cure}")
        return
    largest = _listed(stories["hashtags"].iloc[0], 4)
    run.findings.append(f"Stories in the {name} graph: {len(stories):,}. Largest: {largest}.")
    shown = stories.head(_STORIES_SHOWN)
    text += " Each panel is one of the largest stories, and a dot's area grows with its posts."
    figure = draw_graph(graph.nodes, graph.links, shown, name)
    run.sections.append(Section(title, text, [figure], [_row(s) for s in shown.itertuples()]))


def _row(story: Any) -> dict[str, Any]:
    span = f"{story.first_post} to {story.last_post}" if story.first_post else None
    return {
        "story": story.story_id,
        "tags": _listed(story.hashtags, 6),
        "words": ", ".join(story.words),
        "posts": story.n_posts,
        "polarization": story.polarization,
        "span": span and span.replace("-", "\u2011"),  # a hyphen that does not break the line
    }


def _listed(tags: Any, most: int) -> str:
    return " ".join(f"#{tag[:60]}" for tag in list(tags)[:most])
