"""What each strategy changes before the model is fitted. `bridge` acts after it instead."""

from pkgutil import resolve_name
from typing import Any

from pyspark.sql import DataFrame

from polarspark.options.models import ModelOptions
from polarspark.options.strategies import STRATEGIES
from polarspark.recommend.fitting import objective_for
from polarspark.recommend.histories import Histories


def training_ratings(
    strategy: str, ratings: DataFrame, scores: DataFrame | None, **options: Any
) -> DataFrame:
    """The ratings to fit on. `scores` is from `detect_polarization`; options as `depolarize`."""
    soften = STRATEGIES[strategy].soften
    if soften is None or scores is None:
        return ratings
    return resolve_name(soften)(ratings, scores, **options)


def model_options(strategy: str, histories: Histories, options: ModelOptions) -> ModelOptions:
    """PaRIS is non-negative where it predicts ratings, as published."""
    if STRATEGIES[strategy].is_nonnegative and objective_for(histories, options) == "rating":
        return options.model_copy(update={"nonnegative": True})
    return options
