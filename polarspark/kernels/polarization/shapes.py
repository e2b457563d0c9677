"""A plain name for the shape of a histogram."""

from __future__ import annotations

import numpy as np

from polarspark.kernels.polarization.features import fold, segment_features

SHAPES = ("U", "J", "bell", "flat")


def name_shapes(histograms: np.ndarray) -> np.ndarray:
    """U: a valley between two sizeable sides. Else flat; J if an end bar is tallest; or bell."""
    segments = fold(histograms)
    features = {name: value.round(9) for name, value in segment_features(segments).items()}
    has_valley, has_rim = (
        (features[depth] >= 0.06) & (features[f"relative_{depth}"] >= 0.33)
        for depth in ("valley", "rim")
    )
    n = np.maximum(segments.sum(axis=0), 1)
    smaller_side = (np.minimum(segments[:2].sum(axis=0), segments[3:].sum(axis=0)) / n).round(9)
    even = fold(np.full((1, histograms.shape[1]), 1 / histograms.shape[1]))
    unevenness = np.abs(segments / n - even).sum(axis=0).round(9) / 2
    # Of the bars that a reader sees: folding them can hide a peak, or make one.
    peak_at_end = histograms[:, [0, -1]].max(axis=1) >= histograms.max(axis=1)
    rules = {
        "U": (has_valley | has_rim) & (smaller_side >= 0.17),
        "flat": unevenness <= 0.12,
        "J": peak_at_end,
    }
    return np.select(list(rules.values()), list(rules), "bell")
