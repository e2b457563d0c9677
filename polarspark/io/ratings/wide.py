"""Ratings with a row a person and a column an item."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from polarspark.errors import InputError
from polarspark.io.ratings.cell_values import listed
from polarspark.io.ratings.item_columns import CellJudge, excluded_columns, refuse_other_scales
from polarspark.io.ratings.survey_exports import Row, bookkeeping_columns, whole_header
from polarspark.io.table import cells
from polarspark.io.table.columns import USER, TableSpec, find_columns, parse_choices
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.options.ratings import RatingsOptions

_PERSON = replace(
    USER,
    aliases=(*USER.aliases, "id", "responseid", "caseid", "subject", "name", "unnamed:0", ""),
    required=False,
)
_WIDE = TableSpec("wide ratings", (_PERSON,), others=lambda name: True, others_kind="text")
_JUDGED_CELLS = 200_000


def open_wide(spark: SparkSession, data: Input, options: RatingsOptions) -> RawTable:
    """A raw table of user_id, item_id and rating. Without a user column, rows are numbered."""
    wide = open_table(spark, data, _WIDE, options)
    user_at = find_columns(_WIDE, wide.names, parse_choices(_WIDE, options.columns)).get("user_id")
    if user_at is None and wide.notes.get("files", 0) != 1:
        raise InputError(
            f"{wide.name} has no user column, and only the rows of one text file can be "
            "numbered. Say which column it is with --columns user=NAME."
        )
    rows, judge = wide.head()[: max(_JUDGED_CELLS // len(wide.names), 50)], CellJudge(options)
    header = whole_header(wide.names, rows, judge.are_answers)
    names, columns = header.names, list(zip(*rows[len(header.rows) :], strict=True))
    columns = columns or [()] * len(names)

    others = [at for at in range(len(names)) if at != user_at]
    excluded = excluded_columns(names, options.exclude_columns, wide.name)
    wanted = [at for at in others if names[at] and names[at] not in excluded]
    bookkeeping = bookkeeping_columns(names)
    questions = [at for at in wanted if names[at] not in bookkeeping]
    answered = [at for at in questions if judge.are_answers(columns[at])]
    # Where no words are known, all are kept, so that the reader asks what they are worth.
    items = answered if len(answered) > 1 else questions
    if len(items) < 2 or len({names[at] for at in items}) < len(items):
        raise InputError(f"{wide.name} needs a column for each item, each under its own name.")
    if not (options.values or options.counts):
        refuse_other_scales({names[at]: columns[at] for at in items}, options, wide.name)

    field_at = {at: f"other_{n}" for n, at in enumerate(others)}
    item_ids, fields = pa.array([names[at] for at in items]), [field_at[at] for at in items]
    header_rows = [[row[at] for at in items] for row in header.rows]
    parse_wide = wide.parse

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        before = 0
        for table in parse_wide(batches):
            for row in header_rows:
                table = _without(table, fields, row)
            if user_at is None:
                numbers = pa.array(np.arange(len(table)) + before + 1)
                table, before = (
                    table.append_column("user_id", numbers.cast(pa.string())),
                    before + len(table),
                )
            yield _melt(table, fields, item_ids)

    def sample(field: str) -> list[str | None]:
        return [cell for at in items for cell in columns[at] if cell]

    wordings = {names[at]: header.wordings[at] or wide.wordings.get(names[at]) for at in items}
    left_out = [names[at] for at in sorted(set(wanted) - set(items))]
    notes = wide.notes | {
        "format": "wide",
        "titles": {name: wording for name, wording in wordings.items() if wording},
        "remarks": [f"Columns not taken for items: {listed(left_out)}."] if left_out else [],
    }
    user = wide.columns.get("user_id", "row number")
    found = {"user_id": user, "item_id": "column name", "rating": "cell"}
    return replace(
        wide, parse=parse, sample=sample, columns=found, names=tuple(left_out), notes=notes
    )


def _without(table: pa.Table, fields: Sequence[str], header_row: Row) -> pa.Table:
    """By what it says and not by its place, since each of several files has it."""
    is_same = np.ones(len(table), bool)
    for field, cell in zip(fields, header_row, strict=True):
        if cell:
            own = pc.utf8_trim_whitespace(table[field].combine_chunks())
            is_same &= cells.mask(pc.equal(own, cell.strip()))
            if not is_same.any():
                return table
    return table.filter(~is_same) if any(header_row) else table


def _melt(table: pa.Table, fields: Sequence[str], item_ids: pa.Array) -> pa.Table:
    """A row for each cell that is filled, or whose own row is rejected."""
    chunks = [chunk for column in table.select(fields).columns for chunk in column.chunks]
    ratings = pa.concat_arrays(chunks) if chunks else pa.array([], pa.string())
    is_rejected = cells.mask(table["reason"].combine_chunks().is_valid())
    kept = np.flatnonzero(cells.mask(pc.not_equal(ratings, "")) | np.tile(is_rejected, len(fields)))
    items, rows = np.divmod(kept, max(len(table), 1))
    own = [name for name in ("user_id", "reason", "place") if name in table.column_names]
    long = table.select(own).take(rows).append_column("item_id", item_ids.take(items))
    return long.append_column("rating", ratings.take(kept))
