"""Options that say what the ratings of an input mean."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from polarspark.options.base import PathText, Several
from polarspark.options.reading import ReadingJob, ReadOptions


def _as_range(value: Any) -> Any:
    if hasattr(value, "low"):  # a Scale, whose module --help should not have to load
        value = value.low, value.high
    return ":".join(map(str, value)) if isinstance(value, list | tuple) else value


class RatingsOptions(ReadOptions):
    scale: Annotated[str | None, BeforeValidator(_as_range)] = None
    """The rating scale as MIN:MAX. Inferred and printed when absent."""
    missing: Several[float] = ()
    """Values that mean "not rated", such as 0 or 99."""


class RatingsJob(RatingsOptions, ReadingJob):
    """A job that reads ratings."""

    items: PathText | None = None
    """A table of item_id with title, genres or text, such as MovieLens' movies.csv."""
