"""Ratings from cells that hold words or codes: by --values, or by what the words say."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.ratings.answer_words import (
    Answer,
    answer_of,
    is_no_answer,
    ladder,
    ladder_ends,
    plain_words,
)
from polarspark.io.ratings.common_scales import Ends
from polarspark.io.table import cells, row_counts
from polarspark.io.table.raw_table import RawTable
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import parse_bounds

NOT_MAPPED = "skipped value that is not mapped"

_Understood = tuple[dict[str, float], Ends | None]
_MOST_CELLS = 1000  # distinct ones that are looked at; free text has no end of them
_MOST_LISTED = 12
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?:ratings?|stars?|votes?|score|level|count|[rnx★])"
_GLOSS = r" *(?:\(\D+\)|[-–=:.)] *\D+|(?:/|out of) *(?:5|10|100)(?: stars)?)"
_LEVEL = re.compile(
    rf"(?:{_UNIT}[ _-]?)?({_NUMBER})(?:[ _-]?{_UNIT}|{_GLOSS})?|[^\d(]+\(({_NUMBER})\)",
    re.IGNORECASE,
)
_PAIR = re.compile(r"\s*(.+?)\s*=\s*([+-]?(?:\d+\.?\d*|\.\d+))\s*(?:,\s*|$)")


@lru_cache(2**16)
def level_of(text: str) -> float | None:
    """The number in `4`, `4,5`, `ratings_4`, `4 stars`, `4/5`, `4 - agree` or `agree (4)`."""
    match = _LEVEL.fullmatch(text.strip().replace("−", "-"))
    return float((match[1] or match[2]).replace(",", ".")) if match else None


def key_of(cell: str) -> str | float:
    """What two cells share if they say the same: 1 and 1.0, or NOT_HELPFUL and Not helpful."""
    is_number = re.fullmatch(_NUMBER, cell.strip().replace("−", "-"))
    return level_of(cell) or 0.0 if is_number else plain_words(cell)


def parse_values(text: str) -> dict[str | float, float]:
    """Read `yea=1,nay=0`. A word may hold commas."""
    pairs = [(key_of(cell), float(rating)) for cell, rating in _PAIR.findall(text)]
    has_lost_pair = any(re.search(r"=\s*[^\d\s]*,", str(key)) for key, _ in pairs)
    if not pairs or _PAIR.sub("", text) or has_lost_pair:
        raise InputError(f'--values takes CELL=NUMBER pairs, such as "yea=1,nay=0", not {text!r}.')
    if len(set(pairs)) > len(dict(pairs)):
        raise InputError(f"--values gives one cell two ratings in {text!r}. Name each cell once.")
    return dict(pairs)


@dataclass(frozen=True)
class CellValues:
    """The rating of each cell. Numbers have their own, unless these are `is_complete`."""

    ratings: Mapping[str | float, float]
    is_complete: bool
    missing: tuple[float, ...]
    bounds: Ends | None = None  # the scale that the ratings state

    @classmethod
    def given(cls, options: RatingsOptions) -> CellValues:
        """Those of --values; without it, only numbers have a rating."""
        ratings = parse_values(options.values) if options.values else {}
        named = set(ratings.values())
        bounds = (min(named), max(named)) if len(named) > 1 else None
        return cls(ratings, bool(ratings), options.missing, bounds)

    def names(self, cell: str) -> bool:
        return key_of(cell) in self.ratings or level_of(cell) in self.ratings

    def read(self, cell: str) -> tuple[str, str | None]:
        """The cell as a number if it stands for one, and why it is no rating if that is known."""
        key, level = key_of(cell), level_of(cell)
        if level in self.missing:
            return cell, row_counts.MARKED_MISSING
        if self.names(cell):
            return str(self.ratings[key if key in self.ratings or level is None else level]), None
        if self.is_complete:
            return cell, None if cells.is_blank(cell) else NOT_MAPPED
        if is_no_answer(cell):
            return cell, row_counts.MARKED_MISSING
        return cell if level is None else str(level), None

    def apply(self, table: pa.Table) -> pa.Table:
        coded = pc.dictionary_encode(table["rating"].combine_chunks().cast(pa.string()))
        read = [self.read(cell) for cell in coded.dictionary.to_pylist()]
        ratings, reasons = (
            pa.array([each[at] for each in read], pa.string()).take(coded.indices) for at in (0, 1)
        )
        changed = {"rating": ratings, "reason": pc.coalesce(table["reason"], reasons)}
        return pa.table({name: changed.get(name, table[name]) for name in table.column_names})


def find_values(raw: RawTable, options: RatingsOptions) -> tuple[CellValues | None, list[str]]:
    """How to read the rating cells, unless they are plain numbers; and what to say about it."""
    if options.values:
        values = CellValues.given(options)
        return values, _check_given(values, Counter(filter(None, raw.sample("rating"))))
    if dict(raw.frame.dtypes).get("rating", "string") != "string":
        return None, []
    is_no_number = cells.numbers(pa.array(raw.sample("rating"), pa.string()))[1]
    if is_no_number.sum() <= options.max_unreadable * len(is_no_number) and not is_no_number.all():
        return None, []
    ratings, bounds = _understand(_all_cells(raw), raw, options.max_unreadable)
    if bounds and options.scale and bounds != parse_bounds(options.scale):
        raise InputError(
            f"The words of {raw.name} make a scale of {bounds[0]:g} to {bounds[1]:g}, not "
            f"{options.scale}. Give each its rating with --values {_example(list(ratings))}."
        )
    by_key = {key_of(cell): rating for cell, rating in ratings.items()}
    values = CellValues(by_key, False, options.missing, bounds)
    in_order = sorted(ratings, key=lambda cell: (ratings[cell], cell))
    said = ", ".join(f"{cell} = {ratings[cell]:g}" for cell in in_order)
    return values, [f"Words read as ratings: {said}. --values changes that."] if ratings else []


def _check_given(values: CellValues, seen: Counter[str]) -> list[str]:
    """A misspelt word would quietly drop all the ratings that it stands for."""
    others = [cell for cell, _ in seen.most_common() if values.read(cell)[1] == NOT_MAPPED]
    unseen = [key for key in values.ratings.keys() - map(key_of, seen) if isinstance(key, str)]
    for cell in others[:_MOST_CELLS]:
        for close in difflib.get_close_matches(plain_words(cell), unseen, n=1, cutoff=0.8):
            if answer_of(close) is None:  # "agree" is no slip for "disagree"
                raise InputError(
                    f"--values names {close!r}, which is not among the first ratings, and leaves "
                    f"out {cell!r}, which is. Spell it as the input does."
                )
    return [f"Not in --values, and so not rated: {listed(others)}."] if others else []


def _all_cells(raw: RawTable) -> Counter[str]:
    """The commonest cells of the whole input: its first rows may lack an end of the scale."""
    parse = raw.parse

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in parse(batches):
            column = table["rating"].filter(table["reason"].is_null()).cast(pa.string())
            found = pa.table(column.drop_null().value_counts().flatten(), ["cell", "n"])
            yield from found.sort_by([("n", "descending")])[:_MOST_CELLS].to_batches()

    totals = raw.frame.mapInArrow(count, "cell string, n long").groupBy("cell").sum("n")
    commonest = totals.toDF("cell", "n").orderBy(F.desc("n"), "cell").limit(_MOST_CELLS)
    return Counter({cell: n for cell, n in commonest.collect() if not cells.is_blank(cell)})


def _understand(seen: Counter[str], raw: RawTable, max_unreadable: float) -> _Understood:
    """The rating of each answer word. A few other cells are left to be counted as unreadable."""
    few = max_unreadable * seen.total()
    levels = {cell: level for cell in seen if (level := level_of(cell)) is not None}
    words = [cell for cell, _ in seen.most_common() if not (cell in levels or is_no_answer(cell))]
    answers = {cell: answer for cell in words if (answer := answer_of(cell))}
    n_numbers, n_words, n_answers = (
        sum(map(seen.__getitem__, x)) for x in (levels, words, answers)
    )
    if n_answers <= few and n_words <= max(few, n_numbers):
        return {}, None
    ratings, bounds = _on_one_scale(answers, seen, few)
    low, high = bounds or (0, 0)
    n_unexplained = sum(seen[cell] for cell in words if cell not in ratings)
    n_unexplained += sum(seen[cell] for cell, level in levels.items() if not low <= level <= high)
    if ratings and n_unexplained <= few:
        return ratings, bounds
    otherwise = "If the ratings are in another column, name or number it: --columns rating=NAME."
    if raw.notes.get("format") == "wide":
        otherwise = "If some columns are no items, name them with --exclude-columns."
    raise InputError(
        f"{raw.name} has words for ratings, and what they are worth is not plain: "
        f"{listed([f'{cell[:40]} ({n:,})' for cell, n in seen.most_common()])}. Give each its "
        f"rating with --values {_example(words)}; any other is then not rated. {otherwise}"
    )


def _on_one_scale(answers: dict[str, Answer], seen: Counter[str], few: float) -> _Understood:
    """Each kind of answer has its own ladder. They can be read together if those are as long."""
    sizes = Counter[int | None]()
    for cell, answer in answers.items():
        sizes[answer.kind] += seen[cell]
    kinds = [kind for kind, size in sizes.items() if kind is not None and size > few]
    ladders = [ladder(a for a in answers.values() if a.kind in (kind, None)) for kind in kinds]
    if len(set(map(len, ladders))) != 1:
        return {}, None
    rungs = {answer: rating for each in ladders for answer, rating in each.items()}
    ratings = {cell: rungs[answer] for cell, answer in answers.items() if answer in rungs}
    return ratings, ladder_ends(len(ladders[0]))


def _example(words: list[str]) -> str:
    pairs = [f"{word}=NUMBER" for word in words[:7] if len(word) < 40]
    return f'"{",".join(pairs) or "WORD=NUMBER"}"'


def listed(names: list[str]) -> str:
    shown = (name if len(name) <= 60 else name[:57] + "..." for name in names[:_MOST_LISTED])
    rest = len(names) - _MOST_LISTED
    return ", ".join(shown) + (f" and {rest:,} more" if rest > 0 else "")
