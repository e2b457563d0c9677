"""The tables that go with ratings: items, discovery factors and groups."""

from dataclasses import replace

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.table.columns import ITEM, USER, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.kernels.ids import WHOLE_AS_FLOAT
from polarspark.options.reading import ReadOptions


def _optional_text(name: str, *aliases: str) -> Field:
    return Field(name, name, "text", aliases, required=False, may_be_empty=True)


ITEMS = TableSpec(
    "items",
    (
        replace(ITEM, aliases=(*ITEM.aliases, "id")),
        _optional_text("title", "name", "booktitle", "movietitle", "commentbody"),
        _optional_text("genres", "genre", "categories", "category", "tags"),
        _optional_text("text", "description", "overview", "plot", "summary"),
    ),
    positions=("item_id", "title", "genres"),
)
DISCOVERY = TableSpec(
    "discovery factors",
    (USER, Field("discovery", "discovery", "share", ("discoveryfactor", "lambda", "dial"))),
    positions=("user_id", "discovery"),
)
GROUPS = TableSpec(
    "groups",
    (Field("group_id", "group", "id", ("group", "groupname")), replace(USER, may_be_empty=True)),
    positions=("group_id", "user_id"),
)
USERS = TableSpec("users", (replace(USER, aliases=(*USER.aliases, "id")),))


def user_text(name: str = "user_id") -> Column:
    """`matching_text` of a column: the text by which ids match across tables."""
    text = F.col(name).cast("string")
    return F.when(text.endswith(".0"), F.regexp_replace(text, WHOLE_AS_FLOAT, "$1")).otherwise(text)


def load_items(spark: SparkSession, data: Input, options: ReadOptions | None = None) -> Loaded:
    """Columns: item_id, title, genres, text; the last three are null where the input lacks them."""
    try:
        loaded = read_table(spark, data, ITEMS, options or ReadOptions())
    except InputError as error:  # --columns is for the main input
        raise InputError(error.args[0].replace("--columns", "--item-columns")) from None
    described = [
        (F.max(name) if name in loaded.frame.columns else F.max(F.lit(None).cast("string"))).alias(
            name
        )
        for name in ("title", "genres", "text")
    ]
    return replace(loaded, frame=loaded.frame.groupBy("item_id").agg(*described))


def as_items(items: DataFrame) -> DataFrame:
    """Any DataFrame of items with the columns of `load_items`."""
    is_read = items.columns == [field.name for field in ITEMS.fields]
    is_text = all(data_type == "string" for _, data_type in items.dtypes[1:])
    return items if is_read and is_text else load_items(items.sparkSession, items).frame


def load_discovery(spark: SparkSession, data: Input, options: ReadOptions | None = None) -> Loaded:
    """Columns: user_id as text, discovery. Each user has one factor, from 0 to 1."""
    with runtime.workspace():
        loaded = read_table(spark, data, DISCOVERY, options or ReadOptions())
        users = loaded.frame.groupBy(user_text().alias("user_id"))
        ranges = users.agg(F.min("discovery").alias("low"), F.max("discovery").alias("high"))
        for user, low, high in ranges.where("low < 0 or high > 1 or low < high").head(1):
            given = f"{low:g}" if low == high else f"both {low:g} and {high:g}"
            raise InputError(
                f"{loaded.counts.name} gives user {user} the discovery factor {given}. "
                "Give each user one factor from 0 to 1: 0.3 means 30%."
            )
    factors = ranges.select("user_id", F.col("low").alias("discovery"))
    return replace(loaded, frame=factors)


def load_groups(spark: SparkSession, data: Input, options: ReadOptions | None = None) -> Loaded:
    """Columns: group_id, user_id. A row without a user names a group that may have no members."""
    loaded = read_table(spark, data, GROUPS, options or ReadOptions())
    return replace(loaded, frame=loaded.frame.select("group_id", "user_id").distinct())


def titles_of(items: DataFrame | None) -> dict[str, str]:
    """Titles by the text of the item's id."""
    if items is None:
        return {}
    titled = items.where("title != ''").select(F.col("item_id").cast("string"), "title")
    return dict(zip(*runtime.collect(titled).to_pydict().values(), strict=True))
