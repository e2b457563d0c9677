"""The groups that the camps report compares: the blocs if there are several, else the two camps."""

from collections.abc import Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polarspark.divides.camps import Camps
from polarspark.kernels.divides.divide import camps_on
from polarspark.kernels.divides.leans import GroupTotals
from polarspark.kernels.ids import matching_text
from polarspark.report.style import GREY, INK, NEGATIVE, POSITIVE
from polarspark.report.tables import Shares


@dataclass(frozen=True)
class Groups:
    """Without blocs or camps, the one group is everyone."""

    camps: Camps

    @property
    def kind(self) -> str:
        return "bloc" if self.camps.n_blocs > 1 else "camp"

    @cached_property
    def totals(self) -> GroupTotals:
        camps = self.camps
        return camps.compared or camps.population.totals(_all_in_one, 1)

    @cached_property
    def names(self) -> list[str]:
        if not self.camps.compared:
            return ["Everyone"]
        return [f"{self.kind.title()} {number}" for number in range(len(self.totals.sizes))]

    @cached_property
    def of_sample(self) -> np.ndarray:
        """The group of each user of the sample, or -1."""
        camps, sample = self.camps, self.camps.population.sample
        if camps.bloc_model and camps.n_blocs > 1:
            return camps.bloc_model.of(sample)
        if camps.stable:
            return camps_on(camps.divide.axis, sample)
        return np.zeros(len(sample), int)

    @cached_property
    def _ids(self) -> list[str]:
        return matching_text(self.camps.histories.catalogue.ids).to_pylist()

    def item_name(self, item: int) -> str:
        title = self.camps.titles.get(self._ids[item])
        return f"{self._ids[item]}: {title}" if title else self._ids[item]

    def rows(self, items: np.ndarray, **more: list[Any]) -> list[dict[str, Any]]:
        """For a table: each item, how each group rated it, and `more` columns."""
        counts = self.camps.histories.catalogue.counts
        columns = {
            "Item": [self.item_name(item) for item in items],
            **dict(zip(self.names, votes(self.totals, items), strict=True)),
            **more,
            "n_ratings": counts[items],
        }
        return as_rows(columns)

    @property
    def legend(self) -> str:
        if self.totals.are_clicks:
            return "A bar is the share of a group that clicked the item."
        return "For and against are the shares of a group's ratings above and below the midpoint."


def _all_in_one(ids: Sized, users: object) -> np.ndarray:
    return np.zeros(len(ids), int)


def votes(totals: GroupTotals, items: np.ndarray) -> list[list[Shares]]:
    """Groups by `items`: a bar of the shares for and against."""

    def bar(against: float, backing: float) -> Shares:
        if totals.are_clicks:
            return Shares([("clicked", backing, INK), ("", 1 - backing, "transparent")])
        between = ("", max(1 - backing - against, 0), GREY)
        return Shares([("for", backing, POSITIVE), between, ("against", against, NEGATIVE)])

    low, high = (shares[:, items].tolist() for shares in totals.shares)
    return [list(map(bar, *group)) for group in zip(low, high, strict=True)]


def as_rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
