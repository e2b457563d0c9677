"""Ids as callers give them: a list, or a DataFrame with a column of them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError

Ids = DataFrame | Sequence[Any]


def require_columns(frame: DataFrame, *columns: str) -> None:
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(
            f"The DataFrame needs a column {missing[0]}; it has {', '.join(frame.columns)}."
        )


def id_array(ids: Any) -> pa.Array:
    """One id, or any number of them."""
    if hasattr(ids, "columns"):  # iterating over a pandas table gives the names of its columns
        raise InputError("Pass ids as a list, as one column of pandas, or as a Spark DataFrame.")
    return pa.array([ids] if isinstance(ids, str | int) else list(ids))


def ids_frame(spark: SparkSession, ids: Ids, name: str, own_type: T.DataType) -> DataFrame:
    """Distinct ids in a column `name`."""
    if hasattr(ids, "sparkSession"):
        frame: Any = ids
        require_columns(frame, name)
        return frame.select(name).distinct()
    values = id_array(ids)
    fits = not len(values) or (pa.types.is_integer(values.type) and own_type == T.IntegerType())
    schema = T.StructType().add(name, own_type if fits else runtime.spark_type(values.type))
    return runtime.distribute(spark, pa.table({name: values.unique()}), schema)


def distinct_items(frame: DataFrame) -> pa.Array:
    return runtime.collect(frame.select("item_id").distinct()).column(0).combine_chunks()
