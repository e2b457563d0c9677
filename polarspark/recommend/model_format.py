"""A recommender on disk: model.json, arrays.npz, and its users' ratings as Parquet."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from scipy import sparse

from polarspark.engine import buckets, runtime
from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.kernels.recommend.als import Loss
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Content, Factors, ItemWeights, Neighbours
from polarspark.kernels.similarity import Similarity
from polarspark.options.models import ModelOptions
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.histories import Histories
from polarspark.recommend.model import Recommender
from polarspark.scale import Scale
from polarspark.storage import model_files

KIND = "recommender"
# Their names and fields are the stored format: changing one needs a migration.
_CLASSES = (Ranker, Factors, ItemWeights, Neighbours, Content, Loss, Similarity, Catalogue, Scale)


def save_recommender(model: Recommender, path: AnyPath) -> None:
    histories = model.histories
    arrays: dict[str, np.ndarray] = {}
    parts = {
        "ranker": model.ranker,
        "genres": model.genres,
        "neighbour_ids": model.neighbour_ids,
        "catalogue": histories.catalogue,
        "scale": histories.scale,
    }
    settings = {name: _flatten(part, name, arrays) for name, part in parts.items()} | {
        "options": model.options.model_dump(),
        "n_users": histories.n_users,
        "histories_schema": histories.frame.schema.jsonValue(),
        "histories_bytes": _size(histories.frame),
    }
    folder = model_files.save_model(model.spark, path, KIND, settings, arrays)
    # Item numbers and floats differ for every user, so a dictionary of them is wasted work.
    writer = histories.frame.write.option("parquet.enable.dictionary", False)
    writer.parquet((folder / "histories").uri)


def load_model(spark: SparkSession, path: AnyPath) -> Recommender:
    """Open a saved recommender: its folder, or the result folder that holds it."""
    stored = model_files.load_model(spark, path, KIND)
    settings = stored.settings
    parts = {
        name: _restore(settings[name], stored.arrays)
        for name in ("ranker", "genres", "neighbour_ids", "catalogue", "scale")
    }
    schema, folder = (
        T.StructType.fromJson(settings["histories_schema"]),
        stored.folder / "histories",
    )
    try:
        frame = spark.read.schema(schema).parquet(runtime.literal(folder.uri))
        is_whole = _size(frame) == settings["histories_bytes"]
    except Exception:  # Spark has many ways to say that a file is missing or broken
        is_whole = False
    if not is_whole:
        raise InputError(f"The model {path} is damaged: {folder} is not whole. Copy it again.")
    histories = Histories(frame, parts["catalogue"], parts["scale"], settings["n_users"])
    options = ModelOptions.checked(settings["options"])
    return Recommender(options, histories, parts["ranker"], parts["genres"], parts["neighbour_ids"])


def _size(histories: DataFrame) -> int:
    return histories.agg(F.sum(F.length("items") + F.length("ratings") + 1)).collect()[0][0]


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """A description of `value` in JSON's types; its arrays go into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, pa.Array):
        data = np.frombuffer(buckets.to_bytes(pa.table({"id": value})), np.uint8)
        return {"ids": _flatten(data, name, arrays)}
    if sparse.issparse(value):
        parts = ("data", "indices", "indptr")
        cells = [_flatten(getattr(value, part), f"{name}.{part}", arrays) for part in parts]
        return {"csr": cells, "shape": list(map(int, value.shape))}
    if isinstance(value, T.DataType):
        return {"type": json.loads(T.StructField("id", value).json())}
    if is_dataclass(value):
        own = {
            f.name: _flatten(getattr(value, f.name), f"{name}.{f.name}", arrays)
            for f in fields(value)
        }
        return {"class": type(value).__name__, "fields": own}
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
            matrix = sparse.csr_matrix(
                tuple(_restore(each, arrays) for each in cells), tuple(shape)
            )
            matrix.check_format()
            return matrix
        case {"type": field}:
            return T.StructField.fromJson(field).dataType
        case {"class": name, "fields": own}:
            make = {each.__name__: each for each in _CLASSES}[name]
            return make(**{key: _restore(value, arrays) for key, value in own.items()})
    return described
