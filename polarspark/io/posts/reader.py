"""The reader for posts: API dumps, account archives and plain tables."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.formats.base import RawTable
from polarspark.io.posts import repeats, twitter_times
from polarspark.io.posts.cleaning import STUB_CHARS, UNREADABLE_TIMES, Purpose, clean
from polarspark.io.posts.fields import POSTS, POSTS_WITH_AUTHORS
from polarspark.io.posts.records import NESTING
from polarspark.io.table import row_counts
from polarspark.io.table.columns import parse_choices, plain
from polarspark.io.table.raw_table import Input, open_table
from polarspark.io.table.row_counts import Loaded
from polarspark.io.table.typed_table import TypedTable, table_rows, typed
from polarspark.options.posts import PostsOptions

log = logging.getLogger("polarspark.io")

_DEFAULT = PostsOptions.defaults()
_ALWAYS = {"post_id": "string", "text": "string", "created_at": "timestamp", "lang": "string"}
_IF_PRESENT = ("author_id", "label", "retweeted_account", "mentions")


@dataclass(frozen=True)
class LoadedPosts(Loaded):
    """`dropped_retweets` has the columns of `frame`. They still tell their authors' sides."""

    dropped_retweets: DataFrame


def read_posts(
    spark: SparkSession,
    path: Input,
    *,
    retweets: str = _DEFAULT.retweets,
    language: str | Sequence[str] = _DEFAULT.language,
    format: str = _DEFAULT.format,
    encoding: str | None = _DEFAULT.encoding,
    columns: str | Mapping[str, str] | None = _DEFAULT.columns,
    time_format: str | None = _DEFAULT.time_format,
    max_unreadable: float = _DEFAULT.max_unreadable,
) -> DataFrame:
    """Read posts from X (Twitter), Bluesky, Mastodon or any table with a column of text.

    Repeats, posts that are not public and rows that cannot be used are left out, and a warning
    counts them.

    Args:
        spark: the session.
        path: a file, folder, glob or zip archive; table:NAME for a catalog table; or a DataFrame.
        retweets: "drop" or "keep". A retweet that is kept has the whole text of its original.
        language: leave out posts marked as being in another language than these, such as "en".
        format: what the input is, if it should not be told from the file itself.
        encoding: encoding of text input. UTF-8, UTF-16 and cp1252 are recognized without it.
        columns: columns by name or by position from 1, as in "text=body,author=2". The keys are
            text, id, time, lang, retweet, author and label; "author=none" ignores a column.
        time_format: how dates are written, as in %d/%m/%Y, where the file leaves that open.
        max_unreadable: stop when a greater share of the rows cannot be parsed.

    Returns:
        A DataFrame with post_id, text, created_at and lang; all but text are null where the input
        lacks them. An input with authors adds author_id, retweeted_account and mentions, and one
        with a label, such as a party, adds label.

    Example:
        posts = polarspark.read_posts(spark, "tweets.jsonl.gz", language="en")
    """
    return load_posts(spark, path, PostsOptions.among(locals())).frame


def load_posts(
    spark: SparkSession, data: Input, options: PostsOptions, purpose: Purpose = "posts"
) -> LoadedPosts:
    """The usable posts, and the account of every row."""
    table = _open(spark, data, options, with_authors=purpose in ("posts", "sides"))
    if options.language and "lang" not in table.schema.names:
        raise InputError(
            f"--language needs a language column, and {table.name} has none. "
            "Say which it is with --columns lang=NAME, or leave out --language."
        )
    with runtime.workspace():
        rows = runtime.materialize(table_rows(_cleaned(table, options, purpose)))
        if "post_id" in rows.columns:
            rows = repeats.mark_repeats(rows)
        notes = dict(table.notes)
        if notes.get("files", 0) > 1 and notes.pop("first_file").endswith(".js"):
            rows = repeats.mark_cut_copies(rows)
        loaded = row_counts.account(
            table.name, rows, notes, options.max_unreadable, [UNREADABLE_TIMES]
        )
    if count := loaded.counts.notes[UNREADABLE_TIMES]:
        log.warning("%s: %s posts are used without a time that cannot be read.", table.name, count)
    columns = [
        F.col(name) if name in rows.columns else F.lit(None).cast(kind).alias(name)
        for name, kind in _ALWAYS.items()
    ] + [F.col(name) for name in _IF_PRESENT if name in rows.columns]
    is_dropped = F.col("reason") == row_counts.RETWEET
    if "retweeted_account" in rows.columns:  # one that is kept may have no text
        is_empty = F.col("reason") == row_counts.empty("text")
        is_dropped |= is_empty & F.col("retweeted_account").isNotNull()
    if who := [name for name in ("author_id", "label") if name in rows.columns]:
        is_dropped &= F.coalesce(*who).isNotNull()
    return LoadedPosts(
        loaded.frame.select(columns), loaded.counts, rows.where(is_dropped).select(columns)
    )


def _open(
    spark: SparkSession, data: Input, options: PostsOptions, *, with_authors: bool
) -> TypedTable:
    spec = POSTS_WITH_AUTHORS if with_authors else POSTS
    wanted = {field.name for field in spec.fields}
    given = parse_choices(POSTS_WITH_AUTHORS, options.columns)
    choices = {field: name for field, name in given.items() if field in wanted}

    def open_with(choices: dict[str, str]) -> RawTable:
        columns = ",".join(f"{field}={name}" for field, name in choices.items())
        return open_table(
            spark, data, spec, options.model_copy(update={"columns": columns}), NESTING
        )

    raw = open_with(choices)
    better = {"is_retweet": "none"} if _counts_retweets(raw) else {}
    full = next((name for name in raw.names if plain(name) == "fulltext"), raw.columns["text"])
    if full != raw.columns["text"] and not raw.notes.get("nested"):
        better["text"] = full  # the other is the one that was cut at 140 characters
    if better.keys() - choices.keys():
        raw = open_with(better | choices)
    return typed(_with_iso_times(raw), spec, options)


def _counts_retweets(raw: RawTable) -> bool:
    """A column named `retweet` may say how often a post was retweeted, not whether it is one."""
    if "is_retweet" not in raw.columns or {"retweet", "repost"}.isdisjoint(map(plain, raw.names)):
        return False
    cells = raw.sample("is_retweet")
    return any(re.fullmatch(r"([2-9]|[1-9][0-9]{1,6})(\.0)?", cell or "") for cell in cells)


def _with_iso_times(raw: RawTable) -> RawTable:
    if "created_at" not in raw.columns:
        return raw
    parse_raw, sample_raw = raw.parse, raw.sample

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for table in parse_raw(batches):
            at = table.column_names.index("created_at")
            if pa.types.is_string(table[at].type):
                iso = twitter_times.as_iso(table[at].combine_chunks())
                table = table.set_column(at, "created_at", iso)
            yield table

    def sample(field: str) -> list[str | None]:
        return twitter_times.as_iso(pa.array(sample_raw(field), pa.string())).to_pylist()

    return replace(raw, parse=parse, sample=sample)


def _cleaned(table: TypedTable, options: PostsOptions, purpose: Purpose) -> TypedTable:
    schema = T.StructType([field for field in table.schema if field.name in (*_ALWAYS, "label")])
    if has_authors := "author_id" in table.schema.names:
        schema.add("author_id", T.StringType()).add("retweeted_account", T.StringType())
        schema.add("mentions", T.ArrayType(T.StringType()))
    frame, parse = table.frame, table.parse
    # Of several files, each may be named after an account.
    hide_files = table.notes.get("files", 0) > 1
    step = partial(clean, options=options, purpose=purpose, hide_files=hide_files)
    if purpose in ("tags", "sides") and ("text", "string") in frame.dtypes:
        frame = frame.withColumn("text", _stub_if_untagged(keep_mentions=has_authors))
    return replace(
        table,
        frame=frame,
        parse=lambda batches: map(step, parse(batches)),
        schema=schema.add(UNREADABLE_TIMES, T.BooleanType()),
    )


def may_be_tagged(written: Column) -> Column:
    """A cheap test that spares most posts a regular expression."""
    return written.contains("#") | written.contains("\uff03")


def _stub_if_untagged(*, keep_mentions: bool) -> Column:
    """Where Spark holds the text, most of it need not travel to Python and back."""
    whole = F.col("text")
    is_needed = may_be_tagged(whole)
    if keep_mentions:
        is_needed |= whole.contains("@") | whole.contains("\uff20")
    return F.when(is_needed, whole).otherwise(F.substring(F.ltrim(whole), 1, STUB_CHARS))
