"""Options of the evaluation."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from polarspark.errors import InputError
from polarspark.options.base import Count, PathText, Seeded, Several, Share
from polarspark.options.divides import LabelFiles, OutsideOptions
from polarspark.options.models import (
    DiversityOptions,
    FitOptions,
    FormulaOptions,
    Model,
    TopK,
)
from polarspark.options.ratings import RatingsJob
from polarspark.options.strategies import STRATEGIES, Strategy

MAX_CANDIDATES = 500

Split = Literal["hash", "time", "user-time", "kfold"]
Metric = Literal[
    "ndcg",
    "ovhr",
    "precision",
    "recall",
    "map",
    "hit_rate",
    "rmse",
    "list_rating",
    "coverage",
    "novelty",
    "diversity",
    "opposite_rating",
    "opposite_precision",
]


def _as_axes(value: Any) -> Any:
    if isinstance(value, Mapping):
        listed = {
            key: each if isinstance(each, list | tuple) else [each] for key, each in value.items()
        }
        return [f"{key}={','.join(map(str, each))}" for key, each in listed.items()]
    return value.split() if isinstance(value, str) else value


class SplitOptions(Seeded):
    split: Split = "hash"
    """Hold out ratings at random, after one moment, each user's latest, or each fold in turn."""
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of the ratings to hold out. kfold holds out one fold instead."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """kfold: number of folds."""


class Tunable(DiversityOptions, FormulaOptions, FitOptions):
    """What --grid can vary."""


class EvaluationOptions(Tunable, OutsideOptions, TopK, SplitOptions):
    model: Several[Model] = Field(default=("als",), min_length=1)
    """The models to measure. popular is always measured, as a baseline."""
    strategy: Several[Strategy] = Field(default=tuple(STRATEGIES), min_length=1)
    """The strategies to measure. none has no dial, and stands at discovery 0."""
    discovery: Several[Share] = Field(default=(0.1, 0.3, 0.5), min_length=1)
    """The settings of the dial."""
    grid: Annotated[tuple[str, ...], BeforeValidator(_as_axes)] = ()
    """Options to try in every combination, as in rank=16,32 regularization=0.05,0.1."""
    select: Metric = "ndcg"
    """The metric that picks the best combination."""
    min_ovhr: Share = 0.0
    """The best must show at least this share of opposite items."""
    relevant_from: float | None = None
    """A held-out rating of at least this is a hit. Default: the top quarter of the scale."""
    max_users: Count = 200_000
    """Measure on a sample of this many users, if there are more. Models are fitted on all."""
    classifier: PathText | None = None
    """A model from train-classifier, in place of the bundled one."""

    def axes(self) -> dict[str, list[Any]]:
        """The values of each option in the grid."""
        axes: dict[str, list[Any]] = {}
        for axis in self.grid:
            key, equals, values = axis.partition("=")
            name = key.strip().replace("-", "_")
            if not equals or name == "seed" or name not in Tunable.model_fields:
                known = ", ".join(sorted(Tunable.model_fields.keys() - {"seed"}))
                raise InputError(f"--grid cannot take {axis!r}. Write NAME=A,B for any of: {known}")
            checked = (Tunable.checked({name: value.strip()}) for value in values.split(","))
            axes.setdefault(name, []).extend(getattr(each, name) for each in checked)
        return axes

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        axes = (self.model, self.strategy, self.discovery, *self.axes().values())
        if math.prod(map(len, axes)) > MAX_CANDIDATES:
            raise ValueError(f"That is over {MAX_CANDIDATES} combinations. Give fewer values")
        return self


class EvaluateJob(EvaluationOptions, LabelFiles, RatingsJob):
    pass
