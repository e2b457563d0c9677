"""Labels that the user supplies for people or items, such as a party. Two of them are the sides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.divides.population import Population
from polarspark.engine import runtime
from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.io.table.columns import ITEM, USER, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.kernels.divides.leans import GroupTotals
from polarspark.kernels.ids import matching_text
from polarspark.kernels.recommend.dials import Dials
from polarspark.options.reading import ReadOptions

MAX_LABELS = 30
_LABEL = Field("label", "label", "text", ("party", "side", "camp", "group", "view", "leaning"))
_BYTES_PER_ROW = 300  # while ids and labels are Python strings


@dataclass(frozen=True)
class Labelled:
    """The number of each id's label."""

    _numbers: Dials

    def numbers(self, ids: pa.Array) -> np.ndarray:
        """-1 for an id without a label."""
        return self._numbers.of(ids).astype(np.int64)

    def sides(self, ids: pa.Array) -> np.ndarray:
        """-1 for the first label, 1 for the second, and 0 for any other or none."""
        numbers = self.numbers(ids)
        return (numbers == 1).astype(np.int8) - (numbers == 0)


@dataclass(frozen=True)
class Labels:
    """`names` starts with the two sides. The commonest other labels follow."""

    names: tuple[str, ...]
    users: Labelled | None
    items: Labelled | None

    @property
    def pair(self) -> str:
        return f"{self.names[0]} and {self.names[1]}"

    def totals(self, population: Population, n_labels: int) -> GroupTotals:
        """How the users of the first so many labels rate each item."""
        assert self.users is not None
        totals = population.totals(partial(_among_first, n_labels, self.users), n_labels)
        if not totals.sizes[:2].all():
            raise InputError(
                f"No user of the ratings has the label {self.names[totals.sizes[:2].argmin()]}. "
                "Check that --user-labels has the same ids as the ratings."
            )
        return totals


def _among_first(n_labels: int, labelled: Labelled, ids: pa.Array, users: object) -> np.ndarray:
    numbers = labelled.numbers(ids)
    return np.where(numbers < n_labels, numbers, -1)


def read_labels(
    spark: SparkSession,
    user_labels: Input | None,
    item_labels: Input | None,
    sides: Sequence[str] = (),
    options: ReadOptions | None = None,
    take: Callable[[Loaded, str], DataFrame] = lambda loaded, name: loaded.frame,
) -> Labels | None:
    """From tables of an id and a label; None without either. `take` sees each as it is read."""
    tables = {}
    for field, data in ((USER, user_labels), (ITEM, item_labels)):
        if data is not None:
            name = field.name.replace("_id", " labels")
            spec = TableSpec(name, (field, _LABEL), positions=(field.name, "label"))
            with runtime.temporary():
                loaded = read_table(spark, data, spec, options or ReadOptions())
                needed = _BYTES_PER_ROW * loaded.counts.used
                check_memory(needed, f"The {name}", "List only the ids that have ratings.")
                tables[field] = _label_of_each_id(take(loaded, name), field.name)
    if not tables:
        if sides:
            raise InputError("--sides names labels. Give them with --user-labels or --item-labels.")
        return None
    names = _names(list(tables.values()), tuple(sides))

    def numbered(labels: pd.Series | None) -> Labelled | None:
        if labels is None:
            return None
        ids, numbers = pa.array(labels.index, pa.string()), pd.Index(names).get_indexer(labels)
        return Labelled(Dials.from_users(-1, ids, numbers.astype(np.int8)))

    return Labels(names, numbered(tables.get(USER)), numbered(tables.get(ITEM)))


def _label_of_each_id(frame: DataFrame, key: str) -> pd.Series:
    """An id that has two different labels has none."""
    table = runtime.collect(frame.select(key, F.trim("label").alias("label")))
    rows = pa.table({name: matching_text(table[name].combine_chunks()) for name in (key, "label")})
    agreed = rows.to_pandas().drop_duplicates().drop_duplicates(key, keep=False)
    return agreed.set_index(key)["label"]


def _names(tables: list[pd.Series], sides: tuple[str, ...]) -> tuple[str, ...]:
    by_count = [
        list(labels.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)
        for labels in tables
    ]
    sides = sides or tuple(by_count[0][:2])
    for found in by_count:
        if len(sides) < 2 or not set(sides) <= set(found):
            raise InputError(
                f"Labels need two sides ({' and '.join(sides)} here), and one table has: "
                f"{', '.join(found[:8])}. Use the same two in all, and name them with --sides."
            )
    return (*sides, *(name for name in by_count[0] if name not in sides))[:MAX_LABELS]
