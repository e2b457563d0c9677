"""The camps report: who the groups are, what each stands for, and what divides or unites them."""

from collections import Counter
from typing import Any

import numpy as np

from polarspark.divides.camps import Camps
from polarspark.divides.labels import Labels
from polarspark.kernels.divides.verdicts import ACCEPTED, DIVISIVE, REJECTED, Verdicts
from polarspark.report.camp_groups import Groups, as_rows
from polarspark.report.camp_people import cards_section, people_section
from polarspark.report.page import Section
from polarspark.report.tables import Lean, Table, leading_rows

_ITEMS_IN_A_LIST = 10
_TABLE_CELLS = 12_000  # most of them hold a picture


def describe(camps: Camps) -> tuple[list[str], list[Section]]:
    """The findings, and the sections of the report."""
    groups = Groups(camps)
    findings, sections = camps.findings, [people_section(groups)]
    if verdicts := camps.verdicts:
        findings.append(_verdict_counts(groups, verdicts))
        sections += [cards_section(groups), _divisive(groups, verdicts), _common(groups, verdicts)]
    sections.append(_all_items(groups))
    if camps.labels:
        finding, section = _label_gaps(groups, camps.labels)
        findings.append(finding)
        sections.append(section)
    return findings, sections


def _verdict_counts(groups: Groups, verdicts: Verdicts) -> str:
    counts = Counter(verdicts.names)
    common = [
        f"{counts[name]:,} {name} {groups.kind}s" for name in (ACCEPTED, REJECTED) if counts[name]
    ]
    return (
        f"Items that clearly divide the {groups.kind}s: {counts[DIVISIVE]:,} of "
        f"{len(verdicts.names):,}. Common ground: {' and '.join(common) or 'none'}."
    )


def _leading(merit: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    ranked = np.argsort(-merit, kind="stable")
    return ranked[is_wanted[ranked]][:_ITEMS_IN_A_LIST]


def _divisive(groups: Groups, verdicts: Verdicts) -> Section:
    items = _leading(verdicts.division, verdicts.names == DIVISIVE)
    if not len(items):
        return Section("Most divisive items", "No gap is both wide and beyond chance.")
    text = f"The widest gaps between two {groups.kind}s, allowing for chance. {groups.legend}"
    return Section("Most divisive items", text, [Table(groups.rows(items))])


def _common(groups: Groups, verdicts: Verdicts) -> Section:
    items = _leading(verdicts.agreement, verdicts.agreement > 0)
    rule = f"a clear majority of every {groups.kind} is on one side, and their means are close"
    if not len(items):
        return Section("Common ground", f"There is no item on which {rule}.")
    rows = groups.rows(items, verdict=list(verdicts.names[items]))
    return Section("Common ground", f"On these items, {rule}.", [Table(rows)])


def _all_items(groups: Groups) -> Section:
    camps, counts = groups.camps, groups.camps.histories.catalogue.counts
    merits = [counts, *([camps.verdicts.division] if camps.verdicts else [])]
    items = leading_rows(*merits, count=_TABLE_CELLS // (len(groups.names) + 2))
    more: dict[str, list[Any]] = {}
    if len(groups.names) == 2:
        leans, errors = np.multiply(groups.totals.lean(), camps.tables.unit)
        limit = camps.scale.span if camps.scale else 1
        more["lean"] = [Lean(leans[item], errors[item], limit) for item in items]
    if camps.verdicts:
        more["verdict"] = [name or "" for name in camps.verdicts.names[items]]
    kept = "the most rated" + " and the most divisive" * bool(camps.verdicts)
    table = Table(groups.rows(items, **more), len(counts), kept, "items")
    return Section("All items", groups.legend, [table])


def _label_gaps(groups: Groups, labels: Labels) -> tuple[str, Section]:
    totals, (one, other) = groups.camps.label_totals, labels.names[:2]
    columns = groups.camps.tables.label_columns(totals, labels.names).values()
    first, second, gap, low, high = (each.to_numpy(zero_copy_only=False) for each in columns)
    clearance = np.nan_to_num(np.maximum(low, -high), nan=-np.inf)
    items = leading_rows(clearance, count=_TABLE_CELLS // 6)
    shown = {
        "Item": map(groups.item_name, items),
        f"Mean of {one}": first[items],
        f"Mean of {other}": second[items],
        "label_gap": gap[items],
        "95% interval": [
            "" if np.isnan(gap[i]) else f"{low[i]:.2f} to {high[i]:.2f}" for i in items
        ],
    }
    finding = (
        f"Between {one} ({totals.sizes[0]:,} users) and {other} ({totals.sizes[1]:,}), the 95% "
        f"interval of the gap excludes zero for {np.sum(clearance > 0):,} of {len(gap):,} items."
    )
    text = f"The gap is the mean of {other} minus that of {one}. Labels did not shape the groups."
    table = Table(as_rows(shown), len(gap), "the widest gaps", "items")
    return finding, Section(f"{one} against {other}", text, [table])
