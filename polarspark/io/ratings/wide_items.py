"""Which columns of a wide table are items, judged by their names and their first cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from polarspark.errors import InputError
from polarspark.io.ratings.answer_words import Answer, answer_of, is_no_answer, ladder, ladder_ends
from polarspark.io.ratings.cell_values import CellValues, level_of, listed
from polarspark.io.ratings.common_scales import Ends, ends_of
from polarspark.io.ratings.doubtful_values import NO_ANSWER_CODES
from polarspark.io.ratings.survey_exports import Row, bookkeeping_columns
from polarspark.io.table import cells
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import MAX_BINS, parse_bounds

_ENOUGH_CELLS = 20  # to tell a column's own scale
_MOST_OUTSIDE = 0.25
_MOST_TEXT = 0.1
_CHOICES = re.compile(r"\d\d?(,\d\d?){2,}")  # of a question where several can be ticked


@lru_cache(2**16)
def _is_answer(cell: str) -> bool | None:
    """Whether a cell holds a number or an answer word; None if it says that there is no answer."""
    if cells.is_blank(cell) or is_no_answer(cell):
        return None
    return level_of(cell) is not None or answer_of(cell) is not None or cells.is_grouped(cell)


@dataclass(frozen=True)
class CellJudge:
    """Tells columns of answers from those of other text."""

    given: CellValues

    def are_answers(self, column: Row) -> bool:
        """Whether numbers and answer words are at least half of what a column holds."""
        votes = Counter[bool | None]()
        for cell, count in Counter(filter(None, column)).items():
            votes[(self.given.is_complete and self.given.names(cell)) or _is_answer(cell)] += count
        return votes[True] >= votes[False]

    def is_rated(self, column: Row) -> bool:
        """As `are_answers`; but with --values, whether that names any of its cells."""
        if self.given.is_complete and any(column):
            return any(map(self.given.names, set(filter(None, column))))
        is_multiple_choice = any(_CHOICES.fullmatch(cell) for cell in set(filter(None, column)))
        return self.are_answers(column) and not is_multiple_choice


def choose_items(
    wanted: list[int],
    names: Sequence[str],
    columns: Sequence[Row],
    judge: CellJudge,
    options: RatingsOptions,
    where: str,
) -> list[int]:
    """The `wanted` positions that hold answers, and are no survey tool's own."""
    bookkeeping = bookkeeping_columns(names)
    questions = [at for at in wanted if names[at] not in bookkeeping]
    answered = [at for at in questions if judge.is_rated(columns[at])]
    unknown = _longest_battery({at: columns[at] for at in sorted(set(questions) - set(answered))})
    # Where most answers are in words that are not known, the reader asks what those are worth.
    if len(unknown) > max(sum(any(columns[at]) for at in answered), 1) and not options.values:
        return unknown
    items = answered if len(answered) > 1 else questions
    if len(items) < 2 or len({names[at] for at in items}) < len(items):
        raise InputError(f"{where} needs a column for each item, each under its own name.")
    if not (options.values or options.counts):
        _refuse_other_scales({names[at]: columns[at] for at in items}, options, where)
    return items


def _longest_battery(columns: Mapping[int, Row]) -> list[int]:
    """The most columns that offer a few choices, and have one of them in common."""
    offering: dict[str, list[int]] = {}
    for at, column in columns.items():
        seen = Counter(filter(None, column))
        if len(seen) <= min(MAX_BINS, seen.total() / 2):
            for choice in seen:
                offering.setdefault(choice, []).append(at)
    return max(offering.values(), key=len, default=[])


def excluded_columns(names: Sequence[str], parts: Sequence[str], where: str) -> set[str]:
    """Those that --exclude-columns names. It is split at commas, which a name may hold too."""
    given = [part.casefold() for part in parts if part]
    found, matched = set(), set()
    for name in filter(None, names):
        own = [part.strip() for part in name.casefold().split(",")]
        for at, part in enumerate(given):
            if given[at : at + len(own)] == own:
                found.add(name)
                matched.update(own)
            elif "*" in part and re.fullmatch(_wildcard(part), name.casefold(), re.DOTALL):
                found.add(name)
                matched.add(part)
    if unknown := [part for part in parts if part and part.casefold() not in matched]:
        raise InputError(
            f"--exclude-columns names {unknown[0]!r}, but {where} has only: "
            f"{listed([name for name in names if name])}."
        )
    return found


def _wildcard(pattern: str) -> str:
    return ".*".join(map(re.escape, pattern.split("*")))


def _refuse_other_scales(columns: Mapping[str, Row], options: RatingsOptions, where: str) -> None:
    """Age, or a yes or no among five levels, would decide the scale or be misread on it."""
    counted = {name: Counter(filter(None, column)) for name, column in columns.items()}
    counted = {name: seen for name, seen in counted.items() if seen.total() >= _ENOUGH_CELLS}
    _refuse_a_column_an_answer(counted, where)
    worded = _ends_of_words(counted)
    numbers = {name: _numbers(counted[name], options) for name in counted if name not in worded}
    numbers = {name: each for name, each in numbers.items() if len(each)}
    ranges = [*worded.values(), *((each.min(), each.max()) for each in numbers.values())]
    if len(ranges) < 2:
        return
    low, high = parse_bounds(options.scale) if options.scale else _usual_ends(ranges, worded)
    odd = {name for name, ends in worded.items() if ends != (low, high) and not options.scale}
    odd |= {name for name, each in numbers.items() if not _fits(each, low, high, options)}
    odd |= {name for name, seen in counted.items() if _share_of_text(seen) > _MOST_TEXT}
    if names := [name for name in columns if name in odd]:
        if len(names) > len(ranges) - 2 and (options.scale or worded):
            return  # the fault is with the scale that was given, or with words that all share
        examples = [f"{name} ({_example(counted[name])})" for name in names]
        flag = ",".join([*options.exclude_columns, *names]).replace("`", "*").replace('"', "*")
        raise InputError(
            f"Most columns of {where} fit a scale of {low:g} to {high:g}, but not "
            f'{listed(examples)}. Leave out what is no item with `--exclude-columns "{flag}"`. To '
            "put them all on one scale, give --scale MIN:MAX for numbers, or --values for words."
        )


def _fits(values: np.ndarray, low: float, high: float, options: RatingsOptions) -> bool:
    """Neither much outside the scale, nor a scale of its own in a corner, as 1 to 5 of 100."""
    is_in_corner = values.max() <= low + (high - low) / 10 and len(np.unique(values)) > 1
    is_outside = ((values < low) | (values > high)).mean() > _MOST_OUTSIDE
    return not (is_outside or (is_in_corner and high > 10 and not options.scale))


def _example(seen: Counter[str]) -> str:
    """The commonest cell that is no answer or, failing that, the commonest of all."""
    return max(seen, key=lambda cell: (_is_answer(cell) is False, seen[cell]))


def _share_of_text(seen: Counter[str]) -> float:
    return sum(n for cell, n in seen.items() if _is_answer(cell) is False) / seen.total()


def _refuse_a_column_an_answer(counted: Mapping[str, Counter[str]], where: str) -> None:
    only = [next(iter(seen)) for seen in counted.values() if len(seen) == 1]
    if len(only) == len(counted) > 3 and 2 < len(set(only)) < len(only):
        raise InputError(
            f"Each column of {where} holds just one answer, as when a survey is exported with a "
            "column for every choice. Export it with a column for each question."
        )


def _ends_of_words(counted: Mapping[str, Counter[str]]) -> dict[str, Ends]:
    """The scale of each column of answer words. Columns of one kind share their words."""
    kinds: dict[str, int] = {}
    pools: dict[int, set[Answer]] = {}
    for name, seen in counted.items():
        answers = {answer: seen[cell] for cell in seen if (answer := answer_of(cell))}
        sided = [each.kind for each in sorted(answers, key=answers.__getitem__) if each.strength]
        if sided and (kind := sided[-1]) is not None and sum(answers.values()) > seen.total() / 2:
            kinds[name] = kind
            pools.setdefault(kind, set()).update(a for a in answers if a.kind in (kind, None))
    return {name: ladder_ends(len(ladder(pools[kind]))) for name, kind in kinds.items()}


def _numbers(seen: Counter[str], options: RatingsOptions) -> np.ndarray:
    levels = np.array([level_of(cell) for cell in seen], float)
    is_rating = np.isfinite(levels) & ~np.isin(levels, (*options.missing, *NO_ANSWER_CODES))
    return np.repeat(levels[is_rating], np.array(list(seen.values()))[is_rating])


def _usual_ends(ranges: list[Ends], worded: Mapping[str, Ends]) -> Ends:
    """The scale of most columns: that of their words, or the common one that holds them."""
    if len(worded) > len(ranges) / 2:
        return Counter(worded.values()).most_common(1)[0][0]
    lows, highs = np.sort(ranges, axis=0).T
    # Not every item reaches an end, so the outer quarter counts; but not columns far beyond it.
    low, high = lows[len(lows) // 2], highs[(len(highs) - 1) // 2]
    reach = max(high - low, 1)
    lows, highs = lows[lows >= low - reach], highs[highs <= high + reach]
    usual = np.array([lows[len(lows) // 4], highs[(len(highs) - 1) * 3 // 4]])
    return ends_of(np.sort(usual), np.ones(2))
