"""What every model's fitting function is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from polarspark.kernels.recommend.scorers import Scorer
from polarspark.kernels.similarity import Similarity
from polarspark.options.models import ModelOptions
from polarspark.recommend.histories import Histories


@dataclass(frozen=True)
class TrainingSet:
    """`details` has the title, genres and text of each item of the catalogue, if known."""

    histories: Histories
    details: pa.Table | None
    options: ModelOptions

    @property
    def similarity(self) -> Similarity:
        scale = self.histories.scale
        zero = -scale.midpoint / (scale.span / 2) if scale else 0
        return Similarity(self.options.similarity, zero)


class Fitted(NamedTuple):
    """Without a scorer everyone gets the hotlist. A reported score is offset + stretch * score."""

    scorer: Scorer | None
    neighbour_ids: pa.Array | None = None
    offset: float = 0.0
    stretch: float = 1.0
