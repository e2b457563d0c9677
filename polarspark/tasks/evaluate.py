"""The evaluate job: metrics, paired comparisons, and the best options as a config file."""

from typing import Any, get_args

import pandas as pd
import tomli_w
from pyspark.sql import DataFrame

from polarspark.evaluate.candidates import RANDOM_OPPOSITE
from polarspark.evaluate.compare import Evaluation, evaluate
from polarspark.evaluate.results import KEYS
from polarspark.evaluate.sides import labels_of, load_labels
from polarspark.options.evaluation import EvaluateJob, EvaluationOptions, Metric
from polarspark.options.ratings import RatingsOptions
from polarspark.report.evaluation import dial_tradeoff, metric_bars
from polarspark.report.page import Section
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_pandas

BEST_FILE = "best.toml"
_MAX_DIAL_FIGURES = 6


def run(run: Run, job: EvaluateJob) -> None:
    ratings = run.ratings("user_id")

    def labelled(of: str, path: str | None) -> DataFrame | None:
        loaded = path and load_labels(run.spark, path, of, run.side_options)
        return run.take(loaded, f"{of} labels") if loaded else None

    labels = labels_of(
        labelled("user", job.user_labels), labelled("item", job.item_labels), job.sides
    )
    options = EvaluationOptions(**job.pick(EvaluationOptions))
    result = evaluate(ratings, run.item_details, labels, options, run.stage)
    with run.stage("write"):
        write_pandas(run, "metrics", result.metrics)
        write_pandas(run, "comparisons", result.comparisons)
        run.findings += result.notes
        _write_best(run, job, result.best)
    with run.stage("figures"):
        _describe_dial(run, result)
        _describe_metrics(run, job, result)


def _write_best(run: Run, job: EvaluateJob, best: dict[str, Any] | None) -> None:
    run.facts["best"] = best
    goal = job.select + (f" with at least {job.min_ovhr:.0%} opposite" if job.min_ovhr else "")
    if best is None:
        run.findings.append(f"Nothing has a {goal}, so there is no {BEST_FILE}.")
        return
    reading = {"input", "items", *RatingsOptions.model_fields}
    config = job.model_dump(include=reading, exclude_defaults=True) | best
    text = f"# The best {goal}. Use: polarspark recommend --config {BEST_FILE} --output DIR\n"
    (run.folder / BEST_FILE).write_bytes((text + tomli_w.dumps(config)).encode())
    chosen = ", ".join(f"{name} {value}" for name, value in best.items())
    run.findings.append(f"Best {goal}: {chosen}. recommend takes {BEST_FILE} as its --config.")


def _describe_dial(run: Run, result: Evaluation) -> None:
    metrics = result.metrics
    wide = _wide(metrics)
    if not {"ndcg", "ovhr"} <= set(wide):
        return
    dialled = wide[~wide["strategy"].isin(["none", RANDOM_OPPOSITE])]
    figures = []
    # A model's settings with the best nDCG stand for it.
    for model, rows in list(dialled.groupby("model", sort=False))[:_MAX_DIAL_FIGURES]:
        own = wide[wide["model"] == model]
        tuned = own.loc[
            own.groupby("strategy", sort=False)["ndcg"].idxmax(), ["model", "strategy", "settings"]
        ]
        figures.append(dial_tradeoff(metrics.merge(tuned)))
        for strategy, line in wide.merge(tuned).groupby("strategy", sort=False):
            if strategy in {"none", *rows["strategy"]}:
                steps = (
                    f"{r.discovery:g}: {r.ovhr:.0%} opposite, nDCG {r.ndcg:.3f}"
                    for r in line.itertuples()
                )
                run.findings.append(f"{model}, {strategy} at {'; at '.join(steps)}.")
    if figures:
        text = (
            "Each point is one setting of the dial, with its 95% interval. Further right is more "
            "from the other side; higher is better. With a grid, each strategy has its best point."
        )
        run.sections.append(Section("What the dial costs", text, figures))


def _describe_metrics(run: Run, job: EvaluateJob, result: Evaluation) -> None:
    wide, compared = _wide(result.metrics), result.comparisons
    shown = job.select if job.select in wide else "novelty"
    hidden = [] if job.grid else ["settings"]
    text = f"Lists of {job.top_k}, split: {job.split}. Lines are 95% intervals over users."
    table = wide.drop(columns=hidden).to_dict("records")
    run.sections.append(Section("Metrics", text, [metric_bars(result.metrics, shown)], table))
    compared = compared[(compared["metric"] == shown) & (compared["strategy"] != RANDOM_OPPOSITE)]
    compared = compared.drop(columns=[*hidden, "metric", "p_value"])
    if len(compared):
        text = f"Differences in {shown}, paired by user. The p-value is adjusted for their number."
        p_values = [("<0.001" if p < 0.001 else p) for p in compared["p_adjusted"]]
        table = compared.assign(p_adjusted=p_values).to_dict("records")
        run.sections.append(Section("Is the difference real?", text, table=table))


def _wide(metrics: pd.DataFrame) -> pd.DataFrame:
    """A row a candidate and a column a metric, both in their usual order."""
    wide = metrics.pivot(index=KEYS, columns="metric", values="value")
    wide = wide[[name for name in get_args(Metric) if name in wide]].reset_index()
    return metrics[KEYS].drop_duplicates().merge(wide)
