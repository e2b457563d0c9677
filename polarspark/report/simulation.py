"""Figures of the simulation. Tables are those of a `Simulation`, cut to one world and scenario."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from polarspark.kernels.recommend.softening import Softener
from polarspark.report import style
from polarspark.report.evaluation import STRATEGY_COLOURS
from polarspark.report.style import new_figure
from polarspark.simulate.records import COLOUR_NAMES
from polarspark.simulate.worlds import World

_ITEM_COLOURS = {"red": style.RED, "green": style.GREEN, "blue": style.BLUE}


def dial_response(summary: pd.DataFrame) -> Figure:
    """The opposite share and the test error that each strategy gives as the dial turns."""
    figure, (share, error) = new_figure(1, 2)
    share.plot([0, 1], [0, 1], ":", color="black", lw=0.8, label="as asked")
    for strategy, rows in summary.sort_values("discovery").groupby("strategy", sort=False):
        look = {"marker": "o", "color": STRATEGY_COLOURS[strategy], "clip_on": False}
        share.plot(rows["discovery"], rows["ovhr_list"], label=strategy, **look)
        error.plot(rows["discovery"], rows["mse_test"], **look)
    share.set(xlabel="discovery", ylabel="opposite items in the lists")
    share.yaxis.set_major_formatter(PercentFormatter(1))
    error.set(xlabel="discovery", ylabel="test MSE", ylim=(0, None), xlim=share.get_xlim())
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def share_by_round(rounds: pd.DataFrame) -> Figure:
    """The opposite share in each round: a panel a strategy, a line a discovery factor."""
    strategies = rounds["strategy"].unique()
    figure, axes = new_figure(1, len(strategies), height=2.8, sharey=True, squeeze=False)
    lines = {}
    for panel, strategy in zip(axes[0], strategies, strict=True):
        for discovery, rows in rounds[rounds["strategy"] == strategy].groupby("discovery"):
            colour = colormaps["viridis"](0.9 * discovery)
            (lines[discovery],) = panel.plot(rows["round"], rows["ovhr_list"], color=colour, lw=1.2)
        panel.set(title=strategy, xlabel="round", ylim=(-0.03, 1.03))
        panel.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes[0, 0].set_ylabel("opposite items")
    axes[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    dials = sorted(lines)
    handles, names = [lines[dial] for dial in dials], [f"λ = {dial:g}" for dial in dials]
    figure.legend(handles, names, loc="outside upper center", ncols=5, frameon=False)
    return figure


def user_trace(traces: pd.DataFrame, title: str, likes: str | None = None) -> Figure:
    """One user's lists in one run, a column a round, above that user's errors."""
    likes = likes or traces["likes"].iloc[0]
    own = traces[traces["likes"] == likes]
    figure, (lists, error) = new_figure(2, 1, height=2.6, sharex=True)
    cells = np.ones((own["rank"].max(), own["round"].max(), 4))
    cells[own["rank"] - 1, own["round"] - 1] = to_rgba_array(list(own["colour"].map(_ITEM_COLOURS)))
    edges = (0.5, cells.shape[1] + 0.5, len(cells) + 0.5, 0.5)
    lists.imshow(cells, extent=edges, aspect="auto", interpolation="nearest")
    picked = own[own["picked"]]
    lists.scatter(picked["round"], picked["rank"], 4, "white", lw=0)
    lists.set_title(f"{title}: a user who likes {likes}", loc="left", fontsize="medium")
    lists.set_ylabel("rank")
    for name, colour in (("train", style.GREY), ("test", "black")):
        error.plot(picked["round"], picked[f"mse_{name}"], color=colour, lw=1.2, label=name)
    error.set(xlabel="round", ylabel="MSE", ylim=(0, None))
    for axis in (lists.yaxis, error.xaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    error.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def descent_curves(curves: Mapping[Any, pd.DataFrame], legend: str) -> Figure:
    """The objective at each gradient step, for several fits."""
    figure, axes = new_figure()
    shades = colormaps["viridis"](np.linspace(0, 0.9, len(curves)))
    for (name, curve), shade in zip(curves.items(), shades, strict=True):
        axes.plot(curve["step"] + 1, curve["objective"], color=shade, lw=1.2, label=f"{name:g}")
    axes.set(xscale="log", xlabel="gradient step", ylabel="objective (MSE)", ylim=(0, None))
    axes.legend(title=legend, frameon=False, ncols=2)
    return figure


def world_histograms(world: World) -> Figure:
    """All true ratings of the items of each colour."""
    colours = [colour for colour in COLOUR_NAMES if (world.colours == colour).any()]
    figure, axes = new_figure(1, len(colours), height=2.2, sharey=True, squeeze=False)
    scale = world.scale
    for panel, colour in zip(axes[0], colours, strict=True):
        counts = scale.histogram(world.truth[:, world.colours == colour].ravel())
        name, width = COLOUR_NAMES[colour], 0.85 * np.diff(scale.centres)[0]
        panel.bar(scale.centres, counts / counts.sum(), width, color=_ITEM_COLOURS[name])
        panel.set(title=f"{(world.colours == colour).sum()} {name} items", xlabel="rating")
    axes[0, 0].set_ylabel("share")
    return figure


def softening_curves(formula: Any = "paper") -> Figure:
    """What PrCP makes of a rating of 1-10, as one of gap, polarization and discovery varies."""
    held = {"gap": 0.67, "polarization": 0.9, "discovery": 1.0}
    varied = {"gap": (0.2, 0.6, 1), "polarization": (0.6, 0.9, 1), "discovery": (0.2, 0.5, 1)}
    figure, axes = new_figure(1, 3, height=2.8, sharey=True)
    ratings, softener = np.arange(1.0, 11), Softener(1, 10, 5.5, formula)
    for panel, (name, values) in zip(axes, varied.items(), strict=True):
        panel.plot(ratings, ratings, ":", color="black", lw=0.8)
        for value in values:
            softened = softener.soften(ratings, **held | {name: value})
            panel.plot(ratings, softened, marker=".", lw=1, label=f"{value:g}")
        panel.set(
            title=name, xlabel="rating", xticks=[1, 4, 7, 10], ylim=(0, 13), yticks=[1, 4, 7, 10]
        )
        look = {"handlelength": 0.8, "columnspacing": 0.8, "handletextpad": 0.3}
        panel.legend(frameon=False, ncols=3, loc="upper center", fontsize="small", **look)
    axes[0].set_ylabel("softened rating")
    return figure
