"""The reader for posts: API dumps, account archives and plain tables."""

import os
from dataclasses import replace
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.formats import text
from polarspark.io.formats.sources import find_source
from polarspark.io.posts import json_posts
from polarspark.io.posts.cleaning import STUB_CHARS, Purpose, clean
from polarspark.io.table import row_counts
from polarspark.io.table.columns import Field, TableSpec, plain
from polarspark.io.table.raw_table import Input, open_table
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import TypedTable, table_rows, typed
from polarspark.options.posts import PostsOptions

_TEXT_NAMES = ("tweet", "content", "tweettext", "rawcontent", "body", "message", "post", "status")
_TIME_NAMES = ("timestamp", "datetime", "tweetcreated", "tweettime", "published", "date")
POSTS = TableSpec(
    "posts",
    (
        Field("post_id", "id", "id", ("idstr", "tweetid", "statusid", "id"), False, True),
        Field("text", "text", "text", ("fulltext", *_TEXT_NAMES), True, True),
        Field("created_at", "time", "time", _TIME_NAMES, False, True),
        Field("lang", "lang", "text", ("language", "tweetlanguage", "langs"), False, True),
        Field("is_retweet", "retweet", "text", ("retweetedstatusid", "retweetedid"), False, True),
    ),
)


def read_posts(spark: SparkSession, path: Input, **options: Any) -> DataFrame:
    """Read posts from a path, a catalog table or a DataFrame; see `PostsOptions`.

    Columns: post_id, text, created_at and lang; all but text are null where the input lacks them.
    Retweets, repeats and rows that cannot be used are logged and left out.
    """
    return load_posts(spark, path, PostsOptions.checked(options)).frame


def load_posts(
    spark: SparkSession, data: Input, options: PostsOptions, purpose: Purpose = "posts"
) -> Loaded:
    """The usable posts, and the account of every row."""
    table = _open(spark, data, options)
    if options.language and "lang" not in table.schema.names:
        raise InputError(
            f"--language needs a language column, and {table.name} has none. "
            "Say which it is with --columns lang=NAME, or leave out --language."
        )
    if purpose == "tags" and "text" in table.frame.columns:
        table = replace(table, frame=table.frame.withColumn("text", _stub_if_untagged()))
    parse = table.parse
    cleaned = replace(
        table,
        parse=lambda batches: (clean(t, options, purpose) for t in parse(batches)),
        schema=T.StructType([field for field in table.schema if field.name != "is_retweet"]),
    )
    with runtime.workspace():
        rows = runtime.materialize(table_rows(cleaned))
        if "post_id" in rows.columns:
            rows = _mark_repeats(rows)
        loaded = row_counts.account(table.name, rows, table.notes, options.max_unreadable)
    kinds = {"post_id": "string", "text": "string", "created_at": "timestamp", "lang": "string"}
    columns = [
        F.col(name) if name in rows.columns else F.lit(None).cast(kind).alias(name)
        for name, kind in kinds.items()
    ]
    return replace(loaded, frame=loaded.frame.select(columns))


def _open(spark: SparkSession, data: Input, options: PostsOptions) -> TypedTable:
    if not options.columns and options.format != "csv":
        if not isinstance(data, str | os.PathLike):
            frame, name = data, "The DataFrame"
        elif (source := find_source(spark, data, options.format)).format != "text":
            frame, name = source.load(), source.name
        else:
            frame, encoding = None, options.encoding or text.detect_encoding(source.head)
            head = text.head_lines(source, encoding)
            if options.format == "json" or json_posts.is_json(head):
                detect = options.encoding is None and len(source.files) > 1
                return json_posts.from_files(source, head, encoding, POSTS, detect=detect)
        if frame is not None and any(map(_is_nested, frame.schema)):
            return json_posts.from_nested(frame, name, POSTS)
    raw = open_table(spark, data, POSTS, options)
    if full := next((name for name in raw.names if plain(name) == "fulltext"), None):
        # Where an export has both, `text` is the one that was cut at 140 characters.
        chosen = f"text={full},{options.columns or ''}"
        raw = open_table(spark, data, POSTS, options.model_copy(update={"columns": chosen}))
    return typed(raw, POSTS, options)


def may_be_tagged(written: Column) -> Column:
    """A cheap test that spares most posts a regular expression."""
    return written.contains("#") | written.contains("\uff03")


def _stub_if_untagged() -> Column:
    """Where Spark holds the text, most of it need not travel to Python and back."""
    whole = F.col("text")
    return F.when(may_be_tagged(whole), whole).otherwise(F.substring(F.ltrim(whole), 1, STUB_CHARS))


def _is_nested(field: T.StructField) -> bool:
    is_complex = isinstance(field.dataType, T.StructType | T.ArrayType)
    return is_complex and field.name in json_posts.NESTED_COLUMNS


def _mark_repeats(rows: DataFrame) -> DataFrame:
    """Of the posts with one id, the longest is kept. Only those posts are shuffled."""
    usable = F.col("reason").isNull() & F.col("post_id").isNotNull()
    ids = rows.where(usable).groupBy(F.col("post_id").alias("again")).count()
    repeated = runtime.materialize(ids.where("count > 1").select("again"))
    if repeated.isEmpty():
        return rows
    is_copy = usable & (F.col("post_id") == F.col("again"))
    written = F.col("post_id").cast("string")
    # A spreadsheet keeps 15 digits and writes zeros after them, so such an id proves nothing.
    doubtful = F.when(written.rlike(r"^\d{15}0{3,}$"), F.col("text"))
    copies = Window.partitionBy("post_id", doubtful).orderBy(F.length("text").desc(), *rows.columns)
    later = F.row_number().over(copies) > 1
    marked = rows.join(repeated, is_copy, "left_semi").withColumns(
        {
            "reason": F.when(later, row_counts.REPEATED),
            "row": F.when(later, F.substring_index(written, "/", -1)),
        }
    )
    return rows.join(repeated, is_copy, "left_anti").union(runtime.materialize(marked))
