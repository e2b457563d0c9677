"""The main job: detect, soften, fit or update, and write each user's best unseen items."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from polarspark.errors import InputError
from polarspark.io.ratings.packed import Ratings
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import USERS
from polarspark.io.table.typed_table import read_table
from polarspark.options.divides import BridgeOptions
from polarspark.options.models import ListOptions
from polarspark.options.recommending import RecommendJob
from polarspark.options.strategies import SOFTENING, STRATEGIES
from polarspark.recommend.model import Recommender
from polarspark.strategies.before_fitting import training_ratings
from polarspark.strategies.bridge import bridge
from polarspark.strategies.softening import item_scores
from polarspark.strategies.stored_dial import with_dial
from polarspark.tasks.depolarize import note_unused_discovery, score_items, softening_options
from polarspark.tasks.harness.dial import check_dial, describe_dial, obtain_other_side
from polarspark.tasks.harness.lists import describe_restrictions, read_restrictions, report_lists
from polarspark.tasks.harness.models import fit_model, note_model, ratings_and_stored_model
from polarspark.tasks.harness.nightly import describe_softening, options_of_model, update_stored
from polarspark.tasks.harness.run import Run


def run(run: Run, options: RecommendJob) -> None:
    if options.diversify == "attributes" and not (options.items or options.load):
        raise InputError(
            "`--diversify attributes` needs genres. Name a table of them with --items."
        )
    if STRATEGIES[options.strategy].dials_lists and not options.load:
        check_dial(options, has_genres=bool(options.items))
    ratings, stored = ratings_and_stored_model(run, options)
    if stored:
        run.options = options = options_of_model(options, stored)
    recommend(run, options, ratings, stored)


def recommend(
    run: Run, options: RecommendJob, ratings: DataFrame, stored: Recommender | None = None
) -> tuple[Recommender, DataFrame]:
    """All of the job after the reading; returns the model and the lists."""
    softening, restrictions = softening_options(run, options), read_restrictions(run, options)
    listing, dials = options.pick(ListOptions) | restrictions, softening["discovery_table"]
    if options.users:
        table = read_table(run.spark, options.users, USERS, run.side_options)
        listing["users"] = run.take(table, "users")
    note_unused_discovery(run, ratings, dials)
    if stored:
        model, users = update_stored(run, options, stored, as_ratings(ratings), dials)
        listing.setdefault("users", users)
    else:
        model = _fit(run, options, as_ratings(ratings), softening)
    other, n_findings, n_sections = None, len(run.findings), len(run.sections)
    if STRATEGIES[options.strategy].dials_lists:
        given = model.histories.unsoftened
        other = obtain_other_side(run, options, given, model.genres, model.outside)
        model = with_dial(model, other, BridgeOptions(**options.pick(BridgeOptions)))
        listing |= {"discovery": options.discovery, "discovery_table": dials, "seed": options.seed}
    with run.stage("top-k"):
        lists = bridge(model, outside=other, **listing) if other else model.recommend(**listing)
        lists = run.write("recommendations", lists)
    with run.stage("save"):
        model.save(run.folder / "model")
    with run.stage("figures"):
        describe_restrictions(run, restrictions, model.catalogue)
        if other:
            describe_dial(run, other, lists, options.top_k)
        # What is said of the lists goes before what is said of the ratings.
        run.findings[:] = run.findings[n_findings:] + run.findings[:n_findings]
        run.sections[:] = run.sections[n_sections:] + run.sections[:n_sections]
        report_lists(run, lists, model.catalogue)
    note_model(run, model)
    return model, lists


def _fit(
    run: Run, options: RecommendJob, ratings: Ratings, softening: dict[str, Any]
) -> Recommender:
    if ratings.scale is None:
        if "count" not in ratings.columns:
            run.note("No rating column: each row counts as a like, and none is softened.")
        return fit_model(run, options, ratings)
    items = score_items(run, ratings, options)
    if options.strategy not in SOFTENING:
        return replace(fit_model(run, options, ratings), item_scores=item_scores(items))
    with run.stage("soften"):
        softened = as_ratings(training_ratings(options.strategy, ratings, items, **softening))
        describe_softening(run, softened, STRATEGIES[options.strategy].title)
    return fit_model(run, options, softened, options.strategy)
