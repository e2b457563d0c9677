"""The train-classifier job: labels in, a model and its cross-validation out."""

from polarspark.options.detection import TrainClassifierJob
from polarspark.polarization.labels import load_labels
from polarspark.polarization.training import train_on_votes
from polarspark.report.classifier import training_report
from polarspark.tasks.detect import read_input
from polarspark.tasks.harness.run import Run


def run(run: Run, options: TrainClassifierJob) -> None:
    histograms, _ = read_input(run, options)
    with run.stage("read labels"):
        votes = run.take(load_labels(run.spark, options.labels, run.side_options), "labels")
    with run.stage("train"):
        training = train_on_votes(histograms, votes, options)
        training.classifier.save(run.folder / "model", run.spark)
        run.write("metrics", training.metrics.coalesce(1))
    run.findings.append(str(training.tally))
    if unrated := len(training.tally.majority) - training.n_items:
        run.findings.append(f"Labelled items left out because the input lacks them: {unrated:,}.")
    findings, run.sections = training_report(training.trials, options.features)
    run.findings[:0] = findings
