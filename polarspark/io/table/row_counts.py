"""The account of one input: every row read is used, or rejected under a reason."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.errors import InputError

log = logging.getLogger("polarspark.io")

REPEATED = "repeated"
MARKED_MISSING = "marked as missing"
OUTSIDE_SCALE = "outside the scale"
INFINITE = "infinite"
RETWEET = "skipped retweet"
OTHER_LANGUAGE = "skipped other language"
MAX_ROW_CHARS = 100_000  # of a rejected row, as it is kept

_CURES = {
    RETWEET: "To use retweets, give `--retweets keep`.",
    OTHER_LANGUAGE: "Check --language.",
}


def empty(name: str) -> str:
    return f"empty {name}"


def is_unreadable(reason: str) -> bool:
    """Whether a row could not be parsed, as against parsed and found to hold nothing usable."""
    parsed = (REPEATED, MARKED_MISSING, OUTSIDE_SCALE, INFINITE)
    return reason not in parsed and not reason.startswith(("empty ", "skipped "))


@dataclass(frozen=True)
class RowCounts:
    """`rejects` has the columns reason and row; `notes` say how the input was understood."""

    name: str
    used: int
    rejected: Mapping[str, int]
    rejects: DataFrame
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.used + sum(self.rejected.values())

    def summary(self) -> str:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.rejected.items())
        return f"{self.read:,} rows read, {self.used:,} used" + (f" ({reasons})" if reasons else "")

    def check(self, max_unreadable: float) -> None:
        """Stop if too many rows cannot be parsed, or if none is left."""
        unreadable = [reason for reason in self.rejected if is_unreadable(reason)]
        count = sum(self.rejected[reason] for reason in unreadable)
        if count > max_unreadable * self.read:
            raise InputError(
                f"{count:,} of the {self.read:,} rows of {self.name} cannot be parsed, such as:\n"
                f"{self.examples(unreadable)}\nMend them, check --columns and --encoding, "
                f"or raise --max-unreadable (now {max_unreadable:g}) to go on without them."
            )
        if not self.read:
            raise InputError(f"{self.name} is empty: it has no rows. Name an input that has some.")
        if not self.used:
            cures = [cure for reason, cure in _CURES.items() if reason in self.rejected]
            raise InputError(
                f"No row of {self.name} can be used: {self.summary()}. "
                f"{' '.join(cures) or 'Check --columns.'}\n" + self.examples(list(self.rejected))
            )
        if self.rejected:
            log.warning("%s: %s.", self.name, self.summary())

    def examples(self, reasons: list[str]) -> str:
        rows = self.rejects.where(F.col("reason").isin(reasons)).limit(3).collect()
        return "\n".join(f"  {row.row[:160]!r}: {row.reason}" for row in rows)


@dataclass(frozen=True)
class Loaded:
    """The rows that a reader could use, and its account of the rest."""

    frame: DataFrame
    counts: RowCounts


def account(
    name: str,
    rows: DataFrame,
    notes: Mapping[str, Any],
    max_unreadable: float,
    flags: Sequence[str] = (),
) -> Loaded:
    """Split materialized `rows` by their `reason` (null for a good row), count them and check.

    Each boolean column in `flags` becomes a note: the number of good rows in which it is true.
    """
    groups = rows.groupBy("reason", *flags).count().collect()
    by_reason: Counter[Any] = Counter()
    for group in groups:
        by_reason[group.reason] += group["count"]
    good = [group for group in groups if group.reason is None]
    flagged = {flag: sum(group["count"] for group in good if group[flag]) for flag in flags}
    used = by_reason.pop(None, 0)
    rejects = rows.where(F.col("reason").isNotNull()).select("reason", "row")
    counts = RowCounts(name, used, dict(sorted(by_reason.items())), rejects, {**notes, **flagged})
    counts.check(max_unreadable)
    return Loaded(rows.where(F.col("reason").isNull()).drop("reason", "row", *flags), counts)
