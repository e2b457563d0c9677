"""What divides the users: two camps on the leading axis, and blocs on the leading few."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark import notebook
from polarspark.divides.camp_tables import ItemTables, with_columns
from polarspark.divides.labels import Labels, read_labels
from polarspark.divides.leading_axis import LeadingAxis, leading_axis
from polarspark.divides.population import Population, by_ratings
from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import as_items, user_text
from polarspark.io.table.raw_table import Input
from polarspark.kernels.divides.blocs import Blocs, find_blocs
from polarspark.kernels.divides.divide import Divide, camps_on
from polarspark.kernels.divides.leans import GroupTotals
from polarspark.kernels.divides.verdicts import Verdicts, verdicts
from polarspark.options.divides import CampsOptions
from polarspark.recommend.histories import Histories, pack, users_of
from polarspark.scale import AnyScale, Scale

_DEFAULT = CampsOptions.defaults()
_NUMBERS = ("No", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight")
MIN_LABEL_USERS = 5  # the mean of fewer would give their own ratings away


@dataclass(frozen=True, repr=False)
class Camps:
    """The result of `find_camps`. Camp 0 is the larger one.

    Unless `stable`, nobody has a camp and no item a lean. Blocs do not depend on that, and are
    worked out when they are first asked for.
    """

    population: Population
    axis: LeadingAxis
    options: CampsOptions
    titles: Mapping[str, str] = field(default_factory=dict)
    labels: Labels | None = None

    @property
    def histories(self) -> Histories:
        return self.population.histories

    @property
    def scale(self) -> Scale | None:
        """None for clicks."""
        return self.histories.scale

    @property
    def divide(self) -> Divide:
        return self.axis.divide

    @property
    def stable(self) -> bool:
        """Whether the leading axis is real and strong. Its users may still form a continuum."""
        return self.axis.stable

    @property
    def axis_summary(self) -> str:
        return self.axis.summary

    @property
    def n_blocs(self) -> int:
        """1 for a continuum, and 0 if hardly anyone has enough votes."""
        return len(self.bloc_model or ())

    @property
    def users(self) -> DataFrame:
        """Columns: user_id, position, camp, bloc.

        camp is 1 above position 0 and else 0; it is null for a user with under two ratings. bloc
        is null for a user with under `min_votes`.
        """
        frame, width, stable = self.histories.frame, len(self.histories.catalogue), self.stable
        shared = runtime.share(frame.sparkSession, (self.divide.axis, self.bloc_model))
        schema = T.StructType().add("user_id", self.histories.user_type).add("position", "double")
        schema = schema.add("camp", "integer").add("bloc", "integer")
        names = schema.names

        def place(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            axis, blocs = shared.value
            for batch in filter(len, batches):
                users = users_of(batch, width)
                nobody = np.full(len(users), -1)
                camp = camps_on(axis, users) if stable else nobody
                bloc = blocs.of(users) if blocs else nobody
                groups = (pa.array(each.astype(np.int32), mask=each < 0) for each in (camp, bloc))
                columns = [batch["user_id"], pa.array(axis.positions(users), "double"), *groups]
                yield pa.RecordBatch.from_arrays(columns, names)

        return frame.mapInArrow(place, schema)

    @property
    def items(self) -> DataFrame:
        """Columns: item_id, lean, consensus, lean_error, mean_0, mean_1, n_ratings, verdict.

        On the ratings' scale, lean is camp 1's mean minus camp 0's, and consensus is the lower
        mean. Both are null unless each camp rated the item. For clicks, a mean is the share of the
        camp that clicked, and lean is their difference over their sum. verdict is "divisive",
        "accepted by all", "rejected by all" or null.

        With `user_labels` there are also label_mean_NAME for each side, label_gap, label_gap_low
        and label_gap_high. With `items` there is title.
        """
        return self._distributed(self.item_table)

    @property
    def blocs(self) -> DataFrame:
        """Columns: bloc, n_users."""
        return self._distributed(self.bloc_table)

    @property
    def bloc_items(self) -> DataFrame:
        """Columns: bloc, item_id, n_ratings, mean, share_low, share_high, distinctive, difference.

        The shares are of the bloc's ratings below and above the middle of the scale. difference is
        the bloc's lean against all other blocs, and distinctive says whether that is clear.
        """
        return self._distributed(self.bloc_item_table)

    @property
    def label_items(self) -> DataFrame:
        """As `bloc_items`, with label in place of bloc. It needs `user_labels`."""
        return self._distributed(self.label_item_table)

    def __repr__(self) -> str:
        return " ".join(self.findings)

    def _repr_html_(self) -> str:
        return notebook.shown(self, "camps:describe")

    def facts(self) -> dict[str, Any]:
        return {**self.axis.facts(), "blocs": self.n_blocs}

    @property
    def findings(self) -> list[str]:
        """What was found, in a few sentences."""
        blocs, sizes = self.bloc_model, [f"{size:,}" for size in self.bloc_totals.sizes]
        enough = f"{self.min_votes} {'votes' if self.scale else 'clicks'}"
        if blocs is None:
            few = f"Hardly any user has {enough}, so there are no blocs."
            return [self.axis_summary, few]
        counted = f"{_NUMBERS[len(blocs)]} blocs of {', '.join(sizes[:-1])} and {sizes[-1]} users"
        if blocs.are_apart:
            shape = f"{counted}, with a gap between {'them' if len(blocs) == 2 else 'every two'}."
        elif len(blocs) > 1:
            shape = f"{counted}, as asked for. They shade into each other, with no clear gap."
        elif self.options.blocs == 1:
            shape = "One bloc, as asked for."
        elif self.stable:
            shape = "The users spread along one continuum, with no clear gap between groups."
        else:
            shape = "No clear gap separates any groups of users."
        found = [shape, self.axis_summary]
        if left_out := self.histories.n_users - int(self.bloc_totals.sizes.sum()):
            found.append(
                f"{left_out:,} of {self.histories.n_users:,} users have fewer than "
                f"{enough}, and are in no bloc."
            )
        return found

    # What follows is on the driver, for the job and its report.

    @property
    def min_votes(self) -> int:
        return min(self.options.min_votes, self.histories.catalogue.n_rated)

    @cached_property
    def bloc_model(self) -> Blocs | None:
        sample, count = self.population.sample, self.options.blocs
        blocs = find_blocs(
            sample,
            are_clicks=self.population.are_clicks,
            count=None if count == "auto" else count,
            min_votes=self.min_votes,
            seed=self.options.seed,
        )
        if blocs and len(blocs) == 2 and self.stable:  # number them like the camps
            own, positions = blocs.of(sample), self.divide.axis.positions(sample)
            if positions[own == 0].mean() > positions[own == 1].mean():
                return replace(blocs, centres=blocs.centres[::-1].copy())
        return blocs

    @cached_property
    def bloc_totals(self) -> GroupTotals:
        blocs = self.bloc_model
        if blocs is None:
            return self.divide.totals.pooled(np.zeros((0, 2), int))
        return self.population.totals(by_ratings(blocs.of), len(blocs))

    @cached_property
    def label_totals(self) -> GroupTotals:
        if self.labels is None:
            raise InputError("There are no labels. Give them with --user-labels.")
        totals = self.labels.totals(self.population, len(self.labels.names))
        if totals.sizes[:2].min() == 1:
            raise InputError(
                "One of the two sides in --user-labels is a single user, whose votes the means "
                "would give away. Label groups, such as parties, and name two with --sides."
            )
        return totals

    @property
    def compared(self) -> GroupTotals | None:
        """The groups that verdicts are about: the blocs if there are several, else the camps."""
        if self.n_blocs > 1:
            return self.bloc_totals
        return self.divide.totals if self.stable else None

    @cached_property
    def verdicts(self) -> Verdicts | None:
        return verdicts(self.compared) if self.compared else None

    @property
    def tables(self) -> ItemTables:
        return ItemTables(self.histories.catalogue, self.scale, self.titles)

    @property
    def item_table(self) -> pa.Table:
        counts = self.histories.catalogue.counts
        columns = self.tables.camp_columns(self.divide.totals if self.stable else None)
        names = self.verdicts.names if self.verdicts else [None] * len(counts)
        columns |= {"n_ratings": pa.array(counts), "verdict": pa.array(names, pa.string())}
        if self.labels:
            columns |= self.tables.label_columns(self.label_totals, self.labels.names)
        return with_columns(self.tables.identity(), columns)

    @property
    def bloc_table(self) -> pa.Table:
        numbers = np.arange(self.n_blocs, dtype=np.int32)
        return pa.table({"bloc": numbers, "n_users": self.bloc_totals.sizes})

    @property
    def bloc_item_table(self) -> pa.Table:
        return self.tables.by_group(self.bloc_totals, "bloc", self.bloc_table["bloc"])

    @property
    def shown_labels(self) -> np.ndarray:
        """The numbers of the two sides, and of the other labels that have enough users."""
        sizes = self.label_totals.sizes
        return np.flatnonzero((sizes >= MIN_LABEL_USERS) | (np.arange(len(sizes)) < 2))

    @property
    def label_item_table(self) -> pa.Table:
        totals, shown = self.label_totals, self.shown_labels
        assert self.labels is not None
        kept = totals.pooled(np.eye(len(totals.sizes), dtype=int)[shown])
        return self.tables.by_group(kept, "label", pa.array(self.labels.names).take(shown))

    def _distributed(self, table: pa.Table) -> DataFrame:
        columns = [T.StructField(each.name, runtime.spark_type(each.type)) for each in table.schema]
        return runtime.distribute(self.histories.frame.sparkSession, table, T.StructType(columns))


def find_camps(
    ratings: DataFrame | Histories,
    *,
    scale: AnyScale = None,
    items: DataFrame | None = None,
    user_labels: Input | None = None,
    sides: Sequence[str] = _DEFAULT.sides,
    blocs: int | Literal["auto"] = _DEFAULT.blocs,
    min_votes: int = _DEFAULT.min_votes,
    min_agreement: float = _DEFAULT.min_agreement,
    min_explained: float = _DEFAULT.min_explained,
    seed: int = _DEFAULT.seed,
) -> Camps:
    """Find what divides the users: two camps on one axis, and up to eight blocs.

    Args:
        ratings: user_id, item_id and rating, or no rating for clicks; or a model's `histories`.
        scale: the rating scale, as in "1:5". Default: the one that `ratings` states, if it comes
            from a polarspark function, or else the smallest common one that holds the ratings.
        items: item_id with a title or text, which the tables then carry.
        user_labels: a DataFrame or file of user_id and label, such as a party. The tables gain
            each label's means. Labels take no part in finding the camps or blocs.
        sides: the two labels whose gap is measured. Default: the two commonest.
        blocs: their number, from 1 to 8. "auto" finds it, and takes a continuum for one bloc.
        min_votes: a user with fewer ratings or clicks gets no bloc.
        min_agreement: camps need two halves of the users to find axes that correlate this well.
        min_explained: camps in ratings need the axis to explain this share of the variance.
        seed: the same seed gives the same result.

    Returns:
        `Camps`, with `stable`, `n_blocs` and the DataFrames `users`, `items`, `blocs` and
        `bloc_items`. Printing it says what was found, and a notebook shows its report.

    Example:
        camps = polarspark.find_camps(ratings)
        camps.items.where("verdict = 'divisive'").show()
    """
    options = CampsOptions.among(locals())
    with runtime.workspace():
        histories = ratings if isinstance(ratings, Histories) else pack(as_ratings(ratings, scale))
        labels = read_labels(histories.frame.sparkSession, user_labels, None, options.sides)
        titles = wordings_of(None if items is None else as_items(items))
        return camps_of(histories, options, titles, labels)


def camps_of(
    histories: Histories, options: CampsOptions, titles: Mapping[str, str], labels: Labels | None
) -> Camps:
    """`find_camps` for what has been read."""
    population = Population.of(histories)
    return Camps(population, leading_axis(population, options), options, titles, labels)


def wordings_of(items: DataFrame | None) -> dict[str, str]:
    """Each item's title, or its text if it has no title, by the text of its id."""
    if items is None:
        return {}
    wording = F.coalesce(F.nullif(F.col("title"), F.lit("")), F.col("text")).alias("wording")
    worded = items.select(user_text("item_id"), wording).where("wording != ''")
    return dict(zip(*runtime.collect(worded).to_pydict().values(), strict=True))
