"""The hashtag-evaluate job: which method suggests best, and what it does to the tag network."""

from typing import Any

import pandas as pd

from polarspark.hashtags.evaluation import HashtagEvaluation, evaluate_posts
from polarspark.options.hashtags import HashtagEvaluateJob, HashtagTrialOptions
from polarspark.report import hashtag_methods as figures
from polarspark.report.page import Section
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_pandas


def run(run: Run, options: HashtagEvaluateJob) -> None:
    posts = read(run, options.input)
    with run.stage("evaluate"):
        result = evaluate_posts(posts, HashtagTrialOptions(**options.pick(HashtagTrialOptions)))
    with run.stage("write"):
        for name in ("metrics", "grid", "levels", "comparisons", "networks", "cliques"):
            if len(table := getattr(result, name)):
                write_pandas(run, name, table)
    with run.stage("figures"):
        _describe_methods(run, options, result)
        _describe_grid(run, result.grid)
        _describe_networks(run, result)
        describe_funnel(run, result.n_tagged, result.n_short)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _describe_methods(run: Run, options: HashtagEvaluateJob, result: HashtagEvaluation) -> None:
    metric = f"map@{options.top_k}"
    best = result.metrics[result.metrics["metric"] == metric]
    hit_rates = result.metrics.loc[result.metrics["metric"] == "hit_rate", "value"].to_numpy()
    best = best.assign(**{metric: best["value"], "hit rate": hit_rates})
    best = best[["method", metric, "hit rate", "factors", "neighbours", "widen"]]
    run.facts["test_posts"] = result.n_queries
    for row in _records(best):
        run.findings.append(
            f"{row['method']}: {metric.upper()} {row[metric]:.3f}, hit rate {row['hit rate']:.3f}."
        )
    how = (
        f"{options.folds}-fold cross-validation" if options.split == "folds" else "the newest posts"
    )
    text = (
        f"{result.n_queries:,} test posts, from {how}. Each method is shown at the best setting "
        "of its grid, which flatters those that have one."
    )
    shown = [figures.method_scores(result.metrics), figures.map_by_level(result.levels)]
    run.sections.append(Section("Methods", text, shown, _records(best)))
    tests = result.comparisons[result.comparisons["first"] == best["method"].iloc[0]]
    if len(tests):
        text = "Paired t-tests over the test posts, with Holm's correction for all pairs."
        p_values = [f"{p:.3f}" if p >= 0.001 else "< 0.001" for p in tests["p_value"]]
        rows = _records(tests.drop(columns="first").assign(p_value=p_values))
        run.sections.append(Section(f"The lead of {best['method'].iloc[0]}", text, table=rows))


def _describe_grid(run: Run, grid: pd.DataFrame) -> None:
    if grid["neighbours"].notna().any():
        lines = [figures.grid_lines(grid, metric) for metric in grid["metric"].unique()]
        run.sections.append(Section("Factors and neighbours", figures=lines))
        if grid["widen"].nunique() > 1:
            text = "Each tag of a neighbour also votes for the tags that it is linked to."
            run.sections.append(Section("Graphs", text, [figures.graph_effect(grid)]))


def _describe_networks(run: Run, result: HashtagEvaluation) -> None:
    true, recommended = result.networks.itertuples()
    run.findings.append(
        f"Cliques among the test posts' tags: {true.n_cliques:,} true, "
        f"{recommended.n_cliques:,} recommended."
    )
    text = (
        "The similarity network of the test posts, once with their own tags and once with those "
        f"that {result.metrics['method'].iloc[0]} suggests. Each figure is one story in both."
    )
    shown = [figures.story_under_both(pair) for pair in figures.matching_stories(result.cliques)]
    run.sections.append(Section("True and recommended", text, shown, _records(result.networks)))
