"""Blocs: groups of users with a gap between every two of them. A continuum is one bloc."""

from dataclasses import dataclass

import numpy as np

from polarspark.kernels.divides.placement import Placement, place_by_clicks, place_by_ratings
from polarspark.kernels.divides.valleys import are_apart
from polarspark.kernels.users import Users
from polarspark.options.divides import MAX_BLOCS

_MIN_USERS = 4
_SILHOUETTE_SLACK = 0.1
_CLUSTERED_USERS, _SILHOUETTE_USERS, _STARTS = 4000, 1000, 8


@dataclass(frozen=True)
class Blocs:
    """Bloc 0 is the largest. `are_apart` says whether a valley lies between every two blocs."""

    placement: Placement
    centres: np.ndarray
    min_votes: int
    are_apart: bool

    def __len__(self) -> int:
        return len(self.centres)

    def of(self, users: Users) -> np.ndarray:
        """Each user's bloc, or -1 with too few votes."""
        offsets = self.placement.points(users)[:, None] - self.centres
        nearest = np.linalg.norm(offsets, axis=2).argmin(axis=1)
        return np.where(users.counts >= self.min_votes, nearest, -1)


def find_blocs(
    users: Users, *, are_clicks: bool, count: int | None, min_votes: int, seed: int
) -> Blocs | None:
    """`count` blocs by k-means; None if hardly anyone has `min_votes`.

    Without a count: one of the numbers from 2 to 8 whose blocs all lie apart; and one bloc if
    there is no such number.
    """
    voting = users.counts >= min_votes
    if voting.sum() < _MIN_USERS:
        return None
    voters = Users(users.ratings[voting], users.keys[voting])
    placement = (place_by_clicks if are_clicks else place_by_ratings)(voters, seed)
    points = placement.points(voters)[np.argsort(voters.draw(seed))[:_CLUSTERED_USERS]]
    distinct = len(np.unique(points.round(6), axis=0))
    if count:
        groups = _clustered(points, min(count, distinct), seed)
    else:
        counts = range(2, min(MAX_BLOCS, distinct, len(points) - 1) + 1)
        tried = (_clustered(points, each, seed) for each in counts)
        apart = [groups for groups in tried if are_apart(groups)]
        groups = _finest(apart) if apart else [points]
    centres = np.array([group.mean(axis=0) for group in groups])
    return Blocs(placement, centres, min_votes, are_apart(groups))


def _clustered(points: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """The points of each cluster, the largest first."""
    from sklearn.cluster import KMeans  # slow to import, and no task needs it

    found = KMeans(count, n_init=_STARTS, random_state=seed).fit_predict(points)
    return sorted((points[found == each] for each in np.unique(found)), key=len, reverse=True)


def _finest(divisions: list[list[np.ndarray]]) -> list[np.ndarray]:
    """The most blocs whose silhouette is near the best. The best alone would merge allied parties,
    and the most alone would split a party by a single vote.
    """
    silhouettes = np.array([_silhouette(groups) for groups in divisions])
    return divisions[np.flatnonzero(silhouettes >= silhouettes.max() - _SILHOUETTE_SLACK)[-1]]


def _silhouette(groups: list[np.ndarray]) -> float:
    from sklearn.metrics import silhouette_score

    step = -(-sum(map(len, groups)) // _SILHOUETTE_USERS)
    some = [group[::step] for group in groups]
    return silhouette_score(np.vstack(some), np.repeat(np.arange(len(some)), list(map(len, some))))
