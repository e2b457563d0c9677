"""Ratings with a row a person and a column an item."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from polarspark.errors import InputError
from polarspark.io.table import cells
from polarspark.io.table.columns import USER, TableSpec
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.options.reading import ReadOptions

_PERSON = replace(
    USER,
    aliases=(*USER.aliases, "id", "responseid", "caseid", "subject", "name", "unnamed:0", ""),
    required=False,
)
_WIDE = TableSpec("wide ratings", (_PERSON,), others=lambda name: bool(name), others_kind="text")


def open_wide(spark: SparkSession, data: Input, options: ReadOptions) -> RawTable:
    """A raw table of user_id, item_id and rating. Without a user column, rows are numbered."""
    wide = open_table(spark, data, _WIDE, options)
    items = {column: name for column, name in wide.columns.items() if column != "user_id"}
    if len(items) < 2 or len(set(items.values())) < len(items):
        raise InputError(f"{wide.name} needs a column for each item, each under its own name.")
    has_users, parse_wide = "user_id" in wide.columns, wide.parse
    if not has_users and wide.notes.get("files", 0) != 1:
        raise InputError(
            f"{wide.name} has no user column, and only the rows of one text file can be "
            "numbered. Say which column it is with --columns user=NAME."
        )

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        before = 0
        for table in parse_wide(batches):
            numbers = pa.array(np.arange(len(table)) + before + 1).cast(pa.string())
            before += len(table)
            users = table["user_id"] if has_users else numbers
            yield pa.concat_tables(_melt(table, users, items)).combine_chunks()

    user = wide.columns.get("user_id", "row number")
    columns = {"user_id": user, "item_id": "column name", "rating": "cell"}
    notes = wide.notes | {"format": "wide"}
    return replace(wide, parse=parse, columns=columns, names=(), notes=notes)


def _melt(table: pa.Table, users: pa.Array, items: dict[str, str]) -> Iterator[pa.Table]:
    for column, item in items.items():
        long = {
            "user_id": users,
            "item_id": pa.repeat(item, len(table)),
            "rating": table[column],
            "reason": table["reason"],
        }
        is_rated = cells.mask(pc.not_equal(table[column].combine_chunks(), ""))
        yield pa.table(long).filter(
            is_rated | cells.mask(table["reason"].combine_chunks().is_valid())
        )
