"""The people of the camps report: a map of them, and a card for each group. Nobody is named."""

from collections import Counter

import numpy as np

from polarspark.divides.camps import MIN_LABEL_USERS
from polarspark.kernels.divides.verdicts import contrasts
from polarspark.report.camp_groups import Groups, as_rows, votes
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Card, Cards, Section
from polarspark.report.style import BLOCS, GREY
from polarspark.report.tables import Bar, Table

_MAPPED_USERS, _ITEMS_ON_A_CARD = 3000, 5
_BIN = 0.125  # of position; 0 is an edge, so that no bar holds both camps
_BACKING_BONUS = 0.25  # what a group backs says more about it than what it shuns


def people_section(groups: Groups) -> Section:
    camps, n_users = groups.camps, groups.camps.histories.n_users
    text = "Each dot is a person, and people who choose alike lie close together."
    if n_users > _MAPPED_USERS:
        text += f" The map shows a random sample of the {n_users:,}."
    if not camps.compared:
        return Section("The people", text, [_map(groups, [("Everyone", GREY)])])
    if camps.n_blocs == 1 and camps.options.blocs == "auto":
        text += " The camps are the two halves of a continuum, cut where they differ most."
    legend = [*zip(groups.names, BLOCS, strict=False), (f"No {groups.kind}: too few votes", GREY)]
    sizes = [*groups.totals.sizes, n_users - groups.totals.sizes.sum()]
    rows = [
        {"Group": name, "People": size, "people_share": Bar(size / n_users, colour=colour)}
        for (name, colour), size in zip(legend, sizes, strict=True)
        if size
    ]
    positions = [_positions(groups)] if camps.stable else []
    return Section("The people", text, [_map(groups, legend), Table(rows), *positions])


def _map(groups: Groups, legend: list[tuple[str, str]]) -> Chart:
    """`legend` has the name and colour of each group, and last of the users in none."""
    blocs, sample = groups.camps.bloc_model, groups.camps.population.sample[:_MAPPED_USERS]
    positions = groups.camps.divide.axis.positions(sample)
    points = blocs.placement.points(sample) if blocs else positions[:, None]
    x, y = (np.pad(points, ((0, 0), (0, 1)))[:, :2] / (np.abs(points).max() + 1e-30)).T
    if (x - x.mean()) @ positions < 0:  # camp 0 on the left, as on the axis
        x = -x
    # Coarse places, listed from left to right: a dot must not lead back to a person.
    x, y, size = x.round(2), y.round(2), 4 if len(sample) > 1000 else 7
    order = np.lexsort((y, x))
    entries = groups.of_sample[order] % len(legend)
    series = [
        Series("points", x[own], y[own], name, colour, size)
        for entry, (name, colour) in enumerate(legend)
        if len(own := order[entries == entry])
    ]
    return Chart(series, Axis("Strongest divide"), Axis("Next strongest divide"), height=420)


def _positions(groups: Groups) -> Chart:
    """Of the people in a group: the place of the others would be a guess."""
    positions = groups.camps.divide.axis.positions(groups.camps.population.sample)
    bins, placed = np.floor(positions / _BIN), np.count_nonzero(groups.of_sample >= 0)
    series = []
    for group, name in enumerate(groups.names):
        own, counts = np.unique(bins[groups.of_sample == group], return_counts=True)
        series.append(Series("bars", (own + 0.5) * _BIN, counts / placed, name, BLOCS[group]))
    y = Axis("Share of the people", is_percent=True)
    return Chart(series, Axis("position"), y, height=260, is_stacked=True)


def cards_section(groups: Groups) -> Section:
    against, cards = contrasts(groups.totals), []
    for group, name in enumerate(groups.names):
        merit = against.strengths[group] + _BACKING_BONUS * (against.differences[group] > 0)
        ranked = np.argsort(-merit, kind="stable")
        items = ranked[against.are_distinctive[group][ranked]][:_ITEMS_ON_A_CARD]
        others, own = votes(groups.totals.against_the_rest(group), items)
        columns = {"Item": map(groups.item_name, items), name: own, "The others": others}
        text = f"{groups.totals.sizes[group]:,} people.{_make_up(groups, group)}"
        if not len(items):
            text += " No item clearly sets them apart from the others."
        cards.append(Card(name, text, [Table(as_rows(columns))] * bool(len(items)), BLOCS[group]))
    text = f"The items on which each {groups.kind} differs most from the others. {groups.legend}"
    return Section(f"What each {groups.kind} stands for", text, [Cards(cards)])


def _make_up(groups: Groups, group: int) -> str:
    labels = groups.camps.labels
    if not (labels and labels.users):
        return ""
    numbers = labels.users.numbers(groups.camps.population.sample_ids)
    own = numbers[(groups.of_sample == group) & (numbers >= 0)]
    parts = [
        f"{count / len(own):.0%} {labels.names[number]}"
        for number, count in Counter(own.tolist()).most_common(3)
        if count >= MIN_LABEL_USERS
    ]
    return f" Of those with a label: {', '.join(parts)}." if parts else ""
