"""Both forms of our solver against ALS written out densely, and the choice between solvers."""

import numpy as np
import pytest

import polarspark
from polarspark.engine import memory, runtime, stash
from polarspark.kernels.recommend import als
from polarspark.options.models import FitOptions
from polarspark.recommend import als_arrow, als_many_users, als_mllib, factors
from polarspark.recommend.histories import pack, users_of

RANK = 4


@pytest.fixture(scope="module")
def histories(spark):
    return pack(polarspark.divided_population(spark, users=150, items=36, seed=1)[0])


@pytest.fixture(scope="module")
def dense(histories):
    """Users by items, in the solver's order; NaN where there is no rating."""
    batch = runtime.collect(histories.frame).sort_by("number").combine_chunks().to_batches()[0]
    cells = users_of(batch, 36).ratings.tocoo()
    matrix = np.full(cells.shape, np.nan)
    matrix[cells.row, cells.col] = cells.data
    return matrix


def exact_side(ratings, other, loss):
    rated, known = ~np.isnan(ratings), np.nan_to_num(ratings)
    if loss.implicit:
        weights, targets, counted = 1 + loss.alpha * abs(known), known > 0, known > 0
    else:
        weights, targets, counted = rated, 3 + 2 * known, rated
    ridges = loss.regularization * np.maximum(counted.sum(axis=1), 1)
    return np.array(
        [
            np.linalg.solve((other.T * w) @ other + ridge * np.eye(RANK), (other.T * w) @ target)
            for w, target, ridge in zip(weights, targets, ridges, strict=True)
        ]
    )


@pytest.mark.parametrize("objective", ["ranking", "rating"])
def test_with_users_on_the_executors_every_step_is_exact(histories, dense, objective, monkeypatch):
    monkeypatch.setattr(als_many_users, "USERS_A_BLOCK", 64)
    loss = als.Loss(objective, 0.1, 4.0)
    users = np.tile(als.random_start(64, RANK, 0), (3, 1))[: len(dense)]
    expected = exact_side(dense.T, exact_side(dense, exact_side(dense.T, users, loss), loss), loss)
    found = als_many_users.fit(histories, loss, FitOptions(rank=RANK, iterations=2))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("form", [als_arrow, als_many_users])
def test_a_fit_goes_on_from_given_item_factors(histories, dense, form, monkeypatch):
    monkeypatch.setattr(stash, "_is_one_machine", lambda _: False)  # as on a cluster
    loss, start = als.Loss("ranking", 0.1, 4.0), als.random_start(36, RANK, 5)
    found = form.fit(histories, loss, FitOptions(rank=RANK, iterations=1), start)
    expected = exact_side(dense.T, exact_side(dense, start, loss), loss)
    np.testing.assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("total_bytes", "has_mllib", "chosen"),
    [(2**30, True, "arrow"), (1000, True, "mllib"), (1000, False, "arrow")],
)
def test_auto_is_arrow_wherever_it_fits(histories, monkeypatch, total_bytes, has_mllib, chosen):
    monkeypatch.setattr(memory, "total_bytes", lambda: total_bytes)
    monkeypatch.setattr(als_mllib, "is_available", lambda _: has_mllib)
    assert factors.solver_for(histories, FitOptions()) == chosen
