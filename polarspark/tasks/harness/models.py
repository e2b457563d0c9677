"""For the jobs that take --model or --load: the ratings, and a model for their users."""

from pyspark.sql import DataFrame

from polarspark.io.ratings.packed import Ratings
from polarspark.options.models import ModelOptions
from polarspark.options.recommending import GroupsJob, RecommendJob
from polarspark.recommend.fitting import fit_packed, pack_for
from polarspark.recommend.histories import pack_like
from polarspark.recommend.model import Recommender, load_model
from polarspark.strategies.before_fitting import model_options
from polarspark.tasks.harness.run import Run


def ratings_and_stored_model(
    run: Run, options: RecommendJob | GroupsJob
) -> tuple[Ratings, Recommender | None]:
    """A stored model settles the scale: a few new ratings may not show all of it."""
    stored = load_model(run.spark, options.load) if options.load else None
    _ = run.item_details  # a fault in it should stop the job before the long read
    scale = stored and stored.histories.scale
    if scale and options.scale is None:
        return run.ratings("user_id", scale=(scale.low, scale.high)), stored
    return run.ratings("user_id"), stored


def obtain_model(
    run: Run,
    options: RecommendJob | GroupsJob,
    ratings: DataFrame,
    stored: Recommender | None,
    strategy: str = "none",
) -> tuple[Recommender, DataFrame | None]:
    """Fit a model, or fold the ratings into the stored one. Also returns who was folded in."""
    folded_in = None
    with run.stage("pack"):
        settings = ModelOptions(**options.pick(ModelOptions))
        if stored:
            new = pack_like(stored.histories, ratings)
            model, folded_in = stored.with_ratings(new), new.frame.select("user_id")
        else:
            histories = pack_for(ratings, run.item_details, settings)
    if not stored:
        with run.stage("fit"):
            settings = model_options(strategy, histories, settings)
            model = fit_packed(ratings, histories, run.item_details, settings)
    fitted = model.options
    how = {"objective": fitted.objective, "solver": fitted.solver} if fitted.model == "als" else {}
    size = {"users": model.histories.n_users, "items": len(model.histories.catalogue)}
    run.facts["model"] = {"name": fitted.model, **how, **size}
    details = "".join(f", {name} {value}" for name, value in how.items())
    run.findings.append(
        f"Model: {fitted.model}{details}; {size['users']:,} users, {size['items']:,} items."
    )
    return model, folded_in
