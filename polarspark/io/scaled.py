"""The rating scale travels with a DataFrame, as metadata on one of its columns.

Filters, joins and splits keep it. Any arithmetic on the column drops it, as it should.
"""

import json

from pyspark.sql import Column, DataFrame

from polarspark.scale import Scale

_KEY = "polarspark.scale"


def with_scale(column: Column, name: str, scale: Scale) -> Column:
    """`column` under `name`, marked as holding values on `scale`."""
    return column.alias(name, metadata=_mark(scale))


def on_scale(frame: DataFrame, scale: Scale) -> DataFrame:
    """`frame` with its column `rating` marked. Over Connect, `withColumn` would drop the mark."""
    return frame.withMetadata("rating", _mark(scale))


def _mark(scale: Scale) -> dict[str, str]:
    return {_KEY: json.dumps(scale.to_dict())}


def scale_of(frame: DataFrame, column: str | None = None) -> Scale | None:
    """The scale of `column`; by default of `rating` or, in a table of items, of `mean`."""
    name = column or ("rating" if "rating" in frame.columns else "mean")
    text = frame.schema[name].metadata.get(_KEY) if name in frame.columns else None
    return Scale.from_dict(json.loads(text)) if text else None
