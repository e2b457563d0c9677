"""The account of one input: every row read is used, or rejected under a reason."""

import logging
from collections.abc import Mapping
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
MAX_ROW_CHARS = 100_000  # of a rejected row, as it is kept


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
            raise InputError(
                f"No row of {self.name} can be used: {self.summary()}. Check --columns.\n"
                + self.examples(list(self.rejected))
            )
        if self.rejected:
            log.warning("%s: %s.", self.name, self.summary())

    def examples(self, reasons: list[str]) -> str:
        rows = self.rejects.where(F.col("reason").isin(reasons)).limit(3).collect()
        return "\n".join(f"  {row.row[:120]!r}: {row.reason}" for row in rows)


@dataclass(frozen=True)
class Loaded:
    """The rows that a reader could use, and its account of the rest."""

    frame: DataFrame
    counts: RowCounts


def account(name: str, rows: DataFrame, notes: Mapping[str, Any], max_unreadable: float) -> Loaded:
    """Split materialized `rows` by their `reason` (null for a good row), count them and check."""
    by_reason = {row[0]: row[1] for row in rows.groupBy("reason").count().collect()}
    used = by_reason.pop(None, 0)
    rejects = rows.where(F.col("reason").isNotNull()).select("reason", "row")
    counts = RowCounts(name, used, dict(sorted(by_reason.items())), rejects, notes)
    counts.check(max_unreadable)
    return Loaded(rows.where(F.col("reason").isNull()).drop("reason", "row"), counts)
