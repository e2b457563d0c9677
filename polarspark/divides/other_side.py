"""Settle what the dial counts as the other side: labels, camps, taste or genres."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from polarspark.divides.camps import Camps
from polarspark.divides.labels import Labelled, Labels
from polarspark.divides.leading_axis import LeadingAxis, leading_axis
from polarspark.divides.population import Population
from polarspark.errors import InputError
from polarspark.kernels.divides import outside as definitions
from polarspark.kernels.divides.leans import item_sides
from polarspark.kernels.divides.outside import Outside
from polarspark.options.divides import OutsideOptions
from polarspark.recommend.histories import Histories

_DEFAULT = OutsideOptions.defaults()
_MEANINGS = {
    "camps": "what the other camp clearly prefers",
    "taste": "what people like the user choose clearly less often than others do",
    "genres": "genres that the user chooses clearly less often than others do",
    "labels": "the items of the other label",
}


@dataclass(frozen=True)
class OtherSide:
    """A definition of what is outside, and a sentence about it.

    `axis` is there if camps were looked for, and `user_labels` if users' sides were given.
    """

    outside: Outside
    summary: str
    axis: LeadingAxis | None = None
    user_labels: Labelled | None = None
    side_names: tuple[str, ...] = ()  # the labels of side -1 and side 1

    def sides_of(self, user_ids: pa.Array) -> np.ndarray | None:
        """The `labels` that `outside.mask` takes."""
        return self.user_labels.sides(user_ids) if self.user_labels else None

    @property
    def for_tasks(self) -> "OtherSide":
        """Without what only a report needs."""
        return replace(self, axis=None)


def check_outside(name: str, *, has_genres: bool, has_labels: bool) -> None:
    """What can be refused before any work is done."""
    if name == "genres" and not has_genres:
        raise InputError("`--outside genres` needs genres. Name a table of them with --items.")
    if name == "labels" and not has_labels:
        raise InputError("`--outside labels` needs --item-labels, --user-labels or both.")


def find_other_side(
    histories: Histories,
    options: OutsideOptions,
    *,
    genres: np.ndarray | None = None,
    labels: Labels | None = None,
    camps: Camps | None = None,
    stored: Outside | None = None,
) -> OtherSide:
    """`genres` is items by their genres' numbers. `camps` saves finding them again.

    `stored` is a saved model's definition. It is kept unless something else is asked for.
    """
    name, asks_anew = options.outside, labels or camps or options.margin != _DEFAULT.margin
    if stored and name in ("auto", stored.kind) and not asks_anew:
        meaning = _MEANINGS[stored.kind]
        return OtherSide(stored, f"The other side goes by the model's {stored.kind}: {meaning}.")
    check_outside(name, has_genres=genres is not None, has_labels=labels is not None)
    if camps and not camps.histories.catalogue.texts.equals(histories.catalogue.texts):
        raise InputError("These camps are of other ratings. Use find_camps(model.histories).")
    if labels and name in ("auto", "labels"):
        return by_labels(histories, labels, options.margin)
    population = camps.population if camps else Population.of(histories)
    if genres is not None and name == "genres":
        return _described(definitions.by_genres(population.sample, genres))
    axis = None
    if name != "taste":
        axis = camps.axis if camps else leading_axis(population, options)
        if axis.stable:
            by_camps = definitions.by_camps(axis.divide, options.margin)
            if by_camps.item_sides.any():
                return _described(by_camps, axis)
        if name == "camps":
            cure = (
                "No item leans clearly. Lower --margin" if axis.stable else "Use `--outside taste`"
            )
            raise InputError(f"`--outside camps` has nothing to go by. {axis.summary} {cure}.")
    return _described(definitions.by_taste(population.sample, options.seed), axis)


def by_labels(histories: Histories, labels: Labels, margin: float) -> OtherSide:
    """Without labels of their own, items take the side whose users clearly prefer them."""
    if labels.items:
        sides = labels.items.sides(histories.catalogue.ids)
        cure = "Check that --item-labels has the same ids as the ratings."
    else:
        sides = item_sides(*labels.totals(Population.of(histories), 2).lean(), margin)
        cure = "They rate alike, or too few of them are labelled. Lower --margin."
    if not sides.any():
        raise InputError(f"By the labels {labels.pair}, no item has a side. {cure}")
    found = _described(definitions.LabelSides(sides, are_clicks=histories.scale is None))
    counts = (f"{np.sum(sides == side):,}" for side in (-1, 1))
    summary = f"{found.summary} {labels.pair} have {' and '.join(counts)} items."
    return replace(found, summary=summary, user_labels=labels.users, side_names=labels.names[:2])


def _described(outside: Outside, axis: LeadingAxis | None = None) -> OtherSide:
    summary = f"The other side goes by {outside.kind}: {_MEANINGS[outside.kind]}."
    if axis:
        summary += f" {axis.verdict}"
        if axis.stable and outside.kind != "camps":
            summary += " But no item leans clearly to either camp."
    return OtherSide(outside, summary, axis)
