"""A recommender in model.json and arrays.npz: all of it but its users' ratings. Needs no Spark."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from polarspark.engine.paths import AnyPath, Location
from polarspark.kernels.divides import outside
from polarspark.kernels.recommend.als import Loss
from polarspark.kernels.recommend.dials import Dials
from polarspark.kernels.recommend.ranker import Ranker
from polarspark.kernels.recommend.scorers import Content, Factors, ItemWeights, Neighbours
from polarspark.kernels.recommend.softening_rule import ItemScores, Softening
from polarspark.kernels.similarity import Similarity
from polarspark.kernels.sparse import from_arrays, to_arrays
from polarspark.options.base import Options
from polarspark.options.divides import BridgeOptions
from polarspark.options.models import ModelOptions, SoftenOptions
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.core import FORMAT_1_LACKS, Dial, FitRecord, ModelCore
from polarspark.scale import Scale
from polarspark.storage import model_files

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger("polarspark.io")

KIND, VERSION = "recommender", 2
# The names in the file: of a model's parts, and of each class and its fields in their order.
# These never change, so the code's own names of classes and fields are free to.
_PARTS = (
    *("ranker", "genres", "neighbour_ids", "catalogue", "scale", "typical_count"),
    *("strategy", "softening", "item_scores", "dial", "record"),
)
_STORED: dict[type, tuple[str, tuple[str, ...]]] = {
    Ranker: ("Ranker", ("scorer", "hotlist", "borrowed", "offset", "stretch")),
    Factors: ("Factors", ("items", "loss")),
    ItemWeights: ("ItemWeights", ("weights",)),
    Neighbours: ("Neighbours", ("pool", "keys", "similarity", "neighbours")),
    Content: ("Content", ("vectors",)),
    Loss: ("Loss", ("objective", "regularization", "alpha", "nonnegative")),
    Similarity: ("Similarity", ("measure", "zero")),
    Catalogue: ("Catalogue", ("ids", "counts", "likes", "sums")),
    Scale: ("Scale", ("low", "high", "levels")),
    Softening: ("Softening", ("strategy", "options", "scale", "scores", "dials")),
    ItemScores: ("ItemScores", ("ids", "polarization", "gap", "mean", "histograms")),
    Dials: ("Dials", ("default", "keys", "settings")),
    Dial: ("Dial", ("outside", "options", "side_names")),
    FitRecord: (
        "FitRecord",
        ("n_ratings", "n_items", "n_changed", "hotlist_time", "is_from_format_1"),
    ),
}
_STORED_OPTIONS: dict[type[Options], str] = {SoftenOptions: "softening", BridgeOptions: "dial"}


@dataclass(frozen=True)
class StoredRecommender:
    """`parts` are the fields of `ModelCore`, and catalogue, scale, typical_count and softening."""

    folder: Location
    settings: dict[str, Any]
    parts: dict[str, Any]


def write(
    spark: SparkSession | None,
    path: AnyPath,
    model: ModelCore,
    about_ratings: Mapping[str, Any],
    write_ratings: Callable[[Location], None] = lambda folder: None,
) -> None:
    parts = {name: getattr(model, name) for name in _PARTS}
    if parts["softening"]:
        parts["item_scores"] = None  # the softening has them
    arrays: dict[str, np.ndarray] = {}
    settings = {name: _flatten(part, name, arrays) for name, part in parts.items()}
    settings |= {"options": model.options.model_dump(), **about_ratings}
    model_files.save_model(
        spark, path, KIND, settings, arrays, version=VERSION, write_tables=write_ratings
    )


def read(spark: SparkSession | None, path: AnyPath) -> StoredRecommender:
    stored = model_files.load_model(spark, path, KIND, VERSION)
    settings = stored.settings
    parts = {name: _restore(settings.get(name), stored.arrays) for name in _PARTS}
    parts["options"] = ModelOptions.checked(settings["options"])
    if parts["softening"]:
        parts["item_scores"] = parts["softening"].scores
    if parts["record"] is None:
        parts["record"] = _record_of_format_1(parts["catalogue"])
    if parts["record"].is_from_format_1:
        log.warning("%s: %s", path, FORMAT_1_LACKS)
    return StoredRecommender(stored.folder, settings, parts)


def _record_of_format_1(catalogue: Catalogue) -> FitRecord:
    """Such a model was saved as it was fitted. Its other missing parts stay None."""
    return FitRecord(int(catalogue.counts.sum()), len(catalogue), is_from_format_1=True)


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """A description of `value` in JSON's types; its arrays go into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, pa.Array):
        return {"ids": _flatten(_as_bytes(value), name, arrays)}
    if sparse.issparse(value):
        parts = zip(("data", "indices", "indptr"), to_arrays(value), strict=True)
        cells = [_flatten(array, f"{name}.{part}", arrays) for part, array in parts]
        return {"csr": cells, "shape": list(map(int, value.shape))}
    if isinstance(value, Options):
        return {"options": _STORED_OPTIONS[type(value)], "values": value.model_dump()}
    if name == "dial.outside":
        named = outside.as_arrays(value).items()
        return {"outside": {key: _flatten(each, f"{name}.{key}", arrays) for key, each in named}}
    if is_dataclass(value):
        kind, names = _STORED[type(value)]
        own = {
            stored: _flatten(getattr(value, field.name), f"{name}.{stored}", arrays)
            for stored, field in zip(names, fields(value), strict=True)
        }
        return {"class": kind, "fields": own}
    return value


def _as_bytes(ids: pa.Array) -> np.ndarray:
    # A copy, since a slice would take along bytes of the ids that it leaves out.
    table, sink = pa.table({"id": ids.take(np.arange(len(ids)))}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _restore(described: Any, arrays: dict[str, np.ndarray]) -> Any:
    match described:
        case {"array": name}:
            return arrays[name]
        case {"ids": data}:
            table = pa.ipc.open_stream(_restore(data, arrays).tobytes()).read_all()
            return table["id"].combine_chunks()
        case {"csr": cells, "shape": shape}:
            return from_arrays([_restore(each, arrays) for each in cells], shape[1])
        case {"options": name, "values": values}:
            return next(cls for cls, kind in _STORED_OPTIONS.items() if kind == name).checked(
                values
            )
        case {"outside": named}:
            return outside.from_arrays({key: _restore(each, arrays) for key, each in named.items()})
        case {"class": name, "fields": own}:
            make, names = next((cls, kept) for cls, (kind, kept) in _STORED.items() if kind == name)
            return make(*(_restore(own[key], arrays) for key in names))
        case list():
            return tuple(described)
    return described
