"""What lies outside a user's bubble: the one rule for an opposite item, under each definition.

A definition holds numbers about items and none about any user. It judges users by their ratings
alone, so it serves users who came later, in a Spark task or in a web process.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy import sparse

from polarspark.kernels.divides.camps import Axis
from polarspark.kernels.divides.clicks import MAX_ITEMS, ClickAxis
from polarspark.kernels.divides.correspondence import commonest, leading_axes, widened
from polarspark.kernels.divides.divide import Divide
from polarspark.kernels.divides.leans import MARGIN
from polarspark.kernels.sparse import keep_entries, presence
from polarspark.kernels.users import Users, row_sums

Items = np.ndarray | slice | None

MAX_LIFT = 0.75  # of an item that is outside by taste or by genres
MAX_GENRES = 100
_TASTE_RANK, _TASTE_DAMPING, _MIN_USERS = 32, 5, 3


class Outside(Protocol):
    kind: ClassVar[str]

    def mask(
        self, users: Users, labels: np.ndarray | None = None, items: Items = None
    ) -> np.ndarray:
        """Users by items, true where the item is outside for the user.

        `labels` has each user's given side, or 0. `items` is a slice of the items, or users by
        candidates, padded with -1.
        """

    def covers(self, users: Users, labels: np.ndarray | None = None) -> np.ndarray:
        """The users whose side or taste is known. Given labels, only those who have one."""

    def for_items(self, numbers: np.ndarray) -> Self:
        """The same for another catalogue, given each item's old number; -1 is never outside."""


@dataclass(frozen=True)
class _ItemArrays:
    """Every field is one number, or an array with a row for each item."""

    def for_items(self, numbers: np.ndarray) -> Self:
        known = np.flatnonzero(numbers >= 0)
        arrays = {name: each for name, each in vars(self).items() if np.ndim(each)}
        taken = {name: each[numbers[known]] for name, each in arrays.items()}
        return replace(self, **{n: widened(each, known, len(numbers)) for n, each in taken.items()})


@dataclass(frozen=True)
class _TwoSides(_ItemArrays):
    """Users and items are on side -1 or 1, or on none. The other side's items are outside."""

    item_sides: np.ndarray

    def sides(self, users: Users) -> np.ndarray:
        raise NotImplementedError

    def user_sides(self, users: Users, labels: np.ndarray | None) -> np.ndarray:
        return self.sides(users)

    def covers(self, users: Users, labels: np.ndarray | None = None) -> np.ndarray:
        return (self.sides(users) if labels is None else labels) != 0

    def mask(
        self, users: Users, labels: np.ndarray | None = None, items: Items = None
    ) -> np.ndarray:
        sides = self.user_sides(users, labels).astype(np.int8)[:, None]
        if isinstance(items, np.ndarray):
            return (sides * self.item_sides[items] < 0) & (items >= 0)
        return sides * self.item_sides[items or slice(None)] < 0


@dataclass(frozen=True)
class RatingCamps(Axis, _TwoSides):
    kind: ClassVar[str] = "camps"


@dataclass(frozen=True)
class ClickCamps(ClickAxis, _TwoSides):
    kind: ClassVar[str] = "camps"


@dataclass(frozen=True)
class LabelSides(_TwoSides):
    """A user without a label is on the side whose items they rate higher, or click more."""

    kind: ClassVar[str] = "labels"
    are_clicks: bool

    def sides(self, users: Users) -> np.ndarray:
        of_side = (self.item_sides[:, None] == [-1, 1]).astype(np.float64)
        liking = presence(users.ratings) @ of_side
        if not self.are_clicks:
            liking = users.ratings @ of_side / np.maximum(liking, 1)
        return np.sign(np.round(liking[:, 1] - liking[:, 0], 6))

    def user_sides(self, users: Users, labels: np.ndarray | None) -> np.ndarray:
        own = self.sides(users)
        return own if labels is None else np.where(labels != 0, labels, own)


@dataclass(frozen=True)
class _Unfamiliar(_ItemArrays):
    """A user's profile is the mean `traits` of what they like. One plus its product with an item's
    `lifts` is the lift: how often such a user likes such an item, against everybody.
    """

    traits: np.ndarray
    lifts: np.ndarray

    def covers(self, users: Users, labels: np.ndarray | None = None) -> np.ndarray:
        return users.counts > 0

    def mask(
        self, users: Users, labels: np.ndarray | None = None, items: Items = None
    ) -> np.ndarray:
        met = _liked(users)
        profiles = met @ self.traits / np.maximum(np.diff(met.indptr), 1, dtype=np.float32)[:, None]
        if isinstance(items, np.ndarray):
            return ((self.lifts[items] @ profiles[..., None])[..., 0] < MAX_LIFT - 1) & (items >= 0)
        return profiles @ self.lifts[items or slice(None)].T < MAX_LIFT - 1


@dataclass(frozen=True)
class Taste(_Unfamiliar):
    kind: ClassVar[str] = "taste"


@dataclass(frozen=True)
class Genres(_Unfamiliar):
    kind: ClassVar[str] = "genres"


def by_camps(divide: Divide, margin: float = MARGIN) -> RatingCamps | ClickCamps:
    """Outside is what the other camp clearly prefers."""
    definition = ClickCamps if divide.totals.are_clicks else RatingCamps
    return definition(divide.item_sides(margin), **vars(divide.axis))


def by_taste(users: Users, seed: int = 0) -> Taste:
    """Outside is what people like this user click or like clearly less than everybody does."""
    met, n_items = _liked(users), users.ratings.shape[1]
    items = commonest(met, _MIN_USERS, MAX_ITEMS)
    if len(items) < 2:
        nothing = np.zeros((n_items, 1), np.float32)
        return Taste(nothing, nothing)
    # With nearly as many axes as items, all that a user has not met would be outside.
    rank = int(np.clip(min(len(items), len(users)) // 10, 1, _TASTE_RANK))
    axes = leading_axes(met[:, items], rank, seed, steps=5, damping=_TASTE_DAMPING)
    traits, lifts = (widened(each, items, n_items) for each in (axes.traits, axes.lifts))
    return Taste(traits, lifts)


def by_genres(users: Users, genres: np.ndarray) -> Genres:
    """Outside is what has genres that this user likes less than the mean user does.

    `genres` is items by their genres' numbers, padded with -1. The most liked genres count.
    """
    met = _liked(users)
    lengths = np.diff(met.indptr)
    mean_user = met.T @ (1 / np.maximum(lengths, 1)) / max(np.count_nonzero(lengths), 1)
    items, places = np.nonzero(genres >= 0)
    tagged = sparse.csr_matrix((np.ones(len(items)), (items, genres[items, places])))
    tagged.resize(len(genres), tagged.shape[1])
    shares = tagged.T @ mean_user
    kept = np.argsort(-shares, kind="stable")[: min(MAX_GENRES, np.count_nonzero(shares))]
    has, shares = tagged[:, kept].astype(np.float32).toarray(), shares[kept].astype(np.float32)
    lifts = has / np.maximum(has.sum(axis=1, keepdims=True), 1) / shares
    return Genres(has - shares, lifts)


def _liked(users: Users) -> sparse.csr_matrix:
    """1 for each click or like; for a user who liked nothing, for all that they rated."""
    ratings, is_like = users.ratings, users.ratings.data > 0
    likes_nothing = row_sums(ratings, is_like.astype(np.float32)) == 0
    return presence(keep_entries(ratings, is_like | np.repeat(likes_nothing, users.counts)))


# These numbers, and the names of the classes' fields, are part of the format of a stored model.
_STORED: dict[int, type] = {1: RatingCamps, 2: ClickCamps, 3: LabelSides, 4: Taste, 5: Genres}


def as_arrays(outside: Outside) -> dict[str, np.ndarray]:
    """A definition as named arrays of numbers, for `from_arrays`."""
    [number] = [number for number, each in _STORED.items() if type(outside) is each]
    fields = {"definition": number, **vars(outside)}
    return {name: np.asarray(value) for name, value in fields.items()}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Outside:
    fields = {name: each if each.ndim else each.item() for name, each in arrays.items()}
    return _STORED[int(fields.pop("definition"))](**fields)
