"""Which columns of an input are its users, its items and its ratings or counts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.ratings.answer_words import answer_of
from polarspark.io.ratings.cell_values import CellValues, level_of
from polarspark.io.ratings.common_scales import EVIDENCE
from polarspark.io.ratings.packed import PackedRatings
from polarspark.io.ratings.wide import open_wide
from polarspark.io.table import cells, typed_table
from polarspark.io.table.columns import ITEM, RATING, TIME, USER, Field, TableSpec, parse_choices
from polarspark.io.table.raw_table import Input, RawTable, open_table
from polarspark.options.ratings import RatingsOptions

RATINGS = TableSpec(
    "ratings",
    (replace(USER, required=False), ITEM, replace(RATING, required=False), TIME),
    positions=("user_id", "item_id", "rating", "timestamp"),
)
_AMOUNT = re.compile(
    r"(?i)count(?!r|y)|play(?!er|list)|listens|click|(?<!re)view(?!er)|weight|quant|qty|amount|durat"
)
_TIME_SPENT = re.compile(r"(?i)hours|minutes|seconds")  # amounts too, but always asked about
_NO_RATING = re.compile(r"(?i:price|pos|id$)")
_MOST_ANSWERS = 20  # distinct words in a column of reactions
_MOSTLY = 0.7


def open_ratings(
    spark: SparkSession, data: Input, options: RatingsOptions
) -> tuple[RawTable, bool]:
    """The raw table, and whether its `rating` holds counts."""
    if options.format == "histograms":
        raise InputError("Histograms do not say who rated what. This job needs the ratings.")
    if options.format == "wide":
        return open_wide(spark, data, options), options.counts
    raw = open_table(spark, data, RATINGS, options)
    if raw.columns.keys().isdisjoint({"user_id", "rating"}):
        raise InputError(
            f"{raw.name} has neither a user nor a rating column; its columns are: "
            f"{', '.join(raw.names[:20])}. Say which with --columns user=NAME,rating=NAME."
        )
    if "rating" in raw.columns or "rating" in parse_choices(RATINGS, options.columns):
        return raw, options.counts
    unused = [name for name in raw.names if name not in raw.columns.values()]
    if "count" in unused and not options.values:  # as `read_ratings` returns counts
        return _with_rating(spark, data, options, raw.names.index("count")), True
    heads = dict(zip(raw.names, zip(*raw.head(), strict=True), strict=False)) if unused else {}
    filled = {name: list(filter(None, heads.get(name, ()))) for name in unused}
    fitting = [name for name in unused if _could_be_meant(name, filled[name], options)]
    meant = [name for name in fitting if options.values or (options.counts and _is_amount(name))]
    if len(meant) == 1:
        return _with_rating(spark, data, options, raw.names.index(meant[0])), options.counts
    if fitting or options.values:
        fitting.sort(key=lambda name: _are_numbers(filled[name]))  # words are the likelier
        raise _which_column(raw, fitting, options)
    amounts = [name for name in unused if _is_amount(name) and _are_numbers(filled[name])]
    remarks = [
        f"The column {name} is not used. --counts would weigh by it." for name in amounts[:1]
    ]
    return replace(raw, notes=raw.notes | {"remarks": remarks}), options.counts


def _with_rating(spark: SparkSession, data: Input, options: RatingsOptions, at: int) -> RawTable:
    columns = f"{options.columns or ''},rating={at + 1}"
    return open_table(spark, data, RATINGS, options.model_copy(update={"columns": columns}))


def _is_amount(name: str) -> bool:
    return bool((_AMOUNT.search(name) or _TIME_SPENT.search(name)) and not _NO_RATING.search(name))


def _numbers(column: Sequence[str]) -> list[float]:
    return [level for level in map(level_of, column) if level is not None]


def _are_numbers(column: Sequence[str]) -> bool:
    numbers = _numbers(column)
    return len(numbers) > len(column) / 2 and len(set(numbers)) > 1


def _could_be_meant(name: str, column: Sequence[str], options: RatingsOptions) -> bool:
    """Whether a column with no usual name could hold the ratings, or the counts."""
    distinct = set(column)
    if options.values:
        return any(map(CellValues.given(options).names, distinct))
    if _NO_RATING.search(name):
        return False
    if options.counts:
        return _are_numbers(column) or (_is_amount(name) and bool(_numbers(column)))
    # Taking ratings for clicks would turn every dislike into a like.
    if _are_numbers(column):
        return not _AMOUNT.search(name) and max(map(abs, _numbers(column))) <= 100
    has_dislikes = any((answer := answer_of(cell)) and answer.strength < 0 for cell in distinct)
    return has_dislikes and 1 < len(distinct) <= _MOST_ANSWERS


def _which_column(raw: RawTable, fitting: list[str], options: RatingsOptions) -> InputError:
    name, candidates = (fitting or ["NAME"])[0], " or ".join(fitting[:6])
    chosen = f"--columns {options.columns + ',' if options.columns else ''}rating="
    if options.counts or options.values:
        return InputError(
            f"It is not plain which column of {raw.name} is meant by "
            f"{'--values' if options.values else '--counts'}. Name it, as in {chosen}{name}"
            + ("." if options.values else f"; or count each row once with {chosen}none.")
        )
    return InputError(
        f"{raw.name} has no rating column, but {candidates} could be one. If it is, pass "
        f"{chosen}{name}, with --counts if it says how much; if each row is just a click, "
        f"{chosen}none."
    )


def with_step(raw: RawTable, step: Callable[[pa.Table], pa.Table]) -> RawTable:
    parse = raw.parse
    return replace(raw, parse=lambda batches: map(step, parse(batches)))


def typed_counts(raw: RawTable, options: RatingsOptions) -> typed_table.TypedTable:
    """With `rating` as `count`. Without such a column, each row counts once."""
    source = raw.columns.get("rating")

    def as_count(table: pa.Table) -> pa.Table:
        if source is None:
            return table.append_column("count", pa.repeat(1.0, len(table)))
        return table.rename_columns(["count" if n == "rating" else n for n in table.column_names])

    # 1,234 is a thousand and more only where nothing shows that counts have decimals.
    sample = list(filter(None, raw.sample("rating"))) if source and not options.values else []
    is_whole = all(cell.isdecimal() or cells.is_grouped(cell) for cell in sample)
    count = Field("count", "rating", "count" if sample and is_whole else "number")
    spec = replace(
        RATINGS, fields=tuple(count if f.name == "rating" else f for f in RATINGS.fields)
    )
    columns = {field: name for field, name in raw.columns.items() if field != "rating"}
    what = (
        f"The column {source} holds counts" if source else "Each user's rows of an item are counted"
    )
    said = [] if source == "count" else [f"{what}: each is a like, and more counts more."]
    notes = raw.notes | {"remarks": [*raw.notes.get("remarks", ()), *said]}
    counted = replace(raw, columns=columns | {"count": source or "rows"}, notes=notes)
    return typed_table.typed(with_step(counted, as_count), spec, options)


def refuse_swapped_ids(raw: RawTable, ratings: PackedRatings, options: RatingsOptions) -> None:
    """Without a header, "items" that were nearly all rated just once are likely the users."""
    is_assumed = parse_choices(RATINGS, options.columns).keys().isdisjoint({"user_id", "item_id"})
    is_long = options.format != "wide" and ratings.n_ratings >= EVIDENCE
    if raw.notes.get("header") is not False or not is_assumed or not is_long:
        return
    first_sizes = list(Counter(raw.sample("item_id")).values())
    if first_sizes.count(1) < _MOSTLY * len(first_sizes):
        return  # which spares most files a pass
    sizes = ratings.rows().groupBy("item_id").agg(F.count("*").alias("n"))
    n_items, n_once = sizes.agg(F.count("*"), F.count(F.when(F.col("n") == 1, 1))).collect()[0]
    if n_once >= _MOSTLY * n_items:
        others = f",{options.columns}" if options.columns else ""
        raise InputError(
            f"{raw.name} has no header, and {n_once:,} of the {n_items:,} items in its second "
            "column have just one rating. If that column holds the users, pass "
            f"--columns item=1,user=2{others}. If it does hold the items, pass "
            f"--columns user=1,item=2{others}."
        )
