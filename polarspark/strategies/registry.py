"""What each strategy changes before the model is fitted. `bridge` acts after it instead."""

from typing import Any

from pyspark.sql import DataFrame

from polarspark.options.models import ModelOptions
from polarspark.recommend.fitting import objective_for
from polarspark.recommend.histories import Histories
from polarspark.strategies.softening import depolarize, paris_target

SOFTENING = {"prcp": depolarize, "paris": paris_target}


def training_ratings(
    strategy: str, ratings: DataFrame, scores: DataFrame | None, **options: Any
) -> DataFrame:
    """The ratings to fit on. `scores` is from `detect_polarization`; options as `depolarize`."""
    if strategy not in SOFTENING or scores is None:
        return ratings
    return SOFTENING[strategy](ratings, scores, **options)


def model_options(strategy: str, histories: Histories, options: ModelOptions) -> ModelOptions:
    """PaRIS is non-negative where it predicts ratings, as published."""
    if strategy == "paris" and objective_for(histories, options) == "rating":
        return options.model_copy(update={"nonnegative": True})
    return options
