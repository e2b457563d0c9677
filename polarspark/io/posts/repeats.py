"""Posts that an input holds more than once."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.posts.records import LONG_FORM
from polarspark.io.table import row_counts

_SAME_START_CHARS = 20
_SAME_TIME_SECONDS = 60


def mark_repeats(rows: DataFrame) -> DataFrame:
    """Of the posts with one id, the longest is kept. Only those posts are shuffled."""
    usable = F.col("reason").isNull() & F.col("post_id").isNotNull()
    ids = rows.where(usable).groupBy(F.col("post_id").alias("again")).count()
    repeated = runtime.materialize(ids.where("count > 1").select("again"))
    if repeated.isEmpty():
        return rows
    is_copy = usable & (F.col("post_id") == F.col("again"))
    # A spreadsheet keeps 15 digits and writes zeros after them, so such an id proves nothing.
    is_doubtful = F.col("post_id").cast("string").rlike("^[0-9]{15}0{3,}$")
    copies = Window.partitionBy("post_id", F.when(is_doubtful, F.col("text"))).orderBy(
        F.length("text").desc(), *(name for name in rows.columns if name != "mentions")
    )
    marked = _as_repeats(rows.join(repeated, is_copy, "left_semi"), F.row_number().over(copies) > 1)
    return rows.join(repeated, is_copy, "left_anti").union(runtime.materialize(marked))


def mark_cut_copies(rows: DataFrame) -> DataFrame:
    """An X archive has a long post whole in note-tweet.js, and cut in tweets.js under another id.

    Nothing links the two but their time and their first words.
    """
    is_whole = F.col("post_id").cast("string").startswith(LONG_FORM)
    start = F.substring(F.regexp_replace("text", r"^(@\w+\s+)+", ""), 1, _SAME_START_CHARS)
    second = F.col("created_at").cast("long")
    whole = rows.where(is_whole).select(start.alias("start"), second.alias("second"))
    is_near = F.abs(second - F.col("second")) <= _SAME_TIME_SECONDS
    candidates = rows.where(F.col("reason").isNull() & ~is_whole)
    cut = candidates.join(whole, (start == F.col("start")) & is_near, "left_semi")
    cut_ids = runtime.collect(cut.select("post_id")).column(0).to_pylist()
    return _as_repeats(rows, F.col("post_id").isin(cut_ids)) if cut_ids else rows


def _as_repeats(rows: DataFrame, where: Column) -> DataFrame:
    last_part = F.substring_index(F.col("post_id").cast("string"), "/", -1)
    return rows.withColumns(
        {
            "reason": F.coalesce("reason", F.when(where, row_counts.REPEATED)),
            "row": F.coalesce("row", F.when(where, last_part)),
        }
    )
