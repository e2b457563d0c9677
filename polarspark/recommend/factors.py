"""The model `als`, and which solver fits it."""

from types import ModuleType

import numpy as np
from threadpoolctl import threadpool_limits

from polarspark.engine import memory
from polarspark.errors import InputError
from polarspark.kernels.recommend import als
from polarspark.kernels.recommend.scorers import Factors
from polarspark.options.models import FitOptions
from polarspark.recommend import als_arrow, als_many_users, als_mllib
from polarspark.recommend.histories import Histories
from polarspark.recommend.model_parts import Fitted, TrainingSet

_TOO_MANY_BYTES = 2**31


def fit_factors(training: TrainingSet) -> Fitted:
    histories, options, scale = training.histories, training.options, training.histories.scale
    n_items = histories.catalogue.n_rated
    memory.check_memory(
        16 * options.rank * n_items, f"The factors of {n_items:,} items", "Lower --rank."
    )
    assert options.regularization is not None
    loss = als.Loss(options.objective, options.regularization, options.alpha, options.nonnegative)
    if loss.implicit and not histories.catalogue.likes.any():
        raise InputError(
            "No rating is above the middle of the scale, so none is a like. Check --scale."
        )
    solve = als_mllib.fit_mllib if options.solver == "mllib" else fit_arrow
    scorer = Factors(solve(histories, loss, options), loss)
    if loss.implicit or scale is None:
        return Fitted(scorer)
    stretch = scale.span / (2 * als.STARS_HALF_RANGE)
    return Fitted(scorer, offset=scale.midpoint - stretch * als.STARS_MIDDLE, stretch=stretch)


def solver_for(histories: Histories, options: FitOptions) -> str:
    """What `auto` stands for: our solver, unless it cannot fit on the driver and MLlib is there."""
    if options.solver != "auto":
        return options.solver
    needed = _form(histories, options.rank).driver_bytes(histories, options.rank)
    fits = needed <= memory.total_bytes() / 2
    return "arrow" if fits or not als_mllib.is_available(histories.frame.sparkSession) else "mllib"


def fit_arrow(histories: Histories, loss: als.Loss, options: FitOptions) -> np.ndarray:
    """Item factors, by whichever form of our solver suits the shape of the data."""
    form = _form(histories, options.rank)
    memory.check_memory(
        form.driver_bytes(histories, options.rank),
        f"The factors of {histories.n_users:,} users and {histories.catalogue.n_rated:,} items",
        "Use `--solver mllib`, which keeps them distributed, or a lower --rank.",
    )
    with threadpool_limits(1, "blas"):  # or the driver's cores would decide how sums are rounded
        return form.fit(histories, loss, options)


def _form(histories: Histories, rank: int) -> ModuleType:
    """It follows from the data alone, so that no list depends on the machine.

    Keeping users on the executors takes exact solves, which cost more for each rating. So it pays
    where they have few ratings each, or where there are too many of them to send.
    """
    sent = als_arrow.driver_bytes(histories, rank)
    pays = histories.n_ratings <= rank * histories.n_users or sent > _TOO_MANY_BYTES
    sends_less = als_many_users.driver_bytes(histories, rank) < sent
    return als_many_users if pays and sends_less else als_arrow
