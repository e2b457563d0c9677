import numpy as np
import pytest
from scipy.optimize import lsq_linear

from polarspark.kernels.recommend import als
from tests.planted import as_users, random_ratings

LOSSES = [
    als.Loss(kind, 0.1, 2.0, sign) for kind in ("rating", "ranking") for sign in (False, True)
]


def least_squares(ratings, items, loss):
    """One user's factors, from the loss written out as weighted rows."""
    rated = ~np.isnan(ratings)
    if loss.implicit:
        weights = 1 + loss.alpha * np.abs(np.nan_to_num(ratings))
        targets, counted = ratings > 0, np.sum(ratings > 0)
    else:
        weights, targets, counted = rated, np.nan_to_num(3 + 2 * ratings), rated.sum()
    root, rank = np.sqrt(weights * 1.0), items.shape[1]
    rows = np.vstack([root[:, None] * items, np.sqrt(loss.regularization * counted) * np.eye(rank)])
    bounds = (0 if loss.nonnegative else -np.inf, np.inf)
    return lsq_linear(rows, np.r_[root * targets, np.zeros(rank)], bounds, method="bvls").x


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize(("rank", "density"), [(6, 0.9), (40, 0.2)], ids=["long", "short"])
def test_exact_and_iterated_factors_minimize_the_loss(loss, rank, density):
    ratings = random_ratings(1, 30, 90, np.linspace(0, density, 30)[:, None])
    items = np.random.default_rng(0).normal(0.1, 0.5, (90, rank)).astype(np.float32)
    expected = np.array([least_squares(row, items, loss) for row in ratings])
    matrix, fixed = as_users(ratings).ratings, als.Fixed.of(items)
    np.testing.assert_allclose(als.solve(matrix, fixed, loss), expected, atol=1e-4)
    iterated = np.zeros((30, rank), np.float32)
    for block in list(als.rectangles(matrix, loss)) * 12:
        iterated[block.rows] = als.improve(block, iterated[block.rows], fixed, loss)
    np.testing.assert_allclose(iterated, expected, atol=1e-3)
