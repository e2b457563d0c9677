"""The model `als`, by either solver."""

from polarspark.engine.memory import check_memory
from polarspark.errors import InputError
from polarspark.kernels.recommend import als
from polarspark.kernels.recommend.scorers import Factors
from polarspark.recommend import als_mllib
from polarspark.recommend.als_arrow import fit_arrow
from polarspark.recommend.model_parts import Fitted, TrainingSet


def fit_factors(training: TrainingSet) -> Fitted:
    histories, options, scale = training.histories, training.options, training.histories.scale
    n_items = histories.catalogue.n_rated
    check_memory(16 * options.rank * n_items, f"The factors of {n_items:,} items", "Lower --rank.")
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
