"""Which items divide groups, which unite them, and what sets each group apart."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from polarspark.kernels.divides.leans import MARGIN, RANGE, GroupTotals

DIVISIVE, ACCEPTED, REJECTED = "divisive", "accepted by all", "rejected by all"
MAJORITY, MAX_COMMON_SPREAD = 0.6, 0.25  # of a group's ratings; of the scale
_SIGMAS, _MIN_VOTERS = 2, 3


class Verdicts(NamedTuple):
    """For each item. `names` is None where the ratings show none of the three things."""

    names: np.ndarray
    division: np.ndarray  # the widest gap between two groups, less its error
    agreement: np.ndarray  # the slimmest of the groups' majorities, less its error


def verdicts(groups: GroupTotals) -> Verdicts:
    """Common ground needs a clear majority on the same side in every group, and means that lie
    close. An item that is not common ground is divisive if two groups clearly differ on it.
    """
    pairs = [_lean(groups, *pair) for pair in combinations(range(len(groups.sizes)), 2)]
    gaps, errors = np.abs(np.array(pairs)).transpose(1, 0, 2)
    division = np.nan_to_num(gaps - _SIGMAS * errors, nan=-np.inf).max(axis=0)
    is_close = np.ptp(groups.means, axis=0) <= MAX_COMMON_SPREAD * (
        1 if groups.are_clicks else RANGE
    )
    names = np.where(division > MARGIN * RANGE, DIVISIVE, np.array(None))
    agreement = np.zeros(len(names))
    for name, shares in zip((REJECTED, ACCEPTED), groups.shares, strict=True):
        smoothed = (shares * groups.voters + 1) / (groups.voters + 2)
        at_least = smoothed - np.sqrt(smoothed * (1 - smoothed) / (groups.voters + 2))
        is_common = is_close & ((shares >= MAJORITY) & (at_least > 0.5)).all(axis=0)
        names[is_common], agreement[is_common] = name, at_least.min(axis=0)[is_common]
    return Verdicts(names, division, agreement)


class Contrasts(NamedTuple):
    """Groups by items: each group against all the others together."""

    differences: np.ndarray  # as a lean toward the group
    strengths: np.ndarray  # the size of that, less its error

    @property
    def are_distinctive(self) -> np.ndarray:
        return self.strengths > MARGIN * RANGE


def contrasts(groups: GroupTotals) -> Contrasts:
    differences, errors = np.empty((2, *groups.counts.shape))
    for group in range(len(groups.sizes)):
        differences[group], errors[group] = _lean(groups.against_the_rest(group))
    return Contrasts(differences, np.nan_to_num(np.abs(differences) - _SIGMAS * errors, nan=-RANGE))


def _lean(groups: GroupTotals, first: int = 0, second: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The error is unknown where one or two votes would have to speak for a group."""
    lean, error = groups.lean(first, second)
    return lean, np.where(groups.voters[[first, second]].min(axis=0) < _MIN_VOTERS, np.nan, error)
