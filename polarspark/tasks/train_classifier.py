"""The train-classifier job: labels in, a model and its cross-validation out."""

from polarspark.errors import InputError
from polarspark.options.detection import TrainClassifierJob
from polarspark.polarization.labels import load_labels, store_at
from polarspark.polarization.training import Examples, matched_examples, seen_examples, train_on
from polarspark.report.classifier import describe
from polarspark.tasks.detect import read_input
from polarspark.tasks.harness.run import Run


def run(run: Run, options: TrainClassifierJob) -> None:
    examples = _examples(run, options)
    with run.stage("train"):
        training = train_on(run.spark, examples, options)
        training.classifier.save(run.folder / "model", run.spark)
        run.write("metrics", training.metrics.coalesce(1))
    run.findings[:0], run.sections = describe(training)
    run.closing.append(
        f"Use the model in any job with --classifier {options.output.rstrip('/')}/model."
    )


def _examples(run: Run, options: TrainClassifierJob) -> Examples:
    if store := store_at(run.spark, options.labels):
        unread = ", so --input was not read" if options.input else ""
        run.findings.append(f"It learned from the histograms that the raters saw{unread}.")
        run.note(f"Labels: the store {store.path.name}.")
        return seen_examples(store)
    if not options.input:
        raise InputError(
            f"{options.labels} is no label store, so --input must name the items' ratings."
        )
    histograms, _ = read_input(run, options)
    with run.stage("read labels"):
        votes = run.take(load_labels(run.spark, options.labels, run.side_options), "labels")
        examples = matched_examples(histograms, votes)
    if unrated := len(examples.tally.majority) - len(examples.labels):
        run.findings.append(f"Labelled items left out because the input lacks them: {unrated:,}.")
    return examples
