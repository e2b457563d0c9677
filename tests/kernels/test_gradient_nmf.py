import numpy as np
import pytest

from polarspark.kernels.recommend.gradient_nmf import fit_nmf, gradients
from polarspark.kernels.recommend.softening import Softener


def test_gradient_on_the_paris_target_is_the_gradient_of_the_published_objective():
    rng = np.random.default_rng(0)
    ratings, rated = rng.integers(1, 11, (4, 6)).astype(float), rng.random((4, 6)) < 0.7
    discovery, item = rng.random((4, 1)), rng.random((2, 6))
    softener = Softener(1, 10, 5.5)
    softened = softener.soften(ratings, discovery, *item)
    factors = rng.random((10, 3))

    def published(factors):
        fitted = factors[:4] @ factors[4:].T
        terms = (1 - discovery) * (ratings - fitted) ** 2 + discovery * (softened - fitted) ** 2
        return terms[rated].sum()

    nudges = 1e-6 * np.eye(factors.size).reshape(-1, *factors.shape)
    numeric = [(published(factors + nudge) - published(factors - nudge)) / 2e-6 for nudge in nudges]
    target = softener.paris_target(ratings, discovery, *item)
    errors = rated * (target - factors[:4] @ factors[4:].T)
    ours = np.vstack(gradients(errors, factors[:4], factors[4:]))
    assert ours.ravel() == pytest.approx(numeric, abs=1e-5)


@pytest.mark.parametrize("shape", [(30, 40), (600, 20)])
def test_hidden_cells_of_a_low_rank_matrix_are_recovered(shape):
    rng = np.random.default_rng(1)
    truth = rng.uniform(0.7, 2.2, (shape[0], 2)) @ rng.uniform(0.7, 2.2, (2, shape[1]))
    rated = rng.random(shape) < 0.6
    fit = fit_nmf(np.where(rated, truth, np.nan), rated, 3, 400, 0.03, rng)
    assert ((fit.predictions - truth)[~rated] ** 2).mean() < 0.05 * truth.var()
    assert (np.diff(fit.objective) <= 0).all()
    assert fit.predictions.min() >= 0
