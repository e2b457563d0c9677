"""One run of the feedback loop (Badami 2017, algorithm 4.1), on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polarspark.kernels.polarization.measures import gap
from polarspark.kernels.recommend.bridge import bridge_lists
from polarspark.kernels.recommend.gradient_nmf import fit_nmf
from polarspark.kernels.recommend.softening import Softener
from polarspark.kernels.top_k import Lists, top_k
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import Classifier
from polarspark.simulate.dense_camps import dense_camps
from polarspark.simulate.worlds import ONE_TO_TEN, World, first_ratings


@dataclass(frozen=True)
class Round:
    """What happened in one round. Arrays have a row a user; -1 and NaN stand for nothing."""

    lists: np.ndarray
    picked: np.ndarray
    mse_train: np.ndarray  # against the true ratings, whatever the model was fitted to
    mse_test: np.ndarray
    objective: np.ndarray  # before each gradient step


def play(
    world: World,
    strategy: str,
    discovery: np.ndarray,
    classifier: Classifier,
    options: SimulationOptions,
    rng: np.random.Generator,
) -> Iterator[Round]:
    """Fit, recommend, let each user rate one item of their list at random, and repeat.

    `discovery` has a factor for each user. All strategies draw the same random numbers.
    """
    truth, scale, possible = world.truth, world.scale, ~np.isnan(world.truth)
    users = np.arange(len(truth))
    rated = first_ratings(world, options.rated_share, rng)
    n_unrated_at_start = np.maximum((possible & ~rated).sum(axis=1, keepdims=True), 1)
    prcp_draws = rng.random(truth.shape)  # one for good, like the job's hash of user and item

    for _ in range(options.rounds):
        unrated = possible & ~rated
        if not unrated.any():
            return
        known = np.where(rated, truth, np.nan)
        chance = np.full((len(users), 1), options.probability)
        if options.schedule == "decaying":
            chance *= unrated.sum(axis=1, keepdims=True) / n_unrated_at_start
        target = known
        if strategy in ("prcp", "paris"):
            histograms = scale.histogram(known.T)
            dials = discovery[:, None], classifier.score(histograms, scale), gap(histograms, scale)
            softener = Softener(scale.low, scale.high, float(np.nanmean(known)), options.formula)
            if strategy == "paris":
                target = softener.paris_target(known, *dials)
            else:
                target = np.where(prcp_draws < chance, softener.soften(known, *dials), known)

        target = ONE_TO_TEN.from_unit(scale.to_unit(target))
        fit = fit_nmf(target, rated, options.rank, options.steps, options.learning_rate, rng)
        scores = scale.from_unit(ONE_TO_TEN.to_unit(fit.predictions))

        quota_draws, pick_draws = rng.random((2, len(users)))
        k = min(options.top_k, truth.shape[1])
        lists = _best(scores, unrated, k).items
        if strategy == "bridge" and (camps := dense_camps(known, scale, options.seed)):
            opposite = camps.users[:, None] * camps.items < 0
            sides = *_best(scores, unrated & opposite, k), *_best(scores, unrated & ~opposite, k)
            lists = bridge_lists(*sides, k, discovery, quota_draws).items
        picked = lists[users, (pick_draws * (lists >= 0).sum(axis=1)).astype(int)]

        errors = (scores - truth) ** 2
        yield Round(lists, picked, _mean(errors, rated), _mean(errors, unrated), fit.objective)
        rated[users[picked >= 0], picked[picked >= 0]] = True


def _best(scores: np.ndarray, allowed: np.ndarray, k: int) -> Lists:
    return top_k(np.where(allowed, scores, -np.inf), k)


def _mean(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    counts = cells.sum(axis=1)
    return values.sum(axis=1, where=cells) / np.where(counts > 0, counts, np.nan)
