"""The camps report: who the groups are, what each stands for, and what divides or unites them."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from polarspark.divides.camps import MIN_LABEL_USERS, Camps
from polarspark.kernels.divides.divide import camp_numbers
from polarspark.kernels.divides.leans import GroupTotals
from polarspark.kernels.divides.verdicts import ACCEPTED, DIVISIVE, REJECTED, contrasts
from polarspark.kernels.ids import matching_text
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Card, Cards, Section
from polarspark.report.style import BLOCS, GREY, INK, NEGATIVE, POSITIVE
from polarspark.report.tables import Bar, Lean, Shares, Table, leading_rows

_MAPPED_USERS, _BINS = 3000, 40
_ON_A_CARD, _IN_A_LIST = 5, 10
_TABLE_CELLS = 12_000  # with a picture each


def describe(camps: Camps) -> tuple[list[str], list[Section]]:
    """The findings, and the sections of the report."""
    view = _View(camps)
    findings, sections = camps.findings, [view.people()]
    if camps.verdicts:
        findings.append(view.verdict_counts())
        sections += [view.cards(), view.divisive(), view.common_ground()]
    sections.append(view.all_items())
    if camps.labels:
        finding, section = view.label_gaps()
        findings.append(finding)
        sections.append(section)
    return findings, sections


@dataclass(frozen=True)
class _View:
    """It compares the blocs if there are several, and else the two camps."""

    camps: Camps

    @property
    def kind(self) -> str:
        return "bloc" if self.camps.n_blocs > 1 else "camp"

    @cached_property
    def groups(self) -> GroupTotals:
        """Without any groups, everyone."""
        camps = self.camps
        return camps.compared or camps.population.totals(lambda ids, _: np.zeros(len(ids), int), 1)

    @cached_property
    def names(self) -> list[str]:
        count = len(self.groups.sizes)
        return (
            [f"{self.kind.title()} {each}" for each in range(count)] if count > 1 else ["Everyone"]
        )

    @cached_property
    def sampled_groups(self) -> np.ndarray:
        """The group of each user of the sample, or -1."""
        camps, sample = self.camps, self.camps.population.sample
        if camps.bloc_model and camps.n_blocs > 1:
            return camps.bloc_model.of(sample)
        return camp_numbers(camps.divide.axis.sides(sample) * camps.stable)

    @cached_property
    def _ids(self) -> list[str]:
        return matching_text(self.camps.histories.catalogue.ids).to_pylist()

    def item_name(self, item: int) -> str:
        title = self.camps.titles.get(self._ids[item])
        return f"{self._ids[item]}: {title}" if title else self._ids[item]

    @cached_property
    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        return self.groups.shares

    def votes(self, group: int, item: int) -> Shares:
        against, backing = (float(each[group, item]) for each in self._shares)
        if self.groups.are_clicks:
            return Shares([("clicked", backing, INK), ("", 1 - backing, "transparent")])
        between = ("", max(1 - backing - against, 0), GREY)
        return Shares([("for", backing, POSITIVE), between, ("against", against, NEGATIVE)])

    def row(self, item: int, **more: Any) -> dict[str, Any]:
        votes = {name: self.votes(group, item) for group, name in enumerate(self.names)}
        count = self.camps.histories.catalogue.counts[item]
        return {"Item": self.item_name(item), **votes, **more, "n_ratings": count}

    @property
    def legend(self) -> str:
        if self.groups.are_clicks:
            return "A bar is the share of a group that clicked the item."
        return "For and against are the shares of a group's ratings above and below the midpoint."

    def people(self) -> Section:
        camps, n_users = self.camps, self.camps.histories.n_users
        text = "Each dot is a person, and people who answer alike lie close together."
        if n_users > _MAPPED_USERS:
            text += f" The map shows a random sample of the {n_users:,}."
        if not camps.compared:
            return Section("The people", text, [self._map()])
        sizes = [*self.groups.sizes, n_users - self.groups.sizes.sum()]
        rows = [
            {"Group": name, "People": size, "people_share": Bar(size / n_users, colour=colour)}
            for (name, colour), size in zip(self._legend_entries(), sizes, strict=True)
            if size
        ]
        if self.kind == "camp":
            text += " The camps are the two ends of a continuum, cut where they differ most."
        figures = [self._map(), Table(rows), *([self._positions()] if camps.stable else [])]
        return Section("The people", text, figures)

    def _legend_entries(self) -> list[tuple[str, str]]:
        """Of each group, and last of the users in none, so that group -1 finds it."""
        if not self.camps.compared:
            return [("Everyone", GREY)]
        return [*zip(self.names, BLOCS, strict=False), (f"No {self.kind}: too few votes", GREY)]

    def _by_group(self, groups: np.ndarray) -> list[tuple[str, str, np.ndarray]]:
        entries = self._legend_entries()
        members = (groups % len(entries) == number for number in range(len(entries)))
        return [(*entry, own) for entry, own in zip(entries, members, strict=True) if own.any()]

    def _map(self) -> Chart:
        blocs, sample = self.camps.bloc_model, self.camps.population.sample[:_MAPPED_USERS]
        positions = self.camps.divide.axis.positions(sample)
        points = blocs.placement.points(sample) if blocs else positions[:, None]
        x, y = (np.pad(points, ((0, 0), (0, 1)))[:, :2] / (np.abs(points).max() + 1e-30)).T
        if (x - x.mean()) @ positions < 0:  # camp 0 on the left, as on the axis
            x = -x
        # Coarse places, listed from left to right: a dot must not lead back to a person.
        x, y, size = x.round(2), y.round(2), 4 if len(sample) > 1000 else 7
        order = np.lexsort((y, x))
        x, y = x[order], y[order]
        series = [
            Series("points", x[own], y[own], name, colour, size)
            for name, colour, own in self._by_group(self.sampled_groups[order])
        ]
        return Chart(series, Axis("Strongest divide"), Axis("Next strongest divide"), height=420)

    def _positions(self) -> Chart:
        positions = self.camps.divide.axis.positions(self.camps.population.sample)
        edges = np.histogram_bin_edges(positions, _BINS)
        centres = (edges[:-1] + edges[1:]) / 2
        series = [
            Series("bars", centres, np.histogram(positions[own], edges)[0] / len(own), name, colour)
            for name, colour, own in self._by_group(self.sampled_groups)
        ]
        y = Axis("Share of the people", is_percent=True)
        return Chart(series, Axis("position"), y, height=260, is_stacked=True)

    def cards(self) -> Section:
        against, cards = contrasts(self.groups), []
        for group, name in enumerate(self.names):
            strengths = np.where(against.are_distinctive[group], against.strengths[group], -1)
            # What a group backs says more about it than what it shuns, so that comes first.
            merit = strengths + (against.differences[group] > 0) * (strengths > 0) / 4
            items = [i for i in np.argsort(-merit, kind="stable")[:_ON_A_CARD] if merit[i] > 0]
            rows = [
                {"Item": self.item_name(i), f"This {self.kind}": self.votes(group, i)}
                for i in items
            ]
            text = f"{self.groups.sizes[group]:,} people.{self._make_up(group)}"
            if not rows:
                text += " No item clearly sets them apart from the others."
            cards.append(Card(name, text, [Table(rows)] if rows else [], BLOCS[group]))
        text = f"The items on which each {self.kind} differs most from the others. {self.legend}"
        return Section(f"What each {self.kind} stands for", text, [Cards(cards)])

    def _make_up(self, group: int) -> str:
        labels = self.camps.labels
        if not (labels and labels.users):
            return ""
        numbers = labels.users.numbers(self.camps.population.sample_ids)
        own = numbers[(self.sampled_groups == group) & (numbers >= 0)]
        parts = [
            f"{count / len(own):.0%} {labels.names[number]}"
            for number, count in Counter(own.tolist()).most_common(3)
            if count >= MIN_LABEL_USERS
        ]
        return f" Of those with a label: {', '.join(parts)}." if parts else ""

    def _leading(self, merit: np.ndarray, *verdicts: str) -> list[int]:
        assert self.camps.verdicts is not None
        names = self.camps.verdicts.names
        return [item for item in np.argsort(-merit, kind="stable") if names[item] in verdicts]

    def verdict_counts(self) -> str:
        assert self.camps.verdicts is not None
        counts = Counter(self.camps.verdicts.names)
        text = (
            f"Of {len(self._ids):,} items, {counts[DIVISIVE]:,} clearly divide the {self.kind}s. "
            f"Every {self.kind} accepts {counts[ACCEPTED]:,}"
        )
        return text + ("." if self.groups.are_clicks else f" and rejects {counts[REJECTED]:,}.")

    def divisive(self) -> Section:
        assert self.camps.verdicts is not None
        items = self._leading(self.camps.verdicts.division, DIVISIVE)[:_IN_A_LIST]
        if not items:
            return Section("Most divisive items", "No gap is both wide and beyond chance.")
        text = f"The widest gaps between two {self.kind}s, allowing for chance. {self.legend}"
        return Section("Most divisive items", text, [Table([self.row(item) for item in items])])

    def common_ground(self) -> Section:
        assert self.camps.verdicts is not None
        names, _, agreement = self.camps.verdicts
        items = self._leading(agreement, ACCEPTED, REJECTED)[:_IN_A_LIST]
        rule = (
            f"a clear majority of every {self.kind} is on the same side, and their means are close"
        )
        if not items:
            return Section("Common ground", f"There is no item on which {rule}.")
        rows = [self.row(item, verdict=names[item]) for item in items]
        return Section("Common ground", f"On these items, {rule}.", [Table(rows)])

    def all_items(self) -> Section:
        camps, counts = self.camps, self.camps.histories.catalogue.counts
        merits = [counts, *([camps.verdicts.division] if camps.verdicts else [])]
        items = leading_rows(*merits, count=_TABLE_CELLS // (len(self.names) + 2))
        more: dict[str, list[Any]] = {}
        if camps.compared and len(self.names) == 2:
            unit = camps.tables.unit
            leans, errors = np.multiply(camps.compared.lean(), unit)
            limit = 2 * unit if camps.scale else 1
            more["lean"] = [Lean(leans[item], errors[item], limit) for item in items]
        if camps.verdicts:
            more["verdict"] = [camps.verdicts.names[item] or "" for item in items]
        rows = [
            self.row(item, **{name: cells[place] for name, cells in more.items()})
            for place, item in enumerate(items)
        ]
        table = Table(rows, len(counts), "the most rated and the most divisive", "items")
        return Section("All items", self.legend, [table])

    def label_gaps(self) -> tuple[str, Section]:
        camps, labels = self.camps, self.camps.labels
        assert labels is not None
        columns = camps.tables.label_columns(camps.label_totals, labels.names).values()
        first, second, gap, low, high = (each.to_numpy(zero_copy_only=False) for each in columns)
        clearance = np.nan_to_num(np.maximum(low, -high), nan=-np.inf)
        one, other = labels.names[:2]
        rows = [
            {
                "Item": self.item_name(item),
                f"Mean of {one}": first[item],
                f"Mean of {other}": second[item],
                "label_gap": gap[item],
                "95% interval": ""
                if np.isnan(gap[item])
                else f"{low[item]:.2f} to {high[item]:.2f}",
            }
            for item in leading_rows(clearance, count=_TABLE_CELLS // 6)
        ]
        sizes = camps.label_totals.sizes
        finding = (
            f"Between {one} ({sizes[0]:,} users) and {other} ({sizes[1]:,}), the 95% interval of "
            f"the gap excludes zero for {np.sum(clearance > 0):,} of {len(gap):,} items."
        )
        table = Table(rows, len(gap), "the widest gaps", "items")
        text = (
            f"The gap is the mean of {other} minus that of {one}. Labels did not shape the groups."
        )
        return finding, Section(f"{one} against {other}", text, [table])


def camp_sections(camps: Camps, users: object, titles: dict[str, str]) -> list[Section]:
    return describe(replace(camps, titles=titles))[1]
