"""The local model as an MLflow pyfunc. It needs the library mlflow, or mlflow-skinny.

`predict` takes a pandas table of user_id, item_id and rating (or count, or neither for clicks),
with all the ratings of each user who is to get a list. Its `params` are k, discovery and block. It
returns user_id, item_id, score, rank and opposite.

Example:
    logged = polarspark.mlflow.log_model(polarspark.load_local_model("out/model"))
    mlflow.pyfunc.load_model(logged.model_uri).predict(ratings, params={"discovery": 0.5})
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from polarspark.errors import InputError
from polarspark.options.models import TopK
from polarspark.recommend.local import LocalModel, load_local_model

# All that the local model imports. polarspark's own code travels with the model, since an index
# of packages may hold another project of that name.
REQUIREMENTS = ("numpy", "scipy", "pandas", "pyarrow", "pydantic", "lazy-loader", "psutil")
_COLUMNS = {"item_id": "string", "score": "double", "rank": "long", "opposite": "boolean"}


def log_model(model: LocalModel, name: str = "model", *, registered_name: str | None = None) -> Any:
    """Log a model in the active MLflow run, without its users' ratings.

    Args:
        model: from `load_local_model` or `Recommender.to_local`.
        name: its name within the run.
        registered_name: also register it under this name.

    Returns:
        MLflow's `ModelInfo`.

    Example:
        with mlflow.start_run():
            polarspark.mlflow.log_model(model.to_local())
    """
    with _packaged(model) as (pyfunc, contents):
        return pyfunc.log_model(name, registered_model_name=registered_name, **contents)


def save_model(model: LocalModel, path: str | PathLike[str]) -> None:
    """Write a model as an MLflow folder, without its users' ratings.

    Args:
        model: from `load_local_model` or `Recommender.to_local`.
        path: a new folder.

    Example:
        polarspark.mlflow.save_model(model.to_local(), "served")
    """
    with _packaged(model) as (pyfunc, contents):
        pyfunc.save_model(fspath(path), **contents)


@contextmanager
def _packaged(model: LocalModel) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        from mlflow import pyfunc
    except ImportError:
        raise InputError("This needs MLflow: pip install mlflow-skinny") from None
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model")
        contents = {
            "loader_module": __name__,
            "data_path": str(Path(folder) / "model"),
            "code_paths": [str(Path(__file__).parent)],
            "pip_requirements": [f"{name}=={version(name)}" for name in REQUIREMENTS],
            "signature": _signature(model),
        }
        yield pyfunc, contents


def _signature(model: LocalModel) -> Any:
    """Ids are text, whatever they were in the ratings."""
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    inputs = {"user_id": "string", "item_id": "string"}
    if value := _value_column(model):
        inputs[value] = "double"
    params = [
        ParamSpec("k", "long", TopK.defaults().top_k),
        ParamSpec("block", "string", [], (-1,)),
    ]
    if model.dial:
        params.append(ParamSpec("discovery", "double", model.dial.options.discovery))
    given, returned = (
        Schema([ColSpec(kind, name) for name, kind in columns.items()])
        for columns in (inputs, {"user_id": "string"} | _COLUMNS)
    )
    return ModelSignature(given, returned, ParamSchema(params))


def _value_column(model: LocalModel) -> str | None:
    return "rating" if model.scale else "count" if model.typical_count else None


@dataclass(frozen=True)
class _Pyfunc:
    model: LocalModel

    def predict(self, table: pd.DataFrame, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        value, rows = _value_column(self.model), []
        for user, own in table.groupby("user_id", sort=False):
            ratings = dict(zip(own["item_id"], own[value or "item_id"], strict=True))
            listed = self.model.recommend(ratings, user_id=user, **(params or {}))
            rows += [(user, str(it.item_id), it.score, it.rank, it.opposite) for it in listed]
        return pd.DataFrame(rows, columns=["user_id", *_COLUMNS])


def _load_pyfunc(data_path: str) -> _Pyfunc:
    """MLflow calls this by name."""
    return _Pyfunc(load_local_model(data_path))
