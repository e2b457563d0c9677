"""The recommend job with --load: add the day's ratings to the saved model."""

from dataclasses import replace

from pyspark.sql import DataFrame

from polarspark.io.ratings.packed import Ratings
from polarspark.io.scaled import on_scale
from polarspark.options.detection import DetectOptions
from polarspark.options.models import SoftenOptions
from polarspark.options.recommending import RecommendJob
from polarspark.options.strategies import SOFTENING, STRATEGIES
from polarspark.polarization.detect import score_histograms
from polarspark.recommend.histories import pack_like
from polarspark.recommend.model import Recommender
from polarspark.report.polarization import item_report
from polarspark.strategies.discovery import dials_of
from polarspark.strategies.softening import apply_softening
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.softening import describe_softening
from polarspark.tasks.harness.updating import describe_change
from polarspark.updates.adding import add_ratings
from polarspark.updates.refreshing import Refresh


def options_of_model(options: RecommendJob, stored: Recommender) -> RecommendJob:
    """The strategy and its settings are the model's, but for those that the user gave."""
    own = {"strategy": stored.strategy or "none", "seed": stored.options.seed}
    if stored.softening:
        own |= stored.softening.options.model_dump()
    if stored.dial and (options.strategy == "bridge" or "strategy" not in options.model_fields_set):
        own |= {"discovery": stored.dial.options.discovery, "seed": stored.dial.options.seed}
    unset = own.keys() - options.model_fields_set
    return options.model_copy(update={name: own[name] for name in unset})


def update_stored(
    run: Run, options: RecommendJob, stored: Recommender, ratings: Ratings, dials: DataFrame | None
) -> tuple[Recommender, DataFrame]:
    """Returns the new model, and the users of the day."""

    def score(histograms: DataFrame) -> DataFrame:
        return run.write("items", score_histograms(histograms, **options.pick(DetectOptions)))

    model = _under_strategy(run, options, stored, dials)
    with run.stage("update"):
        new = pack_like(model.histories, ratings, adds_items=True)
        how = Refresh(options.refit, run.item_details, score, bool(options.classifier))
        result = add_ratings(model, ratings, new, how)
    with run.stage("figures"):
        describe_change(run, stored, result)
        if softening := result.model.softening:
            describe_softening(run, apply_softening(ratings, softening), softening.title)
        if "items" in run.tables:
            findings, sections = item_report(
                on_scale(run.tables["items"], stored.scale), run.titles, options.min_ratings
            )
            run.findings += findings
            run.sections += sections
    return result.model, new.frame.select("user_id")


def _under_strategy(
    run: Run, options: RecommendJob, stored: Recommender, table: DataFrame | None
) -> Recommender:
    """A fit cannot be undone, so a model keeps its kind of softening. Its settings may change."""
    softening, asked = stored.softening, options.strategy
    if softening and asked == softening.strategy:
        settings = SoftenOptions(**options.pick(SoftenOptions))
        dials = replace(softening.dials, default=options.discovery)
        if table is not None:
            dials = dials_of(table, options.discovery)
        softening = replace(softening, options=settings, dials=dials)
        return replace(stored, histories=stored.histories.softened(softening))
    if softening:
        on_top = " The dial acts on top of that." if STRATEGIES[asked].dials_lists else ""
        run.findings.append(
            f"The model was fitted under {softening.title}, so it goes on softening ratings, "
            f"though the strategy is {asked}.{on_top} For {asked} alone, fit a new model with "
            f"--strategy {asked} and without --load."
        )
    elif asked in SOFTENING and stored.scale:
        run.findings.append(
            f"{STRATEGIES[asked].title} is not applied, since the model does not have that "
            f"strategy. To soften ratings, fit a new model with --strategy {asked} and without "
            "--load."
        )
    return stored
