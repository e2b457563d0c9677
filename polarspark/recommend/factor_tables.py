"""An ALS model's vectors as tables, for a vector database."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.kernels.recommend.listing import Served
from polarspark.kernels.recommend.scorers import Factors
from polarspark.recommend.core import ModelCore
from polarspark.recommend.histories import Histories, users_of

_VECTOR = T.ArrayType(T.FloatType())


def item_factors(model: ModelCore, histories: Histories) -> DataFrame:
    vectors = model.ranker.widened(_factors_of(model).items.T.copy()).T
    table = pa.table({"item_id": histories.catalogue.ids, "factors": _as_lists(vectors)})
    schema = T.StructType().add("item_id", histories.catalogue.id_type).add("factors", _VECTOR)
    return runtime.distribute(histories.frame.sparkSession, table, schema)


def user_factors(
    model: ModelCore, histories: Histories, served: runtime.Shared[Served]
) -> DataFrame:
    _factors_of(model)

    def solve(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        ranker = served.value.ranker
        for batch in batches:
            vectors = _as_lists(ranker.profiles(users_of(batch, ranker.n_items)))
            yield pa.RecordBatch.from_arrays([batch["user_id"], vectors], ["user_id", "factors"])

    schema = T.StructType().add("user_id", histories.user_type).add("factors", _VECTOR)
    return histories.frame.mapInArrow(solve, schema)


def _factors_of(model: ModelCore) -> Factors:
    if not isinstance(model.ranker.scorer, Factors):
        raise InputError(
            f"This model is {model.options.model}, which has no factors. Fit `--model als`."
        )
    return model.ranker.scorer


def _as_lists(vectors: np.ndarray) -> pa.Array:
    rows = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])
    return rows.cast(pa.list_(pa.float32()))
