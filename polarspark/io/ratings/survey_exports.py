"""What survey tools add to a table of answers: more header rows, and columns of their own."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polarspark.io.table.columns import plain

Row = Sequence[str | None]

# As `plain` gives them. One such name could be an item's, so it takes two of a tool's to count.
_BOOKKEEPING = {
    "Qualtrics": r"(start|end|recorded)date|status|progress|duration\(inseconds\)|finished"
    r"|ipaddress|recipient.+|externalreference|location(latitude|longitude)|distributionchannel"
    r"|userlanguage|q(recaptcha|relevantid|ballotbox|duplicate|straightlining|unanswered).*"
    r"|.+(firstclick|lastclick|pagesubmit|clickcount)|q\d+(text|do\d*)|sc\d+",
    "SurveyMonkey": r"collectorid|(start|end)date|ipaddress|customdata\d*",
    "LimeSurvey": r"submitdate|lastpage|startlanguage|seed|token|startdate|datestamp",
    "Microsoft Forms": r"(start|completion|lastmodified)time|totalpoints",
    "Polis": r"xid|groupid|n(comments|votes|agree|disagree)",
}
_SAYS_NOTHING = ("", "Response", "Open-Ended Response")  # under a SurveyMonkey question


class Header(NamedTuple):
    """Each column's name and wording, and the `rows` below the first that belong to the header."""

    names: list[str]
    wordings: list[str]
    rows: list[Row]


def bookkeeping_columns(names: Sequence[str]) -> set[str]:
    found = {name for name in names if plain(name) == "timestamp"}
    for pattern in _BOOKKEEPING.values():
        own = {name for name in names if re.fullmatch(pattern, plain(name))}
        found |= own if len(own) > 1 else set()
    return found


def whole_header(
    names: Sequence[str], rows: Sequence[Row], are_answers: Callable[[Row], bool]
) -> Header:
    """A first row is part of the header if it has other text where the rows below have answers.

    Qualtrics puts the questions' wording there, and import ids under that. SurveyMonkey puts the
    lines of a grid there, and names the grid's question above the first of them only.
    """
    has_ids = any(any((cell or "").startswith('{"ImportId"') for cell in row) for row in rows[1:2])
    below = list(zip(*rows[1 + has_ids : 200], strict=True))
    firsts = [rows[0][at] for at, column in enumerate(below) if any(column) and are_answers(column)]
    is_text = [not are_answers([cell]) for cell in firsts if cell]
    if not has_ids and sum(is_text) <= max(len(is_text) / 2, 1):
        return Header(list(names), [""] * len(names), [])
    second = [" ".join((cell or "").split()) for cell in rows[0]]
    if has_ids or all(second[at] for at, name in enumerate(names) if name):
        return Header(list(names), second, list(rows[: 1 + has_ids]))
    question, full_names = "", []
    for name, line in zip(names, second, strict=True):
        question = name or question
        full_names.append(name if line in _SAYS_NOTHING else f"{question} - {line}")
    return Header(full_names, [""] * len(names), [rows[0]])
