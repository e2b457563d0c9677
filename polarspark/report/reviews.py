"""Figures of the reviews job. Each takes a table of the job's, as pandas."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from polarspark.report.style import BLUE, new_figure
from polarspark.reviews.summary import VARIABLES

_NAMES = {"sentiment_mean": "mean sentiment", "sentiment_std": "sentiment spread"}


def correlation_heatmap(correlations: pd.DataFrame, group: str = "all") -> Figure:
    """The correlations within one group of items. Variables that have none are left out."""
    known = correlations[correlations["group"] == group].dropna()
    names = [name for name in VARIABLES if name in {*known["first"], *known["second"]}]
    matrix = known.pivot(index="second", columns="first", values="correlation")
    matrix = matrix.reindex(index=names[1:], columns=names[:-1])
    figure, axes = new_figure(height=1.2 + 0.5 * len(matrix))
    axes.imshow(matrix.to_numpy(float), cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(matrix.to_numpy(float)):
        if np.isfinite(value):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    shown = [_NAMES.get(name, name) for name in names]
    axes.set_xticks(range(len(matrix)), [name.replace(" ", "\n") for name in shown[:-1]])
    axes.set_yticks(range(len(matrix)), shown[1:])
    axes.set_title(f"{group.capitalize()} items ({known['n_items'].max():,})", loc="left")
    return figure


def spread_against_polarization(items: pd.DataFrame) -> Figure:
    """One dot an item: do reviews disagree where ratings do?"""
    figure, axes = new_figure()
    axes.scatter(
        items["polarization"], items["sentiment_std"], 10, BLUE, alpha=0.35, lw=0, rasterized=True
    )
    axes.set(xlabel="polarization of the ratings", ylabel="spread of sentiment", xlim=(-0.02, 1.02))
    return figure
