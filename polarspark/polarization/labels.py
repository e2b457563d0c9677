"""Labels for training: the labelling page's store, or a table of item_id and label."""

import os
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine.paths import local_path
from polarspark.io.table import row_counts
from polarspark.io.table.columns import ITEM, Field, TableSpec
from polarspark.io.table.raw_table import Input
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import read_table
from polarspark.options.reading import ReadOptions
from polarspark.storage.label_store import SQLITE_HEADER, LabelStore

LABELS = TableSpec(
    "labels",
    (
        replace(ITEM, aliases=(*ITEM.aliases, "id")),
        Field("label", "label", "text", ("polarized", "ispolarized", "class", "target")),
        Field(
            "rater",
            "rater",
            "text",
            ("raterid", "annotator", "labeller", "labeler"),
            required=False,
            may_be_empty=True,
        ),
    ),
    positions=("item_id", "label", "rater"),
)
_YES = r"(?i)^(1([.,]0+)?(e\+0+)?|true|t|yes|y|polari[sz]ed)$"
_NO = r"(?i)^(0([.,]0+)?(e\+0+)?|false|f|no|n|(not|non|un)[ _-]?polari[sz]ed)$"
_EMPTY = r"(?i)^(na|n/a|nan|null|)$"


def load_labels(spark: SparkSession, data: Input, options: ReadOptions | None = None) -> Loaded:
    """A row a vote, from a table: item_id as text, and label. A rater's repeats count once."""
    loaded = read_table(spark, data, LABELS, options or ReadOptions(), _parse_labels)
    rows, vote = loaded.frame, [F.col("item_id").cast("string").alias("item_id"), F.col("label")]
    if "rater" in rows.columns:
        is_signed = F.coalesce(F.col("rater") != "", F.lit(False))
        rows = rows.where(is_signed).distinct().union(rows.where(~is_signed))
    return Loaded(rows.select(*vote), loaded.counts)


def store_at(spark: SparkSession, data: Input) -> LabelStore | None:
    """The label store that `data` names, if it names one. A store is told by its first bytes."""
    local = isinstance(data, str | os.PathLike) and local_path(spark, os.fspath(data))
    if not (local and local.path.is_file()):
        return None
    with local.path.open("rb") as file:
        return LabelStore(local.path) if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER else None


def _parse_labels(rows: DataFrame) -> DataFrame:
    text = F.trim("label")
    label = F.when(text.rlike(_YES), True).when(text.rlike(_NO), False)
    fault = F.when(text.rlike(_EMPTY), row_counts.empty("label")).when(
        label.isNull(), "label is not 1/0, true/false or yes/no"
    )
    described = F.concat_ws(",", F.col("item_id").cast("string"), "label")
    return rows.withColumns(
        {"reason": F.coalesce("reason", fault), "row": F.coalesce("row", described), "label": label}
    )
