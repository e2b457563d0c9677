"""Two camps from ratings, by passes that each add up something per item over blocks of users.

A user's position is their place on the leading axis of the ratings, once user and item means are
removed. The axis is fitted three times at once: on everyone, and on each half of the users.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from polarspark.kernels.divides.divide import (
    Divide,
    SumOverUsers,
    camp_totals,
    in_first_half,
    oriented_cut,
    position_histogram,
    two_means,
)
from polarspark.kernels.divides.leans import quotient
from polarspark.kernels.sparse import row_of_entries, with_data
from polarspark.kernels.users import Users, minus_row_means

_FITS, _SUBSPACE, _POWER_STEPS, _RIDGE_STEPS = 3, 3, 4, 10
_MIN_RATERS, _MIN_ITEMS = 3, 5


@dataclass(frozen=True)
class Axis:
    """Item means and loadings. Positions have a root mean square of 1, and 0 divides the camps."""

    means: np.ndarray
    loadings: np.ndarray
    ridge: float
    cut: float

    def positions(self, users: Users) -> np.ndarray:
        residuals, rated = _residuals(users, self.means)
        return _ridge(residuals, rated, self.loadings, self.ridge) - self.cut

    def sides(self, users: Users) -> np.ndarray:
        """-1 or 1; 0 for a user with under two ratings, whose own mean leaves nothing to go by."""
        return np.where(self.positions(users) > 0, 1, -1) * (users.counts > 1)

    def refitted(self, sample: Users, everyone: SumOverUsers) -> "Axis":
        """Each item's mean and loading, by least squares on the positions of all who rated it."""
        count, ratings, residuals, places, products, squares = everyone(partial(_regression, self))
        count = np.maximum(count, 1)
        loadings = (products - residuals * places / count) / (squares - places**2 / count + 1)
        axis = Axis((ratings / count).astype(np.float32), loadings, self.ridge, 0.0)
        histogram = position_histogram(axis.positions(sample)[sample.counts > 1])
        return replace(axis, cut=two_means(histogram)[0])

    def mirrored(self) -> "Axis":
        return replace(self, loadings=-self.loadings, cut=-self.cut)


def find_divide(total: SumOverUsers, seed: int = 0) -> Divide:
    """`total(f)` must return the sum of `f(block)` over all blocks of users."""
    sums, *raters = total(partial(_item_totals, seed)).T
    counts = raters[0]
    means = (sums / np.maximum(counts, 1)).astype(np.float32)
    loadings = _leading_axes(total, means, seed)
    for _ in range(_RIDGE_STEPS):
        before, loadings = loadings, _ridge_step(total, means, loadings, counts, seed)
        if min(map(_correlation, before.T, loadings.T)) > 0.9999:
            break
    axis = Axis(means, loadings[:, 0], float(_user_ridge(loadings, counts)[0]), 0.0)
    *histogram, users, variance, unexplained = total(partial(_spread, axis))
    sign, cut = oriented_cut(np.array(histogram), axis.loadings)
    axis = replace(axis, loadings=sign * axis.loadings, cut=cut)
    compared = np.minimum(raters[1], raters[2]) >= _MIN_RATERS
    weights = np.sqrt(counts[compared])  # a loading from few ratings is mostly noise
    first, second = loadings[compared, 1:].T
    agreement = _correlation(first, second, weights) if compared.sum() >= _MIN_ITEMS else 0.0
    left = unexplained / variance if variance > 1e-9 else 1.0
    free, used = counts.sum() - users - np.count_nonzero(counts), users + np.count_nonzero(counts)
    beyond_chance = 1 - left * free / (free - used) if free > used else 0.0
    totals = camp_totals(total, axis, are_clicks=False)
    evidence = float(agreement), float(1 - left), float(beyond_chance)
    return Divide(axis, totals, *evidence, inflation=_inflation(total, axis, totals.lean()[0]))


def _inflation(total: SumOverUsers, axis: Axis, lean: np.ndarray) -> np.ndarray:
    """How far each lean shrinks when users are placed without their rating of that item.

    That is how the users are placed to whom the item will be recommended.
    """
    sums, counts = total(partial(_sums_by_other_ratings, axis))
    means = quotient(sums, counts)
    return np.nan_to_num(np.sign(lean) * (lean - means[1] + means[0])).clip(0)


def _sums_by_other_ratings(axis: Axis, users: Users) -> np.ndarray:
    """Sums and counts, camps by items. A rating goes to the camp of its user's other ratings."""
    residuals, rated = _residuals(users, axis.means)
    row, item, n_items = row_of_entries(residuals), residuals.indices, len(axis.means)
    own, others = axis.loadings[item], users.counts[row] - 1
    shift = residuals.data / np.maximum(others, 1)  # of the other residuals, as the mean moves
    products = (residuals @ axis.loadings)[row] - residuals.data * own
    products += shift * ((rated @ axis.loadings)[row] - own)
    positions = products / ((rated @ axis.loadings**2)[row] - own**2 + axis.ridge)
    cells, is_placed = (positions > axis.cut) * n_items + item, others > 1
    parts = (users.ratings.data * is_placed, is_placed)
    return np.array([np.bincount(cells, each, 2 * n_items) for each in parts]).reshape(2, 2, -1)


def _regression(axis: Axis, users: Users) -> np.ndarray:
    residuals, rated = _residuals(users, axis.means)
    places = _ridge(residuals, rated, axis.loadings, axis.ridge)
    powers = np.column_stack([np.ones(len(users)), places, places**2])
    count, positions, squares = (rated.T @ powers).T
    sums, products = (residuals.T @ powers[:, :2]).T
    return np.stack([count, users.ratings.T @ powers[:, 0], sums, positions, products, squares])


def _residuals(users: Users, means: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    ratings = users.ratings
    values = minus_row_means(ratings, ratings.data - means.take(ratings.indices))
    return with_data(ratings, values), with_data(ratings, np.ones_like(values))


def _ridge(
    residuals: sparse.csr_matrix,
    rated: sparse.csr_matrix,
    other: np.ndarray,
    ridge: np.ndarray | float,
) -> np.ndarray:
    return (residuals @ other) / (rated @ other**2 + ridge)


def _user_ridge(loadings: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As much as one rating of a typical item."""
    return counts @ loadings**2 / counts.sum() + 1e-12


def _members(users: Users, seed: int) -> np.ndarray:
    """Users by fits: who takes part in which."""
    first_half = in_first_half(users, seed)
    return np.column_stack([np.ones(len(users)), first_half, ~first_half]).astype(np.float64)


def _item_totals(seed: int, users: Users) -> np.ndarray:
    rated = with_data(users.ratings, np.ones_like(users.ratings.data))
    return np.column_stack([users.ratings.T @ np.ones(len(users)), rated.T @ _members(users, seed)])


def _leading_axes(total: SumOverUsers, means: np.ndarray, seed: int) -> np.ndarray:
    """Items by fits: the first singular vectors, by subspace iteration from independent starts."""
    images = np.random.default_rng(seed).normal(size=(_FITS, len(means), _SUBSPACE))
    for _ in range(_POWER_STEPS):
        bases = np.linalg.qr(images)[0]
        product = total(partial(_times_covariance, means, np.hstack(list(bases)), seed))
        images = np.stack(np.hsplit(product, _FITS))
    strongest = np.linalg.eigh(bases.transpose(0, 2, 1) @ images)[1][..., -1:]
    axes = (images @ strongest)[..., 0].T
    return axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30)


def _times_covariance(means: np.ndarray, bases: np.ndarray, seed: int, users: Users) -> np.ndarray:
    residuals = _residuals(users, means)[0].astype(np.float64)
    taking_part = np.repeat(_members(users, seed), bases.shape[1] // _FITS, axis=1)
    return residuals.T @ (residuals @ bases * taking_part)


def _ridge_step(
    total: SumOverUsers, means: np.ndarray, loadings: np.ndarray, counts: np.ndarray, seed: int
) -> np.ndarray:
    sums = total(partial(_item_moments, means, loadings, _user_ridge(loadings, counts), seed))
    (products, squares), (users, spread) = sums[:, :-1], sums[:, -1]
    mean_square = spread / np.maximum(users, 1) + 1e-30
    return products / (squares + mean_square) * np.sqrt(mean_square)


def _item_moments(
    means: np.ndarray, loadings: np.ndarray, ridge: np.ndarray, seed: int, users: Users
) -> np.ndarray:
    residuals, rated = _residuals(users, means)
    members = _members(users, seed)
    positions = _ridge(residuals, rated, loadings, ridge) * members
    products = np.vstack([residuals.T @ positions, members.sum(axis=0)])
    return np.stack([products, np.vstack([rated.T @ positions**2, (positions**2).sum(axis=0)])])


def _spread(axis: Axis, users: Users) -> np.ndarray:
    """A histogram of positions; then users, and squared residuals without and with the axis."""
    residuals, rated = _residuals(users, axis.means)
    positions = _ridge(residuals, rated, axis.loadings, axis.ridge)
    values = residuals.data.astype(np.float64)
    left = values - np.repeat(positions, users.counts) * axis.loadings[residuals.indices]
    histogram = position_histogram(positions[users.counts > 1])
    return np.r_[histogram, len(users), values @ values, left @ left]


def _correlation(a: np.ndarray, b: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The size of it: the sign of an axis means nothing."""
    if len(a) < 2:
        return 0.0
    (first, both), (_, second) = np.cov(a, b, aweights=weights)
    return abs(both) / np.sqrt(first * second) if first * second > 0 else 0.0
