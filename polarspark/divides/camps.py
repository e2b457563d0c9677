"""Who the two camps are, if there are any, and how each item leans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.kernels.divides.camps import Divide, find_divide
from polarspark.options.divides import CampsOptions
from polarspark.recommend.histories import Histories, pack, users_of
from polarspark.scale import Scale


@dataclass(frozen=True, repr=False)
class Camps:
    """Camp 0 is the larger one. Unless `stable`, nobody has a camp and no item a lean."""

    histories: Histories
    scale: Scale
    divide: Divide
    options: CampsOptions

    @property
    def stable(self) -> bool:
        return self.divide.is_stable(self.options.min_agreement, self.options.min_explained)

    def __repr__(self) -> str:
        divide, options = self.divide, self.options
        evidence = (
            f"two halves of the users agree on the axis at r = {divide.agreement:.2f} "
            f"({options.min_agreement:g} is needed), and it explains {divide.explained:.0%} of the "
            f"variance ({options.min_explained:.0%} is needed)"
        )
        if self.stable:
            larger, smaller = divide.sizes
            return f"Two stable camps of {larger:,} and {smaller:,} users: {evidence}."
        passes = (
            divide.agreement >= options.min_agreement and divide.explained >= options.min_explained
        )
        return f"No stable camps: {evidence}{', but chance explains as much' * passes}."

    def facts(self) -> dict[str, Any]:
        measured = {"agreement": self.divide.agreement, "explained": self.divide.explained}
        return {
            "stable": self.stable,
            **measured,
            "sizes": self.divide.sizes if self.stable else None,
        }

    @property
    def users(self) -> DataFrame:
        """Columns: user_id, position, camp (1 above position 0, else 0; null under two ratings)."""
        frame, width, stable = self.histories.frame, len(self.histories.catalogue), self.stable
        axis = runtime.share(frame.sparkSession, self.divide.axis)

        def place(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                users = users_of(batch, width)
                sides = axis.value.sides(users) * stable
                camps = pa.array((sides > 0).astype(np.int32), mask=sides == 0)
                columns = [batch["user_id"], pa.array(axis.value.positions(users)), camps]
                yield pa.RecordBatch.from_arrays(columns, ["user_id", "position", "camp"])

        schema = T.StructType().add("user_id", self.histories.user_type)
        return frame.mapInArrow(place, schema.add("position", "double").add("camp", "integer"))

    @property
    def item_table(self) -> pa.Table:
        """`items`, on the driver."""
        half_span, divide = self.scale.span / 2, self.divide
        means = divide.means * half_span + self.scale.midpoint
        measures = {
            "lean": divide.lean * half_span,
            "consensus": means.min(axis=0),
            "lean_error": divide.error * half_span,
            "mean_0": means[0],
            "mean_1": means[1],
        }
        columns = {
            name: pa.array(values, mask=np.isnan(values) | (not self.stable))
            for name, values in measures.items()
        }
        catalogue = self.histories.catalogue
        return pa.table({"item_id": catalogue.ids, **columns, "n_ratings": catalogue.counts})

    @property
    def items(self) -> DataFrame:
        """Columns: item_id, lean, consensus, lean_error, mean_0, mean_1, n_ratings.

        On the ratings' scale, lean is camp 1's mean minus camp 0's, and consensus is the lower
        mean. Both are null unless each camp rated the item.
        """
        table = self.item_table
        types = [self.histories.catalogue.id_type, *[T.DoubleType()] * 5, T.LongType()]
        schema = T.StructType(list(map(T.StructField, table.column_names, types)))
        return runtime.distribute(self.histories.frame.sparkSession, table, schema)


def find_camps(ratings: DataFrame | Histories, **options: Any) -> Camps:
    """Place users on the leading axis of their ratings and cut it in two; see `CampsOptions`."""
    settings = CampsOptions.checked(options)
    with runtime.workspace():
        histories = ratings if isinstance(ratings, Histories) else pack(ratings)
        if histories.scale is None:
            raise InputError("Camps need ratings, and these are clicks: nobody dislikes anything.")
        return Camps(
            histories, histories.scale, find_divide(histories.total, settings.seed), settings
        )
