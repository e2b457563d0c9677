"""Which items are from a user's opposite view: by the user's own labels, or by fitted camps."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.divides.camps import Camps
from polarspark.errors import InputError
from polarspark.io.scaled import scale_of
from polarspark.io.small_tables import user_text
from polarspark.io.table.columns import ITEM, USER, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.options.reading import ReadOptions

_LABEL = Field("label", "label", "text", ("party", "side", "camp", "group", "view", "leaning"))


@dataclass(frozen=True)
class Sides:
    """Each has an id as text, and `side`, -1 or 1. An item is opposite for users of the other."""

    users: DataFrame
    items: DataFrame


@dataclass(frozen=True)
class Labels:
    """The given labels as sides; `names` are those of -1 and 1."""

    users: DataFrame | None
    items: DataFrame | None
    names: tuple[str, ...]

    def sides(self, train: DataFrame, margin: float) -> Sides:
        """What the labels leave open comes from the training ratings."""
        scale = scale_of(train)
        liking = scale.to_unit(F.col("rating")) if scale else F.lit(1.0)
        ratings = train.select(id_text("user_id"), id_text("item_id"), liking.alias("liking"))
        clicks = scale is None
        if self.items is not None:
            own = _lean(ratings.join(self.items, "item_id"), "user_id", 0, clicks)
            return Sides(own if self.users is None else self.users, self.items)
        assert self.users is not None
        if clicks:
            raise InputError("Clicks do not tell an item's side. Give --item-labels too.")
        return Sides(
            self.users, _lean(ratings.join(self.users, "user_id"), "item_id", margin, False)
        )


def id_text(name: str) -> Column:
    return user_text(name).alias(name)


def load_labels(
    spark: SparkSession, data: Input, of: str, options: ReadOptions | None = None
) -> Loaded:
    """Columns: user_id or item_id, as `of` is "user" or "item"; label."""
    fields = (USER if of == "user" else ITEM, _LABEL)
    spec = TableSpec(f"{of} labels", fields, positions=(f"{of}_id", "label"))
    return read_table(spark, data, spec, options or ReadOptions())


def labels_of(
    users: DataFrame | None, items: DataFrame | None, names: tuple[str, ...]
) -> Labels | None:
    """From tables that `load_labels` has read. Other labels than the two `names` take no side."""
    given = [table for table in (users, items) if table is not None]
    if not given:
        if names:
            raise InputError("--sides names labels. Give them with --user-labels or --item-labels.")
        return None
    label = F.trim("label")
    for table in given:
        counted = table.groupBy(label.alias("label")).count().orderBy(F.desc("count"), "label")
        found = [row.label for row in counted.head(100)]
        names = names or tuple(found[:2])
        if len(names) < 2 or not set(names) <= set(found):
            raise InputError(
                f"Labels need two sides ({' and '.join(names)} here), and one table has: "
                f"{', '.join(found[:8])}. Use the same two in all, and name them with --sides."
            )
    side = F.when(label == names[0], -1).when(label == names[1], 1)

    def sided(table: DataFrame | None, key: str) -> DataFrame | None:
        if table is None:
            return None
        # An id that is labelled both ways takes no side.
        agreed = table.groupBy(id_text(key)).agg(F.avg(side).alias("side"))
        return agreed.where(F.abs("side") == 1)

    return Labels(sided(users, "user_id"), sided(items, "item_id"), names)


def sides_of_camps(camps: Camps, margin: float) -> Sides:
    """The same rule as the bridge strategy's: the lean must clear the margin by its error."""
    users = camps.users.select(id_text("user_id"), (2 * F.col("camp") - 1).alias("side")).dropna()
    clear = F.abs("lean") - F.col("lean_error") > margin * camps.scale.span
    items = camps.items.where(clear).select(id_text("item_id"), F.signum("lean").alias("side"))
    return Sides(users, items)


def _lean(rows: DataFrame, key: str, margin: float, clicks: bool) -> DataFrame:
    """For each `key`, the side that its mean liking favours by more than the margin."""
    side = F.col("side")
    means = [F.avg(F.when(side == each, F.col("liking"))) for each in (1, -1)]
    lean = F.sum(side) if clicks else F.round(means[0] - means[1], 9)
    leaning = rows.groupBy(key).agg(lean.alias("lean")).where(F.abs("lean") > margin)
    return leaning.select(key, F.signum("lean").alias("side"))
