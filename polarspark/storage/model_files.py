"""Models on disk: model.json, which names the kind and format version, and plain arrays.

Nothing is pickled, so a model opens under any library version and loading runs no code.
"""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polarspark.engine.paths import AnyPath, Location, locate
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

MAX_MODEL_BYTES = 2000 * 2**20


@dataclass(frozen=True)
class StoredModel:
    folder: Location
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]


def pack_model(
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    compress: bool,
    version: int = 1,
) -> dict[str, bytes]:
    """A model's files by name, the description last."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # undated, so that equal models are equal bytes
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    _check_size(sum(array.nbytes for array in arrays.values()), "The model")
    data = buffer.getvalue()
    settings = json.loads(json.dumps(dict(settings)))
    description = {
        "kind": kind,
        "format_version": version,
        "sha256": _checksum(settings, data),
        "settings": settings,
    }
    return {"arrays.npz": data, "model.json": json.dumps(description, indent=2).encode()}


def unpack_model(
    name: str, kind: str, description: bytes, data: bytes, *, version: int = 1
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The settings and arrays in the two files of the model called `name`.

    Each kind of model has its own format, and `version` is the newest that the caller can read.
    """
    damaged = InputError(f"The model {name} is damaged. Copy it again, or fit a new one.")
    try:
        stored = json.loads(description)
        if stored["kind"] != kind:
            raise InputError(f"{name} holds a {stored['kind']} model. A {kind} model is needed.")
        if stored["format_version"] > version:
            raise InputError(
                f"The model {name} is from a newer polarspark (format version "
                f"{stored['format_version']}; this one reads {version}). Upgrade polarspark."
            )
        if stored["sha256"] != _checksum(stored["settings"], data):
            raise damaged
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(entry.file_size for entry in archive.infolist()), f"The model {name}")
        return stored["settings"], dict(np.load(io.BytesIO(data), allow_pickle=False))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, MemoryError, zipfile.BadZipFile):
        raise damaged from None


def save_model(
    spark: SparkSession | None,
    path: AnyPath,
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    compress: bool = False,
    version: int = 1,
    write_tables: Callable[[Location], None] = lambda folder: None,
) -> Location:
    """Write a model into a folder that is new or empty.

    model.json comes last, so a save that is killed leaves nothing that opens as a model.
    """
    folder = locate(spark, path)
    if folder.exists() and (not folder.is_dir() or folder.names()):
        raise InputError(f"{folder} already exists. Save the model under a new name.")
    files = pack_model(kind, settings, arrays, compress=compress, version=version)
    folder.make_private()
    try:
        write_tables(folder)
        for name, data in files.items():
            (folder / name).write_bytes(data)
    except BaseException:
        with suppress(Exception):  # a dead session must not hide the error that killed it
            folder.delete()
        raise
    return folder


def load_model(
    spark: SparkSession | None, path: AnyPath, kind: str, version: int = 1
) -> StoredModel:
    """Read a model from its folder, or from the result folder that holds it."""
    folder = locate(spark, path)
    if (folder / "model" / "model.json").exists():
        folder = folder / "model"
    description, arrays = folder / "model.json", folder / "arrays.npz"
    if not description.exists():
        raise InputError(f"There is no model at {path}. Name the model/ folder that a job wrote.")
    for file in (description, arrays):
        _check_size(file.size() if file.exists() else 0, f"The model {path}")
    data = arrays.read_bytes() if arrays.exists() else b""
    contents = unpack_model(str(path), kind, description.read_bytes(), data, version=version)
    return StoredModel(folder, *contents)


def _checksum(settings: Any, data: bytes) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    digest.update(data)
    return digest.hexdigest()


def _check_size(size: int, what: str) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"{what} takes {size / 2**20:,.0f} MiB, over the limit of "
            f"{MAX_MODEL_BYTES // 2**20:,} MiB. Fit a smaller one."
        )
