"""The main job: detect, soften, fit, and write each user's best unseen items."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.divides.camps import Camps, find_camps
from polarspark.errors import InputError
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import USERS
from polarspark.io.table.typed_table import read_table
from polarspark.options.divides import BridgeOptions, CampsOptions
from polarspark.options.models import ListOptions
from polarspark.options.recommending import RecommendJob
from polarspark.options.strategies import SOFTENING, STRATEGIES
from polarspark.recommend.model import Recommender
from polarspark.report.camps import camp_sections
from polarspark.report.page import Section
from polarspark.report.softening import count_shifts, softening_report
from polarspark.strategies.before_fitting import training_ratings
from polarspark.strategies.bridge import bridge, dial_report
from polarspark.tasks.depolarize import note_unused_discovery, score_items, softening_options
from polarspark.tasks.harness.models import obtain_model, ratings_and_stored_model
from polarspark.tasks.harness.run import Run

_SAMPLED_RATINGS = 500_000


def run(run: Run, options: RecommendJob) -> None:
    if options.diversify == "attributes" and not (options.items or options.load):
        raise InputError(
            "`--diversify attributes` needs genres. Name a table of them with --items."
        )
    ratings, stored = ratings_and_stored_model(run, options)
    recommend(run, options, ratings, stored)


def recommend(
    run: Run, options: RecommendJob, ratings: DataFrame, stored: Recommender | None = None
) -> tuple[Recommender, DataFrame]:
    """All of the job after the reading; returns the model and the lists."""
    softening, listing = softening_options(run, options), options.pick(ListOptions)
    if options.users:
        listing["users"] = run.take(
            read_table(run.spark, options.users, USERS, run.side_options), "users"
        )
    note_unused_discovery(run, ratings, softening["discovery_table"])
    training = _soften(run, options, ratings, softening)
    model, folded_in = obtain_model(run, options, training, stored, options.strategy)
    listing.setdefault("users", folded_in)
    is_dialled = STRATEGIES[options.strategy].dials_lists
    if is_dialled:
        camps = _camps(run, options, stored or model)
        listing |= options.pick(BridgeOptions) | {"discovery_table": softening["discovery_table"]}
    with run.stage("top-k"):
        lists = bridge(model, camps=camps, **listing) if is_dialled else model.recommend(**listing)
        lists = run.write("recommendations", lists)
    with run.stage("save"):
        if stored is None:
            model.save(run.folder / "model")
    with run.stage("figures"):
        _describe_lists(run, lists)
        if is_dialled:
            _describe_dial(run, camps, lists, options.top_k)
    return model, lists


def _soften(
    run: Run, options: RecommendJob, ratings: DataFrame, softening: dict[str, Any]
) -> DataFrame:
    if "rating" not in ratings.columns:
        if STRATEGIES[options.strategy].dials_lists:
            raise InputError(
                "`--strategy bridge` needs ratings. Name them with --columns rating=NAME."
            )
        run.findings.append("No rating column: each row counts as a like, and none is softened.")
        return ratings
    items = score_items(run, ratings, options)
    if options.strategy not in SOFTENING:
        return ratings
    with run.stage("soften"):
        softened = as_ratings(training_ratings(options.strategy, ratings, items, **softening))
        sample = softened.packed.sample(_SAMPLED_RATINGS)
        is_whole = sample.n_ratings == softened.packed.n_ratings
        finding, section = softening_report(
            count_shifts(sample.rows()),
            STRATEGIES[options.strategy].title,
            "the ratings" if is_whole else "a sample of the ratings",
        )
    run.findings.append(finding)
    run.sections.append(section)
    return softened


def _camps(run: Run, options: RecommendJob, fitted: Recommender) -> Camps:
    with run.stage("camps"):
        camps = find_camps(fitted.histories, **options.pick(CampsOptions))
    run.facts |= {"stable": camps.stable, "camps": camps.facts()}
    run.findings.append(repr(camps) + " The lists are the plain ones." * (not camps.stable))
    return camps


def _describe_lists(run: Run, lists: DataFrame) -> None:
    by_item = lists.groupBy("item_id").agg(
        F.count("*").alias("lists"), F.count(F.when(F.col("rank") == 1, 1)).alias("first")
    )
    counts = sorted(by_item.collect(), key=lambda row: (-row.lists, str(row.item_id)))
    rows, users = sum(row.lists for row in counts), sum(row.first for row in counts)
    if not rows:
        raise InputError("Every user has rated every item, so nothing is left to recommend.")
    run.findings.append(f"{rows:,} recommendations of {len(counts):,} items for {users:,} users.")
    table = [
        {"item": run.titles.get(str(item), str(item)), "lists": count, "ranked first": first}
        for item, count, first in counts[:10]
    ]
    run.sections.append(Section("Most recommended items", table=table))


def _describe_dial(run: Run, camps: Camps, lists: DataFrame, k: int) -> None:
    run.facts["bridge"] = dial = dial_report(lists, k)
    if camps.stable:
        run.findings.append(
            f"From the other side: {dial['share_asked']:.1%} asked for, "
            f"{dial['share_delivered']:.1%} delivered; {dial['users_short']:,} of "
            f"{dial['users']:,} users had too few such items left."
        )
    run.sections += camp_sections(camps, camps.users, run.titles)
