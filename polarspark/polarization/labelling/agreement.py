"""Majorities and agreement among raters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from polarspark.storage.label_store import LabelStore, SeenItem

Item = TypeVar("Item", str, SeenItem)  # an id from a table of labels, or an item of a store


@dataclass(frozen=True)
class Votes(Generic[Item]):
    """Votes for and against 'polarized', by item."""

    yes: Counter[Item]
    no: Counter[Item]

    @classmethod
    def of(cls, votes: Iterable[tuple[Item, bool]]) -> Votes[Item]:
        tally = cls(Counter(), Counter())
        for item, label in votes:
            (tally.yes if label else tally.no)[item] += 1
        return tally

    @property
    def items(self) -> list[Item]:
        return sorted(self.yes | self.no)

    @property
    def majority(self) -> dict[Item, bool]:
        """Each item's label. Tied items have none."""
        decided = (item for item in self.items if self.yes[item] != self.no[item])
        return {item: self.yes[item] > self.no[item] for item in decided}

    def agreement(self) -> tuple[float, float | None] | None:
        """How often two raters of an item agree, and Krippendorff's alpha, which discounts chance.

        None until some item has two votes. Alpha is None while all those votes are the same.
        """
        counts = [(self.yes[item], self.no[item]) for item in self.items]
        counts = [(yes, no) for yes, no in counts if yes + no > 1]
        if not counts:
            return None
        all_yes, all_no = (sum(side) for side in zip(*counts, strict=True))
        total = all_yes + all_no
        observed = sum(2 * yes * no / (yes + no - 1) for yes, no in counts) / total
        by_chance = 2 * all_yes * all_no / (total * (total - 1))
        return 1 - observed, 1 - observed / by_chance if by_chance else None

    def __str__(self) -> str:
        majority = self.majority
        polarized = sum(majority.values())
        summary = (
            f"{self.yes.total() + self.no.total():,} votes on {len(self.items):,} items. "
            f"By majority: {polarized:,} polarized, {len(majority) - polarized:,} not, "
            f"{len(self.items) - len(majority):,} tied."
        )
        if agreement := self.agreement():
            share, alpha = agreement
            beyond_chance = "" if alpha is None else f" (Krippendorff's alpha {alpha:.2f})"
            summary += f" Two raters of an item agree {share:.0%} of the time{beyond_chance}."
        return summary


def votes_in(store: LabelStore) -> Votes[SeenItem]:
    return Votes.of((vote.item, vote.label) for vote in store.votes())
