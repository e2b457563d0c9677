"""Figures of hashtag suggestions, and of `HashtagEvaluation`'s tables."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polarspark.report.style import BLUE, GREY, PALETTE, label, new_figure

_NAMES = {"hit_rate": "hit rate"}


def _title(metric: str) -> str:
    return _NAMES.get(metric, metric.upper())


def _legend(figure: Figure, axes: Axes, columns: int) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, frameon=False, ncols=columns, loc="outside lower center")


def most_suggested(counts: pd.DataFrame, n_tags: int = 15) -> Figure:
    """`counts` has hashtag and n_posts."""
    top = counts.sort_values(["n_posts", "hashtag"]).tail(n_tags)
    figure, axes = new_figure(height=0.9 + 0.22 * len(top))
    axes.barh(range(len(top)), top["n_posts"])
    axes.set_yticks(range(len(top)), [label(f"#{tag}", 24) for tag in top["hashtag"]])
    axes.set_xlabel("posts where it came first")
    return figure


def method_scores(metrics: pd.DataFrame) -> Figure:
    """Both metrics of each method, with their intervals."""
    figure, grid = new_figure(1, 2, height=1 + 0.32 * metrics["method"].nunique(), sharey=True)
    for axes, (metric, rows) in zip(grid, metrics.groupby("metric", sort=False), strict=True):
        colours = [BLUE if method == "ranker" else GREY for method in rows["method"]]
        error = rows["high"] - rows["value"]
        bars = axes.barh(rows["method"], rows["value"], xerr=error, color=colours)
        axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8)
        axes.set(xlabel=_title(metric), xlim=(0, 1.3 * max(rows["high"].max(), 0.01)))
    grid[0].invert_yaxis()
    return figure


def map_by_level(levels: pd.DataFrame) -> Figure:
    """MAP at each length of list."""
    figure, axes = new_figure()
    for at, (method, rows) in enumerate(levels.groupby("method", sort=False)):
        style = "o-" if at < len(PALETTE) else "o--"
        axes.plot(rows["k"], rows["map"], style, markersize=4, label=method)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="tags suggested, k", ylabel="MAP@k", ylim=(0, None))
    _legend(figure, axes, 4)
    return figure


def grid_lines(grid: pd.DataFrame, metric: str) -> Figure:
    """One metric against the number of neighbours: a panel a method, a line a number of factors."""
    rows = grid[(grid["metric"] == metric) & grid["neighbours"].notna()]
    rows = rows[
        rows["widen"] == ("none" if "none" in set(rows["widen"]) else rows["widen"].iloc[0])
    ]
    methods = rows.groupby("method")
    figure, panels = new_figure(1, len(methods), height=2.8, sharey=True, squeeze=False)
    for axes, (method, own) in zip(panels[0], methods, strict=True):
        for factors, line in own.groupby(own["factors"].fillna(0)):
            look = {"label": f"{factors} factors"} if factors else {"color": GREY}
            axes.plot(line["neighbours"].astype(int), line["value"], "o-", markersize=4, **look)
        axes.set_title(method, fontsize=10)
        axes.set(xlabel="neighbours", xticks=own["neighbours"].astype(int).unique())
    panels[0, 0].set(ylabel=_title(metric), ylim=(0, None))
    if with_factors := [axes for axes in panels[0] if axes.get_legend_handles_labels()[0]]:
        _legend(figure, with_factors[0], 5)
    return figure


def graph_effect(grid: pd.DataFrame) -> Figure:
    """Each neighbour method's best result with each graph, and with none."""
    rows = grid[grid["neighbours"].notna()]
    figure, panels = new_figure(1, 2, height=1.4 + 0.5 * rows["method"].nunique(), sharey=True)
    for axes, (metric, own) in zip(panels, rows.groupby("metric", sort=False), strict=True):
        best = own.pivot_table("value", "method", "widen", "max")
        for at, widen in enumerate(best):
            places = np.arange(len(best)) + 0.27 * (at - (best.shape[1] - 1) / 2)
            axes.barh(places, best[widen], 0.25, label="no graph" if widen == "none" else widen)
        axes.set_yticks(range(len(best)), best.index)
        axes.set_xlabel(_title(metric))
    panels[0].invert_yaxis()
    _legend(figure, panels[0], 3)
    return figure


def matching_stories(cliques: pd.DataFrame, n_stories: int = 3) -> list[pd.DataFrame]:
    """The largest true stories, each with the recommended story that shares most of its tags."""
    true, suggested = (cliques[cliques["network"] == name] for name in ("true", "recommended"))
    pairs: list[pd.DataFrame] = []
    for _, story in true.groupby("story_id"):
        shared = suggested.loc[suggested["hashtag"].isin(story["hashtag"]), "story_id"]
        if len(shared) >= 2 and len(pairs) < n_stories:
            pairs.append(pd.concat([story, suggested[suggested["story_id"] == shared.mode()[0]]]))
    return pairs


def story_under_both(pair: pd.DataFrame, n_tags: int = 14) -> Figure:
    """One of `matching_stories`: which tags each network has in it, and their polarization."""
    order = pair.groupby("hashtag")["n_posts"].sum().nlargest(n_tags).index[::-1]
    figure, axes = new_figure(height=1.3 + 0.2 * len(order))
    for (network, story), marker in zip(pair.groupby("network", sort=False), "ox", strict=True):
        values = story.set_index("hashtag")["polarization"]
        name = f"{network}: {len(story)} tags, mean {values.mean():.2f}"
        axes.plot(values.reindex(order).to_numpy(), range(len(order)), marker, label=name)
    axes.set_yticks(range(len(order)), [label(f"#{tag}", 24) for tag in order])
    axes.set(xlabel="polarization", xlim=(-0.03, 1.03))
    axes.grid(axis="y", alpha=0.3)
    _legend(figure, axes, 2)
    return figure
