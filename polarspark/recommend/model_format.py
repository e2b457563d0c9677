"""A recommender on disk: model.json, arrays.npz, and its users' ratings as Parquet."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.holding import hold
from polarspark.engine.paths import AnyPath, Location
from polarspark.errors import InputError
from polarspark.kernels.recommend.als import Loss
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Content, Factors, ItemWeights, Neighbours
from polarspark.kernels.similarity import Similarity
from polarspark.kernels.sparse import from_arrays, to_arrays
from polarspark.options.models import ModelOptions
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.histories import Histories
from polarspark.scale import Scale
from polarspark.storage import model_files

KIND = "recommender"
PARTS = ("ranker", "genres", "neighbour_ids")
# The names in the file, of each class and of its fields in their order. These never change, so
# the code's own names are free to.
_STORED: dict[type, tuple[str, tuple[str, ...]]] = {
    Ranker: ("Ranker", ("scorer", "hotlist", "borrowed", "offset", "stretch")),
    Factors: ("Factors", ("items", "loss")),
    ItemWeights: ("ItemWeights", ("weights",)),
    Neighbours: ("Neighbours", ("pool", "keys", "similarity", "neighbours")),
    Content: ("Content", ("vectors",)),
    Loss: ("Loss", ("objective", "regularization", "alpha", "nonnegative")),
    Similarity: ("Similarity", ("measure", "zero")),
    Catalogue: ("Catalogue", ("ids", "id_type", "counts", "likes", "sums")),
    Scale: ("Scale", ("low", "high", "levels")),
}


def write(
    path: AnyPath, options: ModelOptions, histories: Histories, parts: dict[str, Any]
) -> None:
    arrays: dict[str, np.ndarray] = {}
    parts = parts | {"catalogue": histories.catalogue, "scale": histories.scale}
    settings = {name: _flatten(part, name, arrays) for name, part in parts.items()} | {
        "options": options.model_dump(),
        "n_users": histories.n_users,
        "histories_schema": histories.frame.schema.jsonValue(),
        **_fingerprint(histories.frame),
    }
    folder = model_files.save_model(histories.frame.sparkSession, path, KIND, settings, arrays)
    # Item numbers and floats differ for every user, so a dictionary of them is wasted work.
    writer = histories.frame.write.option("parquet.enable.dictionary", False)
    writer.parquet((folder / "histories").uri)


def read(spark: SparkSession, path: AnyPath) -> tuple[ModelOptions, Histories, dict[str, Any]]:
    stored = model_files.load_model(spark, path, KIND)
    settings, folder = stored.settings, stored.folder / "histories"
    schema = T.StructType.fromJson(settings["histories_schema"])
    try:
        if "histories_crc" not in settings:
            _verify_pages(folder)
        with runtime.workspace():
            held = hold(spark.read.schema(schema).parquet(runtime.literal(folder.uri)))
            found = _fingerprint(held.frame)
        is_whole = all(settings.get(name, value) == value for name, value in found.items())
    except Exception:  # Spark has many ways to say that a file is missing or broken
        is_whole = False
    if not is_whole:
        raise InputError(f"The model {path} is damaged: {folder} is not whole. Copy it again.")
    catalogue, scale = (_restore(settings[name], stored.arrays) for name in ("catalogue", "scale"))
    histories = Histories(held.frame, catalogue, scale, settings["n_users"], held.release)
    parts = {name: _restore(settings[name], stored.arrays) for name in PARTS}
    return ModelOptions.checked(settings["options"]), histories, parts


def _verify_pages(folder: Location) -> None:
    """The first release stored no checksum of its own, but Parquet has one for each page."""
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


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """A description of `value` in JSON's types; its arrays go into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, pa.Array):
        data = np.frombuffer(buckets.to_bytes(pa.table({"id": value})), np.uint8)
        return {"ids": _flatten(data, name, arrays)}
    if sparse.issparse(value):
        parts = zip(("data", "indices", "indptr"), to_arrays(value), strict=True)
        cells = [_flatten(array, f"{name}.{part}", arrays) for part, array in parts]
        return {"csr": cells, "shape": list(map(int, value.shape))}
    if isinstance(value, T.DataType):
        return {"type": json.loads(T.StructField("id", value).json())}
    if is_dataclass(value):
        kind, names = _STORED[type(value)]
        own = {
            stored: _flatten(getattr(value, field.name), f"{name}.{stored}", arrays)
            for stored, field in zip(names, fields(value), strict=True)
        }
        return {"class": kind, "fields": own}
    return value


def _restore(described: Any, arrays: dict[str, np.ndarray]) -> Any:
    match described:
        case {"array": name}:
            return arrays[name]
        case {"ids": data}:
            return (
                pa.ipc.open_stream(_restore(data, arrays).tobytes())
                .read_all()["id"]
                .combine_chunks()
            )
        case {"csr": cells, "shape": shape}:
            return from_arrays([_restore(each, arrays) for each in cells], shape[1])
        case {"type": field}:
            return T.StructField.fromJson(field).dataType
        case {"class": name, "fields": own}:
            make, names = next((cls, kept) for cls, (kind, kept) in _STORED.items() if kind == name)
            return make(*(_restore(own[key], arrays) for key in names))
    return described
