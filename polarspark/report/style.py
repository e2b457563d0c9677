"""One look for every figure. Figures are made without pyplot, so no global state is touched."""

from typing import Any

from matplotlib.figure import Figure

BLUE, RED, GREY, GREEN, ORANGE, PURPLE = (
    "#2f6db5",
    "#d1495b",
    "#8d99a6",
    "#3a9d78",
    "#e69f00",
    "#7b5ea7",
)
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, GREY)


def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = 6.4, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `Figure.subplots` returns them. The page shows 6.4 inches whole."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_prop_cycle(color=PALETTE)
    return figure, axes


def label(text: object, width: int = 32) -> str:
    """A user's text, shortened, and safe from being read as a formula."""
    shown = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    shown = shown if len(shown) <= width else shown[: width - 1] + "…"
    return shown.replace("$", r"\$")
