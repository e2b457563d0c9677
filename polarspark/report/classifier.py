"""How well a retrained classifier, and each of its rivals, agrees with the labels."""

from collections.abc import Mapping

from sklearn.metrics import roc_curve

from polarspark.kernels.polarization.features import FEATURE_SETS
from polarspark.polarization.training import Training
from polarspark.polarization.validation import Trial
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.page import Section
from polarspark.report.style import GREY, SERIES
from polarspark.report.tables import Bar, Table

_MAX_CURVE_POINTS = 500


def describe(training: Training) -> tuple[list[str], list[Section]]:
    trials, saved = training.trials, training.classifier.features
    metrics = {name: trial.metrics() for name, trial in trials.items()}
    names = {name: _name_of(name, saved) for name in trials}
    own, bundled = metrics[saved], metrics["bundled"]
    findings = [
        f"On items that it had not seen, the new classifier found {own['recall']:.0%} of those "
        f"labelled polarized, and was right about {own['precision']:.0%} of those that it flagged. "
        f"The bundled classifier: {bundled['recall']:.0%} and {bundled['precision']:.0%}.",
        f"Its ranking accuracy (AUC) is {own['auc']:.3f}, against {bundled['auc']:.3f} for the "
        f"bundled one, over {training.n_items:,} labelled items.",
        str(training.tally),
    ]
    order = sorted(trials, key=lambda name: -metrics[name]["auc"])
    polarized = [
        {"Method": names[name], "auc": Bar(metrics[name]["auc"])}
        | _verdict_cells(metrics[name], "")
        | {"Seconds": metrics[name]["seconds"]}
        for name in order
    ]
    others = [{"Method": names[n]} | _verdict_cells(metrics[n], "_unpolarized") for n in order]
    forests = [saved, *(name for name in (*FEATURE_SETS, "bundled") if name != saved)]
    rivals = [saved, *(name for name in trials if name not in forests)]
    curves = [
        _roc_chart({names[name]: trials[name] for name in group}, title)
        for group, title in ((forests, "Classifiers"), (rivals, "Measures from the literature"))
    ]
    return findings, [
        Section(
            "Finding the polarized items",
            "The labelled items were cut into parts, and each part was judged by what a method "
            "had learned from the others. A classifier flags an item from a score of 0.5; a "
            "measure's threshold is learned. The seconds include training.",
            [Table(polarized)],
        ),
        Section(
            "Finds against false alarms",
            "Each line shows what a method finds as its threshold is lowered. The nearer it comes "
            "to the top left corner, the better.",
            curves,
        ),
        Section(
            "Clearing the other items",
            "The same test, for the items that were labelled as not polarized.",
            [Table(others)],
        ),
    ]


def _name_of(method: str, saved: str) -> str:
    if method in FEATURE_SETS:
        return f"{'The new classifier' if method == saved else 'A classifier'} (features: {method})"
    return "The bundled classifier" if method == "bundled" else f"The measure {method}"


def _verdict_cells(metrics: Mapping[str, float], suffix: str) -> dict[str, float]:
    return {f"label_{name}": metrics[name + suffix] for name in ("recall", "precision", "f_score")}


def _roc_chart(trials: Mapping[str, Trial], title: str) -> Chart:
    """The first method is drawn bolder than the rest."""
    series = [Series("line", [0, 1], [0, 1], "Guessing", GREY, 1, is_dashed=True)]
    for at, (name, trial) in enumerate(trials.items()):
        false_alarms, hits, _ = roc_curve(trial.labels, trial.scores)
        kept = [*range(0, len(hits), 1 + len(hits) // _MAX_CURVE_POINTS), -1]
        colour, is_dashed = SERIES[at % len(SERIES)], at >= len(SERIES)
        width = 1.5 if at else 3
        series.append(
            Series("line", false_alarms[kept], hits[kept], name, colour, width, is_dashed=is_dashed)
        )
    x = Axis("Other items flagged by mistake", (-0.01, 1.01), is_percent=True)
    return Chart(series, x, Axis("Polarized items found", (-0.01, 1.02), is_percent=True), title)
