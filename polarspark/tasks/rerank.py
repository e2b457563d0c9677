"""The rerank job: the dial on the candidates of another recommender."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.io.small_tables import load_discovery, user_text
from polarspark.options.recommending import RerankJob, RerankOptions
from polarspark.recommend.histories import Histories
from polarspark.strategies.rerank import genres_of, histories_for, load_candidates, reranked
from polarspark.tasks.depolarize import note_unused_discovery
from polarspark.tasks.harness.dial import check_dial, describe_dial, obtain_other_side
from polarspark.tasks.harness.lists import describe_restrictions, read_restrictions, report_lists
from polarspark.tasks.harness.run import Run


def run(run: Run, options: RerankJob) -> None:
    check_dial(options, has_genres=bool(options.items))
    with run.stage("read"):
        loaded = load_candidates(run.spark, options.candidates, run.side_options)
        candidates, restrictions = run.take(loaded, "candidates"), read_restrictions(run, options)
        dials = None
        if path := options.discovery_table:
            dials = run.take(load_discovery(run.spark, path, run.side_options), "discovery")
    ratings = run.ratings("user_id")
    with run.stage("pack"):
        histories = histories_for(ratings, candidates)
    other = obtain_other_side(run, options, histories, genres_of(run.item_details, histories))
    with run.stage("rerank"):
        settings = RerankOptions(**options.pick(RerankOptions))
        lists = reranked(histories, candidates, other, settings, dials, **restrictions)
        lists = run.write("recommendations", lists)
    with run.stage("figures"):
        describe_dial(run, other, lists, options.top_k)
        n_lists = report_lists(run, lists, histories.catalogue)
        _describe_changes(run, lists, options.top_k)
        _describe_users(run, candidates, histories, n_lists)
        describe_restrictions(run, restrictions, histories.catalogue)
        note_unused_discovery(run, candidates, dials)
    if not options.keep_rated:
        run.note("Candidates that the user has rated are left out. --keep-rated lists them too.")


def _describe_changes(run: Run, lists: DataFrame, k: int) -> None:
    brought_in = F.when(F.col("plain_rank") > k, F.col("plain_rank"))
    n_places, n_changed, depth = lists.agg(
        F.count("*"), F.count(brought_in), F.avg(brought_in)
    ).collect()[0]
    run.facts["rerank"] = {"share_changed": round(n_changed / n_places, 6)}
    finding = f"The dial changed {n_changed / n_places:.1%} of the places in your top {k}."
    if n_changed:
        finding += f" What it brought in had a mean rank of {depth:.0f} among your candidates."
    if run.facts["bridge"]["users_short"]:
        finding += " More candidates for each user would let it deliver more."
    run.findings.insert(0, finding)


def _describe_users(run: Run, candidates: DataFrame, histories: Histories, n_lists: int) -> None:
    users = histories.of(candidates.select(user_text().alias("user_id")).distinct())
    n_users, n_known = users.agg(F.count("*"), F.count("key")).collect()[0]
    run.facts["rerank"] |= {"users": n_users, "without_ratings": n_users - n_known}
    if n_known < n_users:
        run.findings.append(
            f"{n_users - n_known:,} of the candidates' {n_users:,} users have no ratings, so only "
            "a label can tell their side. If that is unexpected, check that the ids are the same."
        )
    if n_lists < n_users:
        run.findings.append(f"Users with no candidate left, and no list: {n_users - n_lists:,}.")
