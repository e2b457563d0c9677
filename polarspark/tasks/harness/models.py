"""For the jobs that take --model or --load: the ratings, and a model for their users."""

from pyspark.sql import DataFrame

from polarspark.errors import InputError
from polarspark.io.ratings.packed import Ratings
from polarspark.options.base import flag
from polarspark.options.models import ModelOptions
from polarspark.options.recommending import GroupsJob, RecommendJob
from polarspark.recommend.core import FORMAT_1_LACKS
from polarspark.recommend.fitting import fit_packed, pack_for
from polarspark.recommend.model import Recommender, load_model
from polarspark.scale import parse_bounds
from polarspark.strategies.before_fitting import model_options
from polarspark.tasks.harness.run import Run


def stored_model(run: Run, path: str) -> Recommender:
    with run.stage("load"):
        model = load_model(run.spark, path)
    if model.record.is_from_format_1:
        run.findings.append(FORMAT_1_LACKS)
    return model


def ratings_and_stored_model(
    run: Run, options: RecommendJob | GroupsJob
) -> tuple[Ratings, Recommender | None]:
    """A stored model settles the scale: a few new ratings may not show all of it."""
    _ = run.item_details  # a fault in it should stop the job before the long read
    if not options.load:
        return run.ratings("user_id"), None
    stored = stored_model(run, options.load)
    _note_unused_options(run, options, stored.options)
    if scale := stored.scale:
        if options.scale and parse_bounds(options.scale) != (scale.low, scale.high):
            raise InputError(
                f"--scale {options.scale} is not the scale of the saved model, which is {scale}. "
                "Leave it out, or fit a new model without --load."
            )
        return run.ratings("user_id", scale=(scale.low, scale.high)), stored
    return run.ratings("user_id", counts=options.counts or bool(stored.typical_count)), stored


def _note_unused_options(run: Run, options: ModelOptions, fitted: ModelOptions) -> None:
    given = options.model_fields_set & ModelOptions.model_fields.keys() - {"seed"}
    for name in sorted(given):
        if getattr(options, name) not in (getattr(fitted, name), "auto"):
            run.findings.append(
                f"{flag(name)} is not used: the saved model has {getattr(fitted, name)}. To change "
                "it, fit a new model without --load."
            )


def fit_model(
    run: Run, options: RecommendJob | GroupsJob, ratings: DataFrame, strategy: str = "none"
) -> Recommender:
    settings = ModelOptions(**options.pick(ModelOptions))
    with run.stage("pack"):
        histories = pack_for(ratings, run.item_details, settings)
    with run.stage("fit"):
        settings = model_options(strategy, histories, settings)
        return fit_packed(ratings, histories, run.item_details, settings)


def note_model(run: Run, model: Recommender) -> None:
    fitted = model.options
    how = {"objective": fitted.objective, "solver": fitted.solver} if fitted.model == "als" else {}
    size = {"users": model.histories.n_users, "items": len(model.catalogue)}
    run.facts["model"] = {"name": fitted.model, "strategy": model.strategy, **how, **size}
    details = "".join(f", {name} {value}" for name, value in how.items())
    run.note(f"Model: {fitted.model}{details}; {size['users']:,} users, {size['items']:,} items.")
