"""The hashtag-evaluate job: which method suggests best, and what it does to the tag network."""

from polarspark.hashtags.evaluation import evaluate_posts
from polarspark.options.hashtags import HashtagEvaluateJob, HashtagTrialOptions
from polarspark.report.hashtag_methods import describe
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_pandas


def run(run: Run, options: HashtagEvaluateJob) -> None:
    posts = read(run, options.input, "tags").frame
    with run.stage("evaluate"):
        result = evaluate_posts(posts, HashtagTrialOptions(**options.pick(HashtagTrialOptions)))
    with run.stage("write"):
        for name in ("metrics", "grid", "levels", "comparisons", "networks", "cliques"):
            if len(table := getattr(result, name)):
                write_pandas(run, name, table)
    describe_funnel(run, result.n_tagged, result.n_short)
    findings, sections = describe(result)
    run.findings += findings
    run.sections += sections
    run.facts["test_posts"] = result.n_queries
