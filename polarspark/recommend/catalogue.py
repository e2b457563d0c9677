"""The items that a model knows, numbered in the order of the hotlist when it was fitted."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.engine import runtime
from polarspark.kernels.ids import as_text, matching_text
from polarspark.scale import Scale

if TYPE_CHECKING:
    from pyspark.sql.types import DataType

_PRIOR_RATINGS = 5


@dataclass(frozen=True)
class Catalogue:
    """`likes` sums the positive part of an item's centred ratings, and `sums` all of them."""

    ids: pa.Array
    counts: np.ndarray
    likes: np.ndarray
    sums: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def id_type(self) -> DataType:
        return runtime.spark_type(self.ids.type)

    @cached_property
    def texts(self) -> pa.Array:
        return as_text(self.ids)

    @property
    def n_rated(self) -> int:
        """Once `hotlist_order` has been taken, these are the first so many."""
        return int(np.count_nonzero(self.counts))

    def fallback_ratings(self, scale: Scale) -> np.ndarray:
        """Each item's mean, pulled toward the mean of all where it has few ratings. The mean of
        all comes last, so that it is what an unknown item, numbered -1, gets.
        """
        overall = self.sums.sum() / self.counts.sum()
        means = (self.sums + _PRIOR_RATINGS * overall) / (self.counts + _PRIOR_RATINGS)
        return scale.from_unit((np.r_[means, overall] + 1) / 2)

    def numbers(self, ids: pa.Array) -> np.ndarray:
        """Each id's number, or -1. Ids of another type match by their text, and 7.0 matches 7."""
        given, own = (ids, self.ids) if ids.type == self.ids.type else (as_text(ids), self.texts)
        found = pc.index_in(given, value_set=own)
        if found.null_count:
            loosely = pc.index_in(matching_text(ids), value_set=matching_text(self.ids))
            found = pc.coalesce(found, loosely)
        return found.fill_null(-1).to_numpy()

    def hotlist_order(self) -> np.ndarray:
        """The numbers of the rated items, from the best liked down."""
        table = pa.table({"likes": -self.likes, "sums": -self.sums, "text": self.texts})
        order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
        return order.to_numpy()[self.counts[order] > 0].astype(np.int64)

    def take(self, numbers: np.ndarray) -> Catalogue:
        totals = (each[numbers] for each in (self.counts, self.likes, self.sums))
        return Catalogue(self.ids.take(numbers), *totals)

    def extended(self, ids: pa.Array) -> Catalogue:
        """With those of `ids` that it lacks at the end. If their types differ, all become text."""
        new = ids.filter(pa.array(self.numbers(ids) < 0)).unique()
        new = new.take(pc.sort_indices(as_text(new)))
        totals = (np.pad(each, (0, len(new))) for each in (self.counts, self.likes, self.sums))
        return Catalogue(_joined(self.ids, new), *totals)


def _joined(own: pa.Array, new: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        converted = new.cast(own.type)
        if as_text(converted).equals(as_text(new)):  # 007 must not become 7
            return pa.concat_arrays([own, converted])
    return pa.concat_arrays([as_text(own), as_text(new)])
