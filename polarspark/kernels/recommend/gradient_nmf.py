"""Non-negative matrix factorization by gradient descent, as in Badami 2017, equation 4.8."""

from typing import NamedTuple

import numpy as np


class Descent(NamedTuple):
    """The fitted matrix, and the mean squared error on the target before each step."""

    predictions: np.ndarray
    objective: np.ndarray


def gradients(
    errors: np.ndarray, users: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients of the summed squared error; `errors` is target - prediction, 0 where unrated."""
    return -2 * (errors @ items), -2 * (errors.T @ users)


def fit_nmf(
    target: np.ndarray,
    rated: np.ndarray,
    rank: int,
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
) -> Descent:
    """Fit the `rated` cells of `target` from a random start.

    A step applies the updates of all ratings at once, averaged over each user's and each item's
    ratings, so that one learning rate suits a matrix of any size.
    """
    mask = rated.astype(np.float64)
    known = np.where(rated, target, 0.0)
    n_rated = mask.sum()
    user_rate = learning_rate / np.maximum(mask.sum(axis=1), 1)[:, None]
    item_rate = learning_rate / np.maximum(mask.sum(axis=0), 1)[:, None]
    users, items = rng.random((len(mask), rank)), rng.random((mask.shape[1], rank))
    objective = np.empty(steps)
    for step in range(steps):
        errors = users @ items.T
        errors *= mask
        np.subtract(known, errors, out=errors)
        objective[step] = np.vdot(errors, errors) / n_rated
        user_gradient, item_gradient = gradients(errors, users, items)
        users = np.maximum(users - user_rate * user_gradient, 0)
        items = np.maximum(items - item_rate * item_gradient, 0)
    return Descent(users @ items.T, objective)
