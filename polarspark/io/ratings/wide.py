"""Ratings with a row a person and a column an item."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from polarspark.errors import InputError
from polarspark.io.formats.base import Parser
from polarspark.io.ratings.cell_values import CellValues, listed
from polarspark.io.ratings.survey_exports import Row, bookkeeping_columns, whole_header
from polarspark.io.ratings.wide_items import CellJudge, choose_items, excluded_columns
from polarspark.io.table import cells, typed_table
from polarspark.io.table.columns import USER, TableSpec, find_columns, parse_choices
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.options.ratings import RatingsOptions

_PERSON = replace(
    USER,
    aliases=(
        *USER.aliases,
        "id",
        "responseid",
        "recordid",
        "caseid",
        "subject",
        "name",
        "unnamed:0",
    ),
    required=False,
)
_WIDE = TableSpec("wide ratings", (_PERSON,), others=lambda name: True, others_kind="text")
_JUDGED_CELLS = 200_000


def open_wide(spark: SparkSession, data: Input, options: RatingsOptions) -> RawTable:
    """A raw table of user_id, item_id and rating. Without a user column, rows are numbered."""
    wide = open_table(spark, data, _WIDE, options)
    choices = parse_choices(_WIDE, options.columns)
    user_at = find_columns(_WIDE, wide.names, choices).get("user_id")
    fields = [f"other_{n}" for n in range(len(wide.names))]
    if user_at is not None:
        fields.insert(user_at, "user_id")
    elif not wide.names[0] and not choices:  # as pandas and R write their rows' names
        user_at = 0
    elif wide.notes.get("files", 0) != 1:
        raise InputError(
            f"{wide.name} has no user column, and only the rows of one text file can be "
            "numbered. Say which column it is with --columns user=NAME."
        )
    rows, judge = (
        wide.head()[: max(_JUDGED_CELLS // len(wide.names), 50)],
        CellJudge(CellValues.given(options)),
    )
    names, wordings, header_rows = whole_header(wide.names, rows, judge.are_answers)
    rows = [
        row for row in rows[len(header_rows) :] if not re.match(cells.TOTALS_LABEL, row[0] or "")
    ]
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    excluded = excluded_columns(names, options.exclude_columns, wide.name)
    wanted = [
        at for at, name in enumerate(names) if name and name not in excluded and at != user_at
    ]
    items = choose_items(wanted, names, columns, judge, options, wide.name)
    melting = _Melting(
        wide.parse,
        fields[0],
        None if user_at is None else fields[user_at],
        [fields[at] for at in items],
        pa.array([names[at] for at in items]),
        [[row[at] for at in items] for row in header_rows],
    )
    titles = {names[at]: wordings[at] or wide.wordings.get(names[at]) for at in items}
    left_out = [names[at] for at in sorted(set(wanted) - set(items))]
    left_out.sort(key=bookkeeping_columns(names).__contains__)  # questions first, to be noticed
    notes = wide.notes | {
        "format": "wide",
        "titles": {name: title for name, title in titles.items() if title},
        "remarks": [f"Columns not taken for items: {listed(left_out)}."] if left_out else [],
    }
    user = "row number" if user_at is None else names[user_at]
    return replace(
        wide,
        parse=melting.parse,
        sample=lambda _: [cell for at in items for cell in columns[at] if cell],
        columns={"user_id": user, "item_id": "column name", "rating": "cell"},
        names=tuple(left_out),
        notes=notes,
    )


@dataclass(frozen=True)
class _Melting:
    """What a task needs to turn wide tables into long ones. Columns go by their raw fields."""

    parse_wide: Parser
    first: str
    user: str | None
    items: list[str]
    item_ids: pa.Array
    header_rows: list[Row]

    def parse(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        before = 0
        for table in self.parse_wide(batches):
            for row in self.header_rows:
                table = _without(table, self.items, row)
            numbers = pa.array(np.arange(len(table)) + before + 1).cast(pa.string())
            before += len(table)
            yield self._melt(table, table[self.user] if self.user else numbers)

    def _melt(self, table: pa.Table, users: pa.Array) -> pa.Table:
        """A row for each cell that is filled, or whose own row cannot be parsed."""
        chunks = [chunk for column in table.select(self.items).columns for chunk in column.chunks]
        ratings = pa.concat_arrays(chunks) if chunks else pa.array([], pa.string())
        reasons = table["reason"].combine_chunks()
        is_broken = np.tile(cells.mask(reasons.is_valid()), len(self.items))
        kept = np.flatnonzero(cells.mask(pc.not_equal(ratings, "")) | is_broken)
        items, rows = np.divmod(kept, max(len(table), 1))
        if pa.types.is_string((labels := table[self.first].combine_chunks()).type):
            is_total = cells.mask(pc.match_substring_regex(labels, cells.TOTALS_LABEL))
            reasons = typed_table.reject(reasons, is_total, cells.ROW_OF_TOTALS)
        long = {"item_id": self.item_ids.take(items), "rating": ratings.take(kept)}
        long |= {"user_id": users.take(rows), "reason": reasons.take(rows)}
        if "place" in table.column_names:
            long["place"] = table["place"].take(rows)
        return pa.table(long)


def _without(table: pa.Table, fields: Sequence[str], header_row: Row) -> pa.Table:
    """By what it says and not by its place, since each of several files has it."""
    is_same = np.full(len(table), any(header_row))
    for field, cell in zip(fields, header_row, strict=True):
        if cell and is_same.any():
            own = pc.utf8_trim_whitespace(table[field].combine_chunks())
            is_same &= cells.mask(pc.equal(own, cell.strip()))
    return table.filter(~is_same) if is_same.any() else table
