"""The evaluate job: metrics, paired comparisons, and the best options as a config file."""

from typing import Any

import tomli_w

from polarspark.evaluate.compare import evaluate
from polarspark.io.ratings.reader import as_ratings
from polarspark.options.evaluation import EvaluateJob, EvaluationOptions
from polarspark.options.ratings import RatingsOptions
from polarspark.redaction import without_passwords
from polarspark.report.evaluation import describe
from polarspark.tasks.harness.dial import check_dial, job_labels
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.small_results import write_pandas

BEST_FILE = "best.toml"


def run(run: Run, job: EvaluateJob) -> None:
    check_dial(job, has_genres=bool(job.items))
    ratings = as_ratings(run.ratings("user_id"))
    options = EvaluationOptions(**job.pick(EvaluationOptions))
    result = evaluate(ratings, run.item_details, job_labels(run, job), options, run.stage)
    run.facts |= {"best": result.best, "outside": result.outside}
    with run.stage("write"):
        write_pandas(run, "metrics", result.metrics)
        write_pandas(run, "comparisons", result.comparisons)
    with run.stage("figures"):
        findings, sections = describe(result)
    run.findings += findings
    run.sections += sections
    if result.best:
        _write_best(run, job, result.best)


def _write_best(run: Run, job: EvaluateJob, best: dict[str, Any]) -> None:
    reading = {"input", "items", *RatingsOptions.model_fields}
    if best["strategy"] == "bridge" and job.outside in ("auto", "labels"):
        reading |= {"user_labels", "item_labels"}
    else:
        best = {name: value for name, value in best.items() if name != "sides"}
    config = without_passwords(job.model_dump(include=reading, exclude_defaults=True) | best)
    usage = f"polarspark recommend --config {BEST_FILE} --output DIR"
    text = f"# The best by {job.select}. Use: {usage}\n{tomli_w.dumps(config)}"
    (run.folder / BEST_FILE).write_bytes(text.encode())
    run.note(f"{BEST_FILE} has the best options. Use: {usage}")
