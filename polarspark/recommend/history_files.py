"""A saved recommender's ratings: a Parquet table of histories, with a checksum in model.json."""

from typing import Any

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime, table_files
from polarspark.engine.holding import Held, hold
from polarspark.engine.paths import Location
from polarspark.errors import InputError
from polarspark.recommend.histories import Histories

_TABLE = "histories"


def describe(histories: Histories) -> dict[str, Any]:
    """What model.json says of the table."""
    frame = histories.unsoftened.frame
    schema = frame.schema.jsonValue()
    return {"n_users": histories.n_users, "histories_schema": schema, **_fingerprint(frame)}


def write(histories: Histories, model_folder: Location) -> None:
    """The ratings as they were given: softening them again tomorrow gives other values."""
    table_files.write_parquet(histories.unsoftened.frame, model_folder / _TABLE)


def read(spark: SparkSession, model_folder: Location, settings: dict[str, Any]) -> Held:
    """A copy of the table, once it is known to be whole."""
    if "histories_schema" not in settings:
        raise InputError(
            f"The model {model_folder} was saved without its users' ratings. Open it with "
            "load_local_model, or name the folder that a job wrote."
        )
    folder, schema = model_folder / _TABLE, T.StructType.fromJson(settings["histories_schema"])
    try:
        if "histories_crc" not in settings:
            _verify_pages(folder)
        with runtime.workspace():
            held = hold(table_files.read_parquet(spark, folder, schema))
            found = _fingerprint(held.frame)
        is_whole = all(settings.get(name, value) == value for name, value in found.items())
    except Exception:  # Spark has many ways to say that a file is missing or broken
        is_whole = False
    if not is_whole:
        raise InputError(
            f"The model {model_folder} is damaged: {folder} is not whole. Copy it again."
        )
    return held


def _verify_pages(folder: Location) -> None:
    """Format 1 has no checksum of its own, but Parquet has one for each page."""
    for name in (name for name in folder.names() if name.endswith(".parquet")):
        data = pa.BufferReader((folder / name).read_bytes())
        parquet.ParquetFile(data, page_checksum_verification=True).scan_contents()


def _fingerprint(histories: DataFrame) -> dict[str, int]:
    texts = ["key", "number"]
    if isinstance(histories.schema["user_id"].dataType, T.StringType | T.IntegralType):
        texts.append("user_id")  # the text of any other type depends on the session
    row = F.concat(
        *(F.col(name).cast("string").cast("binary") for name in texts), "items", "ratings"
    )
    totals = histories.agg(
        F.sum(F.length("items") + F.length("ratings") + 1).alias("histories_bytes"),
        F.sum(F.crc32(row)).alias("histories_crc"),
    )
    return totals.collect()[0].asDict()
