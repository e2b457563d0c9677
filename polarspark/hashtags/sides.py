"""Find the two sides among the authors, if there are any."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import buckets, runtime
from polarspark.errors import InputError
from polarspark.hashtags.blocks import over_blocks
from polarspark.hashtags.counts import Counts
from polarspark.kernels.hashtags.blocks import Activity
from polarspark.kernels.hashtags.sides import ByLabel, Placement, fit_placement, sampled_cells
from polarspark.options.hashtags import GraphOptions

# The axis is fitted on a sample of the authors with so many items in all. Then all are placed.
MAX_CELLS = 600_000
_NAME_THE_COLUMNS = "Say which columns to read with --columns author=NAME,label=NAME."


@dataclass(frozen=True)
class Sides:
    """The two sides of a conversation. A negative lean is toward camp 0, the first of each pair.

    Attributes:
        labels: The labels that are the sides, or None if the sides were found from what the
            authors use.
        sizes: The authors on each side.
    """

    labels: tuple[str, ...] | None
    sizes: tuple[int, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """What to call the sides: their labels, or "camp 0" and "camp 1"."""
        return self.labels or ("camp 0", "camp 1")


def find_placement(activity: DataFrame, counts: Counts, options: GraphOptions) -> Placement | None:
    """By label where the authors have two labels or more, else by what they use."""
    labels = sorted(counts.labels, key=lambda label: (-counts.labels[label], label))
    if unknown := [label for label in options.sides if label not in labels]:
        raise InputError(
            f"--sides names {unknown[0]!r}, and no author has that label. "
            + (f"The commonest are: {', '.join(labels[:10])}." if labels else _NAME_THE_COLUMNS)
        )
    if len(labels) >= 2:
        return ByLabel(options.sides or tuple(sorted(labels[:2])))
    if not (n_cells := counts.totals["items of authors"]):
        return None
    share = MAX_CELLS / n_cells

    def sample(block: Activity) -> Iterator[pa.Table]:
        yield pa.table({"cells": [buckets.freeze(sampled_cells(block, share))]})

    parts = runtime.collect(over_blocks(activity, sample, "cells binary"))["cells"]
    return fit_placement(np.concatenate([buckets.thaw(part) for part in parts]), options.seed)


def author_table(activity: DataFrame, placement: Placement) -> DataFrame:
    """Columns: author_id, position, camp."""
    shared = runtime.share(activity.sparkSession, placement)

    def place(block: Activity) -> Iterator[pa.Table]:
        positions, camps = shared.value.place(block)
        columns = {
            "author_id": block.ids.cast(pa.string()),
            "position": pa.array(positions.astype(float), mask=camps < 0),
            "camp": pa.array(camps.astype(np.int32), mask=camps < 0),
        }
        yield pa.table(columns)

    return over_blocks(activity, place, "author_id string, position double, camp int")
