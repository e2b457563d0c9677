"""The groups job: a list for each group."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.io.small_tables import load_groups
from polarspark.options.models import GroupOptions
from polarspark.options.recommending import GroupsJob
from polarspark.recommend.groups import lists_for_members
from polarspark.recommend.model import Recommender
from polarspark.tasks.harness.lists import describe_restrictions, read_restrictions, report_lists
from polarspark.tasks.harness.models import fit_model, note_model, ratings_and_stored_model
from polarspark.tasks.harness.run import Run


def run(run: Run, options: GroupsJob) -> None:
    members = run.take(load_groups(run.spark, options.groups, run.side_options), "groups")
    restrictions = read_restrictions(run, options)
    ratings, stored = ratings_and_stored_model(run, options)
    if stored:
        with run.stage("pack"):
            model = stored.fold_in(ratings)
    else:
        model = fit_model(run, options, ratings)
    with run.stage("top-k"):
        settings = GroupOptions(**options.pick(GroupOptions))
        lists = lists_for_members(model, members, settings, **restrictions)
        lists = run.write("recommendations", lists)
    with run.stage("figures"):
        _describe_groups(run, model, members, report_lists(run, lists, model.catalogue, "groups"))
        describe_restrictions(run, restrictions, model.catalogue)
    note_model(run, model)


def _describe_groups(run: Run, model: Recommender, members: DataFrame, n_lists: int) -> None:
    known = F.col("key").isNotNull()
    counted = model.histories.of(members).agg(
        F.count_distinct("group_id"),
        F.count_distinct(F.when(known, F.col("group_id"))),
        F.count(F.when(~known, F.col("user_id"))),
    )
    groups, with_members, unknown = counted.collect()[0]
    cases = {
        "unknown_members": (unknown, "Members without ratings, who have no say"),
        "without_known_members": (
            groups - with_members,
            "Groups in which nobody has ratings, which get the best-liked items",
        ),
        "with_nothing_unseen": (groups - n_lists, "Groups with no item left, and no list"),
    }
    run.facts["groups"] = {"groups": groups} | {key: count for key, (count, _) in cases.items()}
    run.findings += [f"{text}: {count:,}." for count, text in cases.values() if count]
