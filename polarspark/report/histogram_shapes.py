"""The shapes that histograms take, and the Gaussians that fit them."""

import numpy as np

from polarspark.kernels.polarization.gaussians import fit_mixture
from polarspark.kernels.polarization.shapes import SHAPES
from polarspark.report.charts import Series
from polarspark.report.page import Cards, Part, Section
from polarspark.report.polarization import Item, ItemOverview, Titles, item_card

_MEANINGS = {
    "U": "two sides, with fewer people between them",
    "J": "the peak is at one end",
    "bell": "the peak is away from the ends",
    "flat": "spread evenly, which is diverse but not polarized",
}
_EXAMPLES = 3
_CANDIDATES = 20
_MIN_BINS_FOR_GAUSSIANS = 5


def shape_sections(overview: ItemOverview, titles: Titles) -> list[Section]:
    """How many items have each shape, with clear examples."""
    by_ratings = sorted(overview.leaders, key=lambda item: -item["n_ratings"])
    parts: list[Part] = []
    for shape in (each for each in SHAPES if each in overview.shape_counts):
        count = overview.shape_counts[shape]
        examples = _clear_cases([item for item in by_ratings if item["shape"] == shape], overview)
        parts += [
            f"Shape {shape}: {_MEANINGS[shape]}. {count:,} of {overview.n_items:,} items have it.",
            Cards([item_card(item, overview.scale, titles) for item in examples]),
        ]
    text = (
        "Each item is given one of four shapes. Unlike polarization, a shape takes no account "
        "of how many ratings there are. The examples are clear cases among the most rated items."
    )
    return [Section("Shapes", text, parts)] if parts else []


def _clear_cases(by_ratings: list[Item], overview: ItemOverview) -> list[Item]:
    """A U is clearest where it is most polarized, and the other shapes where they are least."""
    rated = [item for item in by_ratings[:_CANDIDATES] if item["n_ratings"] >= overview.min_ratings]
    rated.sort(key=lambda item: item["polarization"] * (-1 if item["shape"] == "U" else 1))
    return [*rated, *by_ratings[len(rated) :]][:_EXAMPLES]


def gaussian_sections(overview: ItemOverview, titles: Titles) -> list[Section]:
    """The most divided items, each with the two Gaussians that fit it best."""
    scale, items = overview.scale, overview.most_divided(_EXAMPLES)
    if scale.n_bins < _MIN_BINS_FOR_GAUSSIANS:
        return []
    counts, step = np.array([item["histogram"] for item in items]), 1 / (scale.n_bins - 1)
    across = np.linspace(-step / 2, 1 + step / 2, 60)  # 0 and 1 are the outer bins' centres
    heights = fit_mixture(counts, 2).densities(across) * step * counts.sum(axis=1)
    ratings = scale.centres[0] + across * np.ptp(scale.centres)
    cards = [
        item_card(item, scale, titles, [Series("line", ratings, curve) for curve in curves])
        for item, curves in zip(items, heights.transpose(2, 0, 1), strict=True)
    ]
    text = (
        "The two bell curves that together fit each of the most divided items best. "
        "Two camps give peaks that lie far apart."
    )
    return [Section("Fitted Gaussians", text, [Cards(cards)])]
