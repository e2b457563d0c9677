"""Options that say what the ratings of an input mean."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from polarspark.errors import InputError
from polarspark.options.base import PathText, Several
from polarspark.options.reading import Pairs, ReadingJob, ReadOptions


def _as_range(value: Any) -> Any:
    if hasattr(value, "low"):  # a Scale, whose module --help should not have to load
        value = value.low, value.high
    return ":".join(map(str, value)) if isinstance(value, list | tuple) else value


def _as_list(value: Any) -> Any:
    """So that "-9 -8" works as a keyword too, as a message words it."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


class ScaleOptions(ReadOptions):
    scale: Annotated[str | None, BeforeValidator(_as_range)] = None
    """The rating scale as MIN:MAX. Inferred and printed when absent."""
    missing: Annotated[Several[float], BeforeValidator(_as_list)] = ()
    """Values that mean "not rated", such as 0 or 99."""


class RatingsOptions(ScaleOptions):
    values: Pairs = None
    """The rating that each word or code stands for, as in "yea=1,nay=0". Others are not rated."""
    counts: bool = False
    """The rating column says how much, as plays do: every row is a like, and more counts more."""
    exclude_columns: Several[str] = ()
    """(wide) Columns that are no items. A * stands for any text."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.counts and self.scale:
            raise InputError("Counts have no scale. Give either --counts or --scale")
        if self.exclude_columns and self.format != "wide":
            raise InputError(
                "--exclude-columns is for a table with a column an item: add `--format wide`"
            )
        return self


class RatingsJob(RatingsOptions, ReadingJob):
    """A job that reads ratings."""

    items: PathText | None = None
    """A table of item_id with title, genres or text, such as MovieLens' movies.csv."""
    item_columns: Pairs = None
    """Columns of --items by name or by position from 1, as in item=1,title=3,genres=none."""
