"""DataFrames of a named type, on classic Spark and on Connect, whose classes differ."""

from functools import cache
from typing import TYPE_CHECKING, Any, Self

from pyspark.sql import DataFrame

if TYPE_CHECKING:
    _Frame = DataFrame
else:
    _Frame = object


class TypedFrame(_Frame):
    """A DataFrame with attributes of its own. Whatever is derived from it is a plain DataFrame."""

    @classmethod
    def of(cls, frame: DataFrame, **attributes: Any) -> Self:
        plain = frame.select("*") if isinstance(frame, TypedFrame) else frame
        bases: Any = cls, type(plain)
        typed: Self = object.__new__(_combined(*bases))
        vars(typed).update(vars(plain), **attributes)
        return typed


@cache
def _combined(own: type, of_spark: type) -> type:
    return type(own.__name__, (own, of_spark), {"__doc__": own.__doc__})
