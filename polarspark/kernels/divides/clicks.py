"""Two camps from clicks, where nobody dislikes anything: only who meets what can tell them apart.

How often someone clicked is ignored, so that one obsession cannot place a user.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from polarspark.kernels.divides.correspondence import commonest, leading_axes, shuffled, widened
from polarspark.kernels.divides.divide import (
    Divide,
    SumOverUsers,
    camp_totals,
    in_first_half,
    oriented_cut,
    over_blocks,
    position_histogram,
    two_means,
)
from polarspark.kernels.sparse import presence
from polarspark.kernels.users import Users

MIN_USERS, MIN_ITEMS = 5, 3  # of an item, and of a user, that the axis is fitted on
MAX_ITEMS = 50_000
_COMPARED_AXES = 3
_MIN_BEYOND_CHANCE, _MIN_CAMP, _DOMINANCE = 0.3, 0.05, 2.5
_MIN_SEPARATION = 0.8  # a bell curve has 0.64, an even spread 0.75, and two tight crowds 1


@dataclass(frozen=True)
class ClickAxis:
    """A user's position is the mean loading of their items. An item of loading 0 is unknown.

    `ridge` neutral items join each user's own, so that a few clicks put nobody at an extreme.
    """

    loadings: np.ndarray
    ridge: float
    cut: float

    def positions(self, users: Users) -> np.ndarray:
        sums = presence(users.ratings) @ self.loadings
        return sums / (self._known(users) + self.ridge) - self.cut

    def sides(self, users: Users) -> np.ndarray:
        return np.where(self.positions(users) > 0, 1, -1) * (self._known(users) > 1)

    def refitted(self, sample: Users, everyone: SumOverUsers) -> "ClickAxis":
        """An unknown item is loaded like the known ones whose users stand where its users do."""
        counts, sums = everyone(partial(_audiences, self))
        audience, is_known = sums / (counts + MIN_USERS), self.loadings != 0
        weighted = counts * audience * is_known
        slope = weighted @ self.loadings / (weighted @ audience + 1e-30)
        rare = slope * audience * (counts >= MIN_USERS)
        return replace(self, loadings=np.where(is_known, self.loadings, rare))

    def mirrored(self) -> "ClickAxis":
        return replace(self, loadings=-self.loadings, cut=-self.cut)

    def _known(self, users: Users) -> np.ndarray:
        return presence(users.ratings) @ (self.loadings != 0)


@dataclass(frozen=True)
class ClickDivide(Divide):
    """Clicks are so noisy that a true divide explains little, so `min_explained` does not apply.

    Any catalogue has axes of taste that are real, such as old films against new. An axis makes
    camps only if it `stands_out`: it dwarfs the next one, or its users fall into two crowds.
    """

    stands_out: bool

    def doubt(self, min_agreement: float, min_explained: float) -> str:
        if self.beyond_chance < _MIN_BEYOND_CHANCE:
            return "chance explains as much"
        if doubt := super().doubt(min_agreement, 0):
            return doubt
        if min(self.sizes) < _MIN_CAMP * sum(self.sizes):
            return "the axis only sets a small group apart"
        return "" if self.stands_out else "it is one axis of taste among several"

    def evidence(self, min_agreement: float, min_explained: float) -> str:
        return (
            f"Two halves of the users agree on the axis at r = {self.agreement:.2f} "
            f"({min_agreement:g} is needed), and {self.beyond_chance:.0%} of its strength is lost "
            f"when the clicks are shuffled ({_MIN_BEYOND_CHANCE:.0%} is needed)"
        )


def core(users: Users) -> tuple[Users, np.ndarray]:
    """The users and items with enough clicks to fit on, as 0 and 1; and those items' numbers."""
    items = commonest(users.ratings, MIN_USERS, MAX_ITEMS)
    met = presence(users.ratings)[:, items]
    active = np.diff(met.indptr) >= MIN_ITEMS
    return Users(met[active], users.keys[active]), items


def find_click_divide(users: Users, seed: int = 0) -> ClickDivide:
    n_items, own = users.ratings.shape[1], over_blocks([users])
    fitted, items = core(users)
    if len(fitted) < 2 * MIN_USERS:
        nobody = ClickAxis(np.zeros(n_items), 1.0, 0.0)
        return ClickDivide(nobody, camp_totals(own, nobody, are_clicks=True), 0, 0, 0, False)
    met = fitted.ratings
    axes = leading_axes(met, 2, seed)
    chance = leading_axes(shuffled(met, seed), 1, seed).strengths[0]
    first, second = (axes.strengths - chance).clip(0)
    is_dominant = first >= _DOMINANCE * second
    traits = axes.traits[:, 0] if is_dominant else _most_divided(met, axes.traits)
    places = _places(met, traits)
    spread = max(places.std(), 1e-30)
    sign, cut = oriented_cut(position_histogram(places / spread), traits)
    loadings = widened(traits.astype(np.float64) * sign / spread, items, n_items)
    axis = ClickAxis(loadings, _ridge(met), cut)
    return ClickDivide(
        axis,
        camp_totals(own, axis, are_clicks=True),
        agreement=_agreement(fitted, seed),
        explained=float(axes.strengths[0] / max(axes.inertia, 1e-9)),
        beyond_chance=float(first / max(axes.strengths[0], 1e-9)),
        stands_out=bool(is_dominant or _separation(met, traits) >= _MIN_SEPARATION),
    )


def _ridge(met: sparse.csr_matrix) -> float:
    return float(np.median(np.diff(met.indptr))) / 2


def _places(met: sparse.csr_matrix, traits: np.ndarray) -> np.ndarray:
    return ((met @ traits).T / (np.diff(met.indptr) + _ridge(met))).T


def _most_divided(met: sparse.csr_matrix, traits: np.ndarray) -> np.ndarray:
    """Two axes of like strength come out mixed. Turn them to where two camps lie furthest apart."""
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    turns = np.column_stack([np.cos(angles), np.sin(angles)])
    places = _places(met, traits)
    places /= max(places[:, 0].std(), 1e-30)
    return traits @ max(turns, key=lambda turn: two_means(position_histogram(places @ turn))[2])


def _separation(met: sparse.csr_matrix, traits: np.ndarray) -> float:
    """The share of the variance that lies between the camps. The more active half of the users
    counts, since a few clicks place a user anywhere.
    """
    clicks = np.diff(met.indptr)
    places = (met @ traits / clicks)[clicks >= np.median(clicks)]
    return two_means(position_histogram((places - places.mean()) / (places.std() + 1e-30)))[2]


def _agreement(users: Users, seed: int) -> float:
    """How well each half's leading axes give back the positions on the other half's first axis.

    Axes of like strength may swap or mix between the halves, so one is compared with several.
    """
    met, first = users.ratings, in_first_half(users, seed)
    fits = (leading_axes(met[half], _COMPARED_AXES, seed + 1) for half in (first, ~first))
    one, other = (places - places.mean(axis=0) for places in (_places(met, f.traits) for f in fits))

    def recovered(axis: np.ndarray, basis: np.ndarray) -> float:
        fit = basis @ np.linalg.lstsq(basis, axis, rcond=None)[0]
        return float(np.linalg.norm(fit) / (np.linalg.norm(axis) + 1e-30))

    return min(recovered(one[:, 0], other), recovered(other[:, 0], one))


def _audiences(axis: ClickAxis, users: Users) -> np.ndarray:
    placed = axis.sides(users) != 0
    parts = np.column_stack([placed, placed * (axis.positions(users) + axis.cut)])
    return (presence(users.ratings).T @ parts).T
