"""What a fitted recommender holds besides its users' ratings. None of it needs Spark."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polarspark.errors import InputError
from polarspark.kernels.divides.outside import Outside
from polarspark.kernels.recommend.listing import Served
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.softening_rule import ItemScores
from polarspark.options.divides import BridgeOptions
from polarspark.options.models import ListOptions, ModelOptions

FORMAT_1_LACKS = (
    "This model is from polarspark 0.1, which stored no strategy, no items' scores and no divide, "
    "and stored the ratings as they were after softening. New ratings are added unsoftened, and "
    "polarization is scored on the ratings as stored. Fit it again on all your ratings to get "
    "a whole model."
)


@dataclass(frozen=True)
class Dial:
    """The other side as it was found, and the dial's settings. `side_names` are the two labels."""

    outside: Outside
    options: BridgeOptions
    side_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class FitRecord:
    """How many ratings and items the last fit saw, and how many ratings have changed since.

    `hotlist_time`, in seconds, is when a rating has its full weight under a half-life.
    """

    n_ratings: int
    n_items: int
    n_changed: int = 0
    hotlist_time: float | None = None
    is_from_format_1: bool = False

    @property
    def drift(self) -> float:
        """Ratings added, changed or removed since the fit, as a share of those that it saw."""
        return self.n_changed / self.n_ratings


@dataclass(frozen=True, kw_only=True)
class ModelCore:
    """`options` has the objective, solver and regularization as they were settled.

    `strategy` is None if the model is too old to say.
    """

    options: ModelOptions
    ranker: Ranker
    record: FitRecord
    strategy: str | None = "none"
    genres: np.ndarray | None = None
    neighbour_ids: pa.Array | None = None
    item_scores: ItemScores | None = None
    dial: Dial | None = None

    @property
    def outside(self) -> Outside | None:
        """The stored definition of the other side."""
        return self.dial.outside if self.dial else None

    @property
    def predicts_ratings(self) -> bool:
        """Whether a score is a rating on the input's scale. Other scores only rank."""
        return self.options.model == "als" and self.options.objective == "rating"

    @property
    def source_name(self) -> str:
        """What an explanation names: rated items, or neighbours."""
        return "item_id" if self.neighbour_ids is None else "user_id"

    def for_listing(self, item_ids: pa.Array) -> Served:
        sources = item_ids if self.neighbour_ids is None else self.neighbour_ids
        return Served(self.ranker, item_ids, self.genres, sources)

    def check_can_list(self, options: ListOptions) -> None:
        if options.diversify == "attributes" and self.genres is None:
            raise InputError(
                "`--diversify attributes` needs genres. Name a table of them with --items."
            )
