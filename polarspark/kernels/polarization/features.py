"""What the classifier sees of a histogram. Every function takes one row of counts per item."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polarspark.kernels.polarization.gaussians import gaussian_features

DEFAULT_FEATURES = (
    "smaller_side",
    "smaller_end",
    "centre",
    "spread",
    "dissent",
    "valley",
    "relative_valley",
    "rim",
    "relative_rim",
    "noise",
)


def fold_weights(n_bins: int, n_segments: int = 5) -> np.ndarray:
    """How much of each bin (row) lies in each of `n_segments` equal segments (column)."""
    if n_bins <= 3:  # Spread out, the two halves of a 50/50 vote would look flat.
        centre = np.zeros(n_segments)
        centre[[(n_segments - 1) // 2, n_segments // 2]] = 1
        ends = np.eye(n_segments)[[0, -1]]
        return ends if n_bins == 2 else np.stack([ends[0], centre / centre.sum(), ends[1]])
    cells = np.arange(n_bins * n_segments)
    weights = np.zeros((n_bins, n_segments))
    np.add.at(weights, (cells // n_segments, cells // n_bins), 1)
    return weights / n_segments


def fold(histograms: np.ndarray, n_segments: int = 5) -> np.ndarray:
    """Counts per segment, with segments along the first axis."""
    return fold_weights(histograms.shape[1], n_segments).T @ histograms.T


def segment_features(
    segments: Sequence[Any] | np.ndarray,
    least: Callable[[Any, Any], Any] = np.minimum,
    greatest: Callable[[Any, Any], Any] = np.maximum,
) -> dict[str, Any]:
    """The default features from the counts of five segments: arrays, or Spark columns."""
    n = segments[0] + segments[1] + segments[2] + segments[3] + segments[4]
    lowest, low, centre, high, highest = ((count + 0.5) / (n + 2.5) for count in segments)
    mean = (highest - lowest) + (high - low) / 2
    lower_peak = least(greatest(lowest, low), greatest(high, highest))
    # Both ends against all that lies between: sees a U that the undecided have turned into a W.
    ends = 2 * lowest * highest / (lowest + highest)
    inside = (low * low + high * high + centre * centre) / (low + high + centre)
    smaller_side = least(lowest + low, high + highest)
    spread = (lowest + highest) + (low + high) / 4 - mean * mean  # the variance on -1..1
    values = (
        smaller_side,
        least(lowest, highest),
        centre,
        spread,
        smaller_side * spread**0.5,
        lower_peak - centre,
        (lower_peak - centre) / greatest(lower_peak, centre),
        ends - inside,
        (ends - inside) / greatest(ends, inside),
        greatest(n, n * 0 + 1) ** -0.5,
    )
    return dict(zip(DEFAULT_FEATURES, values, strict=True))


def default_features(histograms: np.ndarray) -> np.ndarray:
    """Ten features that are the same on every scale and on its mirror image."""
    return np.column_stack(list(segment_features(fold(histograms)).values()))


def side_features(histograms: np.ndarray) -> np.ndarray:
    """Feature set 1: share and mean rating of 1-4, 5-6 and 7-10, on the scale cut in ten.

    An empty part has the mean of its own levels.
    """
    counts, levels = fold(histograms, 10), np.arange(1.0, 11.0)
    n = np.maximum(counts.sum(axis=0), 1e-12)
    columns = []
    for part in (slice(0, 4), slice(4, 6), slice(6, 10)):
        mass = counts[part].sum(axis=0)
        mean = levels[part] @ counts[part] / np.maximum(mass, 1e-12)
        columns += [mass / n, np.where(mass > 0, mean, levels[part].mean())]
    return np.column_stack(columns)


FEATURE_SETS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], ...]] = {
    "default": (default_features,),
    "set1": (side_features,),
    "set2": (gaussian_features,),
    "both": (side_features, gaussian_features),
}


def extract_features(histograms: np.ndarray, feature_set: str = "default") -> np.ndarray:
    """One row of features per histogram."""
    features = np.hstack([extract(histograms) for extract in FEATURE_SETS[feature_set]])
    # Rounding error differs between batches and mirror images, and must not pick another leaf.
    return features.round(9)
