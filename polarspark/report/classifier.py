"""How well a retrained classifier, and each of its rivals, agrees with the labels."""

from collections.abc import Mapping

from sklearn.metrics import roc_curve

from polarspark.polarization.training import Training
from polarspark.polarization.validation import Trial
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import name_of_term
from polarspark.report.page import Section, Slider
from polarspark.report.style import GREY, INK, SERIES
from polarspark.report.tables import Bar, Table

_MAX_CURVE_POINTS = 500


def describe(training: Training) -> tuple[list[str], list[Section]]:
    trials, saved = training.trials, training.classifier.features
    metrics = {name: trial.metrics() for name, trial in trials.items()}
    names = {
        name: name_of_term(_term_key(name)) + " (the new classifier)" * (name == saved)
        for name in trials
    }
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
    curves = {names[name]: [_roc_chart(trials, saved, name)] for name in order if name != saved}
    return findings, [
        Section(
            "Finding the polarized items",
            "The labelled items were cut into parts, and each part was judged by what a method "
            "had learned from the others. A classifier flags an item from a score of 0.5; a "
            "measure's threshold is learned. The seconds include training.",
            [Table(polarized)],
            terms=[_term_key(name) for name in trials],
        ),
        Section(
            "Finds against false alarms",
            "Each line shows what a method finds as its threshold is lowered. The nearer it comes "
            "to the top left corner, the better.",
            [Slider("Compared with", curves, names["bundled"])],
        ),
        Section(
            "Clearing the other items",
            "The same test, for the items that were labelled as not polarized.",
            [Table(others)],
        ),
    ]


def _term_key(method: str) -> str:
    """The glossary has the variance already."""
    return method if method == "variance" else f"method_{method}"


def _verdict_cells(metrics: Mapping[str, float], suffix: str) -> dict[str, float]:
    return {f"label_{name}": metrics[name + suffix] for name in ("recall", "precision", "f_score")}


def _roc_chart(trials: Mapping[str, Trial], saved: str, rival: str) -> Chart:
    series = [Series("line", [0, 1], [0, 1], "Guessing", GREY, 1, is_dashed=True)]
    lines = {saved: ("The new classifier", INK), rival: (name_of_term(_term_key(rival)), SERIES[1])}
    for method, (name, colour) in lines.items():
        false_alarms, hits, _ = roc_curve(trials[method].labels, trials[method].scores)
        kept = [*range(0, len(hits), 1 + len(hits) // _MAX_CURVE_POINTS), -1]
        series.append(Series("line", false_alarms[kept], hits[kept], name, colour))
    x = Axis("Other items flagged by mistake", (-0.01, 1.01), is_percent=True)
    return Chart(series, x, Axis("Polarized items found", (-0.01, 1.02), is_percent=True))
