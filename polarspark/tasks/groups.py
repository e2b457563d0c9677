"""The groups job: a list for each group."""

from pyspark.sql import functions as F

from polarspark.io.small_tables import load_groups
from polarspark.options.models import GroupOptions
from polarspark.options.recommending import GroupsJob
from polarspark.recommend.groups import lists_for_members
from polarspark.report.page import Section
from polarspark.tasks.harness.models import obtain_model, ratings_and_stored_model
from polarspark.tasks.harness.run import Run


def run(run: Run, options: GroupsJob) -> None:
    members = run.take(load_groups(run.spark, options.groups, run.side_options), "groups")
    ratings, stored = ratings_and_stored_model(run, options)
    model, _ = obtain_model(run, options, ratings, stored)
    with run.stage("top-k"):
        settings = GroupOptions(**options.pick(GroupOptions))
        lists = run.write("recommendations", lists_for_members(model, members, settings, None, None))
    with run.stage("figures"):
        known = F.col("key").isNotNull()
        counted = model.histories.of(members).agg(
            F.count_distinct("group_id"),
            F.count_distinct(F.when(known, F.col("group_id"))),
            F.count(F.when(~known, F.col("user_id"))),
        )
        groups, with_members, unknown = counted.collect()[0]
        firsts = lists.where("rank = 1")
        served, examples = firsts.count(), firsts.orderBy("group_id").head(10)
    run.facts["groups"] = {
        "groups": groups,
        "unknown_members": unknown,
        "without_known_members": groups - with_members,
        "with_nothing_unseen": groups - served,
    }
    run.findings.append(
        f"Lists for {served:,} of {groups:,} groups. Members without ratings, who have no say: "
        f"{unknown:,}. Groups with no other members, which get the hotlist: "
        f"{groups - with_members:,}."
    )
    table = [
        {"group": str(group), "first item": run.titles.get(str(item), str(item)), "score": score}
        for group, item, score, _ in examples
    ]
    run.sections.append(Section("Some of the groups", table=table))
