"""Allowed and blocked items: their tables, and how they reach the tasks that make lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scipy import sparse

from polarspark.engine import runtime
from polarspark.io.small_tables import user_text
from polarspark.io.table.columns import ITEM, USER, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.kernels.recommend.eligibility import Eligibility, flags
from polarspark.options.reading import ReadOptions
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.id_tables import distinct_items, id_array, require_columns

Listed = DataFrame | Iterable[Any] | None
"""Item ids; or a DataFrame with item_id and maybe user_id, where no user means everyone."""

LISTED_ITEMS = TableSpec(
    "items to allow or block",
    (
        replace(USER, required=False, may_be_empty=True),
        replace(ITEM, aliases=(*ITEM.aliases, "id")),
    ),
)


def load_listed(spark: SparkSession, data: Input, options: ReadOptions) -> Loaded:
    """Columns: item_id, and user_id if the input has it."""
    return read_table(spark, data, LISTED_ITEMS, options)


def restricted(
    rows: DataFrame, catalogue: Catalogue, allow: Listed, block: Listed
) -> tuple[DataFrame, Callable[[pa.RecordBatch], Eligibility]]:
    """`rows`, which have user_id, with each user's own lists; and what reads a batch of them.

    Lists for single users may be as long as the ratings, so they never come to the driver.
    """
    if allow is None and block is None:
        return rows, lambda batch: Eligibility()
    for_everyone = {}
    for name, listed in {"allowed": allow, "blocked": block}.items():
        ids, by_user = _split(listed)
        if ids is not None:
            for_everyone[name] = flags(catalogue.numbers(ids), len(catalogue))
        if by_user is not None:
            own = by_user.toDF("_user", name)
            rows = rows.join(own, user_text() == F.col("_user"), "left").drop("_user")
    shared = runtime.share(rows.sparkSession, (Eligibility(**for_everyone), catalogue))

    def eligibility(batch: pa.RecordBatch) -> Eligibility:
        rules, known = shared.value
        if "allowed" in batch.schema.names:
            has_list = batch["allowed"].is_valid().to_numpy(zero_copy_only=False)
            allowed = _as_matrix(batch["allowed"], known)
            rules = replace(rules, own_allowed=allowed, has_own_allowed=has_list)
        if "blocked" in batch.schema.names:
            rules = replace(rules, own_blocked=_as_matrix(batch["blocked"], known))
        return rules

    return rows, eligibility


def _split(listed: Listed) -> tuple[pa.Array | None, DataFrame | None]:
    """The items for everyone; and a row for each user who has items of their own."""
    if listed is None:
        return None, None
    if not hasattr(listed, "sparkSession"):
        return id_array(listed), None
    frame: Any = listed
    require_columns(frame, "item_id")
    if "user_id" not in frame.columns:
        return distinct_items(frame), None
    is_for_all = F.col("user_id").isNull()
    ids = distinct_items(frame.where(is_for_all))
    by_user = frame.where(~is_for_all).groupBy(user_text()).agg(F.collect_list("item_id"))
    # A table without any row allows nothing; one with only users' rows leaves the others free.
    return ids if len(ids) or frame.isEmpty() else None, by_user


def _as_matrix(lists: pa.Array, catalogue: Catalogue) -> sparse.csr_matrix:
    items = catalogue.numbers(lists.flatten())
    users = np.repeat(np.arange(len(lists)), lists.value_lengths().fill_null(0).to_numpy())
    cells = users[items >= 0], items[items >= 0]
    return sparse.csr_matrix((np.ones(len(cells[0]), bool), cells), (len(lists), len(catalogue)))
