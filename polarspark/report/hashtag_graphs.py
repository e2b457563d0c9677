"""Figures of the hashtag graphs. Each takes pandas tables, as `HashtagGraph` holds them."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from polarspark.report.style import BLUE, GREY, RED, label, new_figure

_COLOURS = LinearSegmentedColormap.from_list("divided", [BLUE, "#ecd9a0", RED]).with_extremes(
    bad="#d5d9de"
)
PANELS, TAGS_PER_PANEL = 8, 10


def long_tail(usage: pd.DataFrame) -> Figure:
    """Posts against rank, both logarithmic. `usage` has n_posts, falling, and n_tags."""
    figure, axes = new_figure(height=2.8)
    last = usage["n_tags"].cumsum().to_numpy()
    ranks = np.column_stack([last - usage["n_tags"] + 1, last]).ravel()
    axes.loglog(ranks, usage["n_posts"].repeat(2), marker="." if len(usage) < 10 else None)
    axes.set(xlabel="hashtags, from the most used", ylabel="posts")
    axes.set_title("The long tail", loc="left")
    return figure


def most_used(nodes: pd.DataFrame, n_tags: int = 15) -> Figure:
    """The posts of the most used tags, by sentiment."""
    top = nodes.nlargest(n_tags, "n_posts")[::-1]
    figure, axes = new_figure(height=1.3 + 0.22 * len(top))
    neutral = top["n_posts"] - top["positive"] - top["negative"]
    parts = {"positive": top["positive"], "negative": top["negative"], "neither": neutral}
    left = np.zeros(len(top))
    for (name, counts), colour in zip(parts.items(), (BLUE, RED, GREY), strict=True):
        axes.barh(range(len(top)), counts, left=left, color=colour, label=name)
        left = left + counts.to_numpy()
    axes.set_yticks(range(len(top)), [label(f"#{tag}", 24) for tag in top["hashtag"]])
    axes.set_xlabel("posts")
    figure.legend(frameon=False, ncols=3, loc="outside upper right")
    return figure


def draw_graph(
    nodes: pd.DataFrame, links: pd.DataFrame, stories: pd.DataFrame, graph: str = "cooccurrence"
) -> Figure:
    """The graph around its largest stories, a panel each, coloured by polarization."""
    shown = stories.head(PANELS)
    n_rows = max((len(shown) + 1) // 2, 1)
    figure, grid = new_figure(n_rows, 2, height=0.7 + 2.1 * n_rows, squeeze=False)
    tags, edges = nodes.set_index("hashtag"), links.dropna(subset=[graph])
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, story in zip(grid.flat, shown.itertuples(), strict=False):
        members = tags.loc[list(story.hashtags[:TAGS_PER_PANEL])]
        inside = edges[edges["source"].isin(members.index) & edges["target"].isin(members.index)]
        _draw_story(axes, members, inside, graph, tags["n_posts"].max())
        title = label(f"{story.story_id}. {', '.join(story.words[:3])}", 36)
        axes.set_title(title, fontsize=9, fontweight="bold")
    scale = ScalarMappable(Normalize(0, 1), _COLOURS)
    text = "polarization: 0 is one-sided, 1 an even split"
    figure.colorbar(scale, ax=grid, location="bottom", shrink=0.6, aspect=35, pad=0.02, label=text)
    return figure


def _draw_story(
    axes: Axes, members: pd.DataFrame, edges: pd.DataFrame, weight: str, most_posts: int
) -> None:
    """A ring with every tag at a height of its own on its side, so that no labels collide."""
    linked = nx.from_pandas_edgelist(edges)
    linked.add_nodes_from(members.index)
    order = list(nx.utils.cuthill_mckee_ordering(linked))
    heights = np.linspace(0.92, -0.92, len(order))
    sides = np.where(np.arange(len(order)) % 2, 1, -1)
    places = np.column_stack([sides * np.sqrt(1 - heights**2), heights])
    place = dict(zip(order, places, strict=True))
    lines = [(place[a], place[b]) for a, b in zip(edges["source"], edges["target"], strict=True)]
    widths = 0.3 + 1.7 * (edges[weight] / edges[weight].max()).clip(lower=0).fillna(0)
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=widths, alpha=0.55, zorder=1))
    ordered = members.loc[order]
    sizes = 25 + 200 * np.sqrt(ordered["n_posts"] / most_posts)
    colours = _COLOURS(ordered["polarization"].to_numpy(float))
    x, y = places.T
    axes.scatter(x, y, sizes, colours, edgecolors="white", linewidths=0.6, zorder=2)
    for tag, side, size in zip(order, sides, sizes, strict=True):
        axes.annotate(
            label(f"#{tag}", 17),
            place[tag],
            (side * (2 + size**0.5 / 2), 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=7.5,
        ).set_in_layout(False)
    axes.set(xlim=(-3.6, 3.6), ylim=(-1.15, 1.1))
