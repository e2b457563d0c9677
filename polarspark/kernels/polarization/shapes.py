"""A plain name for the shape of a histogram."""

from __future__ import annotations

import numpy as np

from polarspark.kernels.polarization.features import fold, segment_features

SHAPES = ("U", "J", "bell", "flat")


def name_shapes(histograms: np.ndarray) -> np.ndarray:
    """U: a valley between two sizeable sides. Else flat; J if it peaks at an end; or bell."""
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
    rules = {
        "U": (has_valley | has_rim) & (smaller_side >= 0.17),
        "flat": unevenness <= 0.12,
        "J": _peaks_at_start(histograms) | _peaks_at_start(histograms[:, ::-1]),
    }
    return np.select(list(rules.values()), list(rules), "bell")


def _peaks_at_start(histograms: np.ndarray) -> np.ndarray:
    """The tallest bar lies in the first fifth of the bars, and the first is nearly as tall.

    This looks at the bars that a reader sees, since folding them can hide a peak, or make one.
    """
    tallest, fifth = histograms.max(axis=1), max(1, histograms.shape[1] // 5)
    return (histograms[:, :fifth].max(axis=1) == tallest) & (histograms[:, 0] >= 0.75 * tallest)
