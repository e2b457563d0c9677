"""A DataFrame that states the scale of its ratings."""

from pyspark.sql import DataFrame

from polarspark.engine.typed_frames import TypedFrame
from polarspark.errors import InputError
from polarspark.scale import Scale


class Scaled(TypedFrame):
    """A DataFrame with a `scale`. Passing it is the same as passing its rows and `scale=`."""

    scale: Scale | None


def on_scale(frame: DataFrame, scale: Scale | None) -> DataFrame:
    return Scaled.of(frame, scale=scale) if scale else frame


def scale_of(frame: DataFrame) -> Scale | None:
    return frame.scale if isinstance(frame, Scaled) else None


def required_scale(frame: DataFrame) -> Scale:
    if scale := scale_of(frame):
        return scale
    raise InputError(
        f"Detection needs ratings, and the only columns found are {', '.join(frame.columns)}. "
        "If one of them holds ratings, say which with --columns rating=NAME."
    )
