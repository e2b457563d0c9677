"""The tables about items that `Camps` returns, on the ratings' own scale."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from polarspark.kernels.divides.leans import GroupTotals
from polarspark.kernels.divides.verdicts import contrasts
from polarspark.kernels.ids import matching_text
from polarspark.recommend.catalogue import Catalogue
from polarspark.scale import Scale

_SIGMAS_95 = 1.96


@dataclass(frozen=True)
class ItemTables:
    """`titles` are by the text of an item's id. Clicks have no `scale`."""

    catalogue: Catalogue
    scale: Scale | None
    titles: Mapping[str, str]

    @property
    def unit(self) -> float:
        """What a lean of 1 is on the scale."""
        return self.scale.span / 2 if self.scale else 1.0

    def means(self, groups: GroupTotals) -> np.ndarray:
        return groups.means * self.unit + (self.scale.midpoint if self.scale else 0)

    def identity(self) -> pa.Table:
        """item_id, and title if there are titles."""
        table = pa.table({"item_id": self.catalogue.ids})
        if not self.titles:
            return table
        titles = map(self.titles.get, matching_text(self.catalogue.ids).to_pylist())
        return table.append_column("title", pa.array(list(titles), pa.string()))

    def camp_columns(self, camps: GroupTotals | None) -> dict[str, pa.Array]:
        names = ("lean", "consensus", "lean_error", "mean_0", "mean_1")
        if camps is None:
            return dict.fromkeys(names, pa.nulls(len(self.catalogue), pa.float64()))
        means, (lean, error) = self.means(camps), np.multiply(camps.lean(), self.unit)
        values = (lean, means.min(axis=0), error, *means)
        return dict(zip(names, map(_nullable, values), strict=True))

    def label_columns(self, labels: GroupTotals, names: Sequence[str]) -> dict[str, pa.Array]:
        """The two sides' means, and the second's less the first's with its 95% interval."""
        means = self.means(labels)[:2]
        reach = _SIGMAS_95 * self.unit * np.sqrt(labels.variances[:2].sum(axis=0))
        gap, widest = means[1] - means[0], self.scale.span if self.scale else 1
        suffixes = [re.sub(r"\W+", "_", name) for name in names[:2]]
        if suffixes[0].casefold() == suffixes[1].casefold():  # Spark would take them for one
            suffixes = ["0", "1"]
        columns = {
            **{f"label_mean_{suffix}": mean for suffix, mean in zip(suffixes, means, strict=True)},
            "label_gap": gap,
            "label_gap_low": (gap - reach).clip(-widest),
            "label_gap_high": (gap + reach).clip(max=widest),
        }
        return {name: _nullable(values) for name, values in columns.items()}

    def by_group(self, groups: GroupTotals, column: str, names: pa.Array) -> pa.Table:
        """A row for each group and each item that it rated, what sets it apart most first."""
        against, (low, high) = contrasts(groups), groups.shares
        rows, items = np.nonzero(groups.counts)
        order = np.lexsort((-against.strengths[rows, items], rows))
        cells = rows[order], items[order]
        identity = self.identity().take(cells[1])
        measures = {
            "n_ratings": groups.counts[cells].astype(np.int64),
            "mean": self.means(groups)[cells],
            "share_low": _nullable(low[cells]),
            "share_high": high[cells],
            "distinctive": against.are_distinctive[cells],
            "difference": _nullable(against.differences[cells] * self.unit),
        }
        return with_columns(identity, measures).add_column(0, column, names.take(cells[0]))


def with_columns(identity: pa.Table, columns: Mapping[str, object]) -> pa.Table:
    """The columns go after item_id; a title, which may be long, comes last."""
    own = dict(zip(identity.column_names, identity.columns, strict=True))
    return pa.table({"item_id": own.pop("item_id"), **columns, **own})


def _nullable(values: np.ndarray) -> pa.Array:
    return pa.array(values, pa.float64(), mask=np.isnan(values))
