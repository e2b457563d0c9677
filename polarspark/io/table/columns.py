"""What a table should hold, and which of a file's columns are meant."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from polarspark.errors import InputError


@dataclass(frozen=True)
class Field:
    """A column to read. `key` names it in --columns; `aliases` are its usual names, best first."""

    name: str
    key: str
    kind: Literal["id", "number", "share", "count", "time", "text"]
    aliases: tuple[str, ...] = ()
    required: bool = True
    may_be_empty: bool = False
    fallback: str | None = None  # a pattern for its name, if just one unused column fits it


@dataclass(frozen=True)
class TableSpec:
    """`positions` is the order of a file without a header; none means that it needs one.

    Unmatched columns whose names `others` accepts are read too, as other_0, other_1 and so on.
    """

    what: str
    fields: tuple[Field, ...]
    positions: tuple[str, ...] = ()
    others: Callable[[str], bool] | None = None
    others_kind: Literal["count", "text"] = "count"


USER = Field(
    "user_id",
    "user",
    "id",
    (
        *("user", "uid", "reviewerid", "voterid", "customerid", "custid", "memberid", "raterid"),
        *("participantid", "respondentid", "personid", "visitorid", "username", "reviewer"),
        *("voter", "customer", "member", "participant", "respondent", "person"),
        "raterparticipantid",
    ),
)
ITEM = Field(
    "item_id",
    "item",
    "id",
    (
        *("item", "movieid", "productid", "bookid", "isbn", "asin", "parentasin", "commentid"),
        *("filmid", "jokeid", "businessid", "iid", "movie", "product", "book", "film", "joke"),
        "noteid",
    ),
    fallback=r".+(?:[_ -](?i:id)|Id|ID)",
)
RATING = Field(
    "rating",
    "rating",
    "number",
    (
        *("ratings", "bookrating", "userrating", "overall", "stars", "starrating", "vote"),
        *("score", "feedback", "rate", "grade", "value", "helpfulnesslevel"),
    ),
    fallback=r"(?i:.*(?:rating|score|stars).*)",
)
TIME = Field(
    "timestamp",
    "time",
    "time",
    ("unixreviewtime", "time", "ts", "ratedat", "createdat", "datetime", "date", "createdatmillis"),
    required=False,
    may_be_empty=True,
)


def plain(name: str) -> str:
    """A column's name without case, spaces, `_` and `-`."""
    return re.sub(r"[\s_\-.#\ufeff]", "", name).casefold()


def parse_choices(spec: TableSpec, text: str | None) -> dict[str, str]:
    """`user=uid,item=2` as {"user_id": "uid", "item_id": "2"}."""
    known = {plain(name): field.name for field in spec.fields for name in (field.key, field.name)}
    choices = {}
    for pair in filter(str.strip, (text or "").split(",")):
        key, _, column = pair.partition("=")
        if plain(key) not in known or not column.strip():
            keys = ",".join(f"{field.key}=NAME" for field in spec.fields)
            raise InputError(f"--columns cannot take {pair!r}. For {spec.what}, write {keys}.")
        choices[known[plain(key)]] = column.strip()
    return choices


def find_columns(spec: TableSpec, names: Sequence[str], choices: dict[str, str]) -> dict[str, int]:
    """The position of each field that can be found among `names`."""
    plains = [plain(name) for name in names]
    found: dict[str, int] = {}
    for name, choice in choices.items():
        if choice in names:
            found[name] = names.index(choice)
        elif plain(choice) in plains:
            found[name] = plains.index(plain(choice))
        elif choice.isdecimal() and 1 <= int(choice) <= len(names):
            found[name] = int(choice) - 1
    open_fields = [field for field in spec.fields if field.name not in choices]
    for field in open_fields:
        free = {name: i for i, name in reversed(list(enumerate(plains))) if i not in found.values()}
        usual = (plain(field.name), *field.aliases)
        if (alias := next((each for each in usual if each in free), None)) is not None:
            found[field.name] = free[alias]
    for field in open_fields:
        if found and field.fallback and field.name not in found:
            unused = (i for i in range(len(names)) if i not in found.values())
            fitting = [i for i in unused if re.fullmatch(field.fallback, names[i].strip())]
            if len(fitting) == 1:
                found[field.name] = fitting[0]
    return found


def match_columns(
    spec: TableSpec, names: Sequence[str], choices: dict[str, str], where: str
) -> dict[str, int]:
    """As `find_columns`, but whatever is required or was asked for must be there, and once."""
    found = find_columns(spec, names, choices)
    listed = ", ".join(name[:40] for name in names[:20]) + (", ..." if len(names) > 20 else "")
    for field in spec.fields:
        choice = choices.get(field.name)
        if field.name in found:
            column = names[found[field.name]]
            if choice is None and list(map(plain, names)).count(plain(column)) > 1:
                raise InputError(
                    f"{where} has two columns named {column}. "
                    f"Choose by position, as in --columns {field.key}={found[field.name] + 1}."
                )
        elif choice is not None and choice.lower() != "none":
            raise InputError(f"--columns names {choice!r}, but {where} has only: {listed}.")
        elif field.required:
            raise InputError(
                f"{where} has no {field.key} column; its columns are: {listed}. "
                f"Name one {field.name}, or say which with --columns {field.key}=NAME."
            )
    if len(set(found.values())) < len(found):
        raise InputError("--columns gives one column two meanings. Name a column for each.")
    if spec.others:
        rest = (i for i, name in enumerate(names) if i not in found.values() and spec.others(name))
        found |= {f"other_{n}": position for n, position in enumerate(list(rest))}
    return found
