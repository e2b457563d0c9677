"""Both forms of our solver against ALS written out densely, and the choice between solvers."""

import numpy as np
import pytest

import polarspark
from polarspark.engine import buckets, memory, runtime, stash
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
    """Users by items, in the solver's order; NaN where there is no rating. Also their keys."""
    batch = runtime.collect(histories.frame).sort_by("number").combine_chunks().to_batches()[0]
    cells = users_of(batch, 36).ratings.tocoo()
    matrix = np.full(cells.shape, np.nan)
    matrix[cells.row, cells.col] = cells.data
    return matrix, batch["key"].to_numpy()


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
@pytest.mark.parametrize("form", [als_arrow, als_many_users])
def test_two_iterations_give_the_exact_factors(histories, dense, form, objective, monkeypatch):
    monkeypatch.setattr(als_many_users, "USERS_A_BLOCK", 64)
    monkeypatch.setattr(als, "steps_for", lambda *_: RANK + 1)  # enough to be exact
    if objective == "rating":  # as on a cluster
        monkeypatch.setattr(stash, "_is_one_machine", lambda _: False)
    loss, (ratings, keys) = als.Loss(objective, 0.1, 4.0), dense
    items = exact_side(ratings.T, als.random_start(keys, RANK, 0, loss), loss)
    expected = exact_side(ratings.T, exact_side(ratings, items, loss), loss)
    found = form.fit(histories, loss, FitOptions(rank=RANK, iterations=2))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("objective", ["ranking", "rating"])
def test_the_factors_are_the_same_to_the_bit_however_the_work_is_cut(spark, objective, monkeypatch):
    ratings, found = polarspark.divided_population(spark, users=300, seed=2)[0], []
    for spread in (buckets.Spread(1, 1), buckets.Spread(6, 3)):
        monkeypatch.setattr(buckets.Spread, "of", lambda *_, spread=spread: spread)
        model = polarspark.fit_als(ratings, objective=objective, iterations=2)
        found.append(model.ranker.scorer.items)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(
    ("total_bytes", "has_mllib", "chosen"),
    [(2**30, True, "arrow"), (1000, True, "mllib"), (1000, False, "arrow")],
)
def test_auto_is_arrow_wherever_it_fits(histories, monkeypatch, total_bytes, has_mllib, chosen):
    monkeypatch.setattr(memory, "total_bytes", lambda: total_bytes)
    monkeypatch.setattr(als_mllib, "is_available", lambda _: has_mllib)
    assert factors.solver_for(histories, FitOptions()) == chosen
