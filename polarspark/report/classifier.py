"""Figures for the cross-validation of a classifier."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from polarspark.kernels.polarization.features import FEATURE_SETS
from polarspark.polarization.validation import Trial
from polarspark.report.page import Section
from polarspark.report.style import GREY, PALETTE, new_figure


def training_sections(trials: Mapping[str, Trial], saved: str) -> list[Section]:
    """`saved` names the feature set of the model that was kept."""
    forests = {name: trials[name] for name in (*FEATURE_SETS, "bundled")}
    rivals = {name: trial for name, trial in trials.items() if name == saved or name not in forests}
    shown = ("auc", "precision", "recall", "f_score", "seconds")
    metrics = {name: trial.metrics() for name, trial in trials.items()}
    return [
        Section(
            "Feature sets",
            "A forest on each feature set, judged on folds that it had not seen, and the bundled "
            "classifier, which saw none of these labels. The legend gives each AUC.",
            [roc_figure(forests)],
        ),
        Section("Against other measures", figures=[roc_figure(rivals)]),
        Section(
            "Precision, recall and time",
            "A forest's threshold is 0.5. A measure's is learned on the other folds. The table is "
            "for the polarized class; seconds cover all folds, training included.",
            [precision_recall_figure(trials)],
            [{"method": name} | {key: row[key] for key in shown} for name, row in metrics.items()],
        ),
    ]


def roc_figure(trials: Mapping[str, Trial]) -> Figure:
    figure, axes = new_figure(height=4)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.5)
    for at, (name, trial) in enumerate(trials.items()):
        false_alarms, hits, _ = roc_curve(trial.labels, trial.scores)
        style = {
            "color": PALETTE[at % len(PALETTE)],
            "linestyle": "-" if at < len(PALETTE) else "--",
        }
        axes.plot(false_alarms, hits, label=f"{name} {trial.metrics()['auc']:.3f}", **style)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    figure.legend(frameon=False, loc="outside right center")
    return figure


def precision_recall_figure(trials: Mapping[str, Trial]) -> Figure:
    figure, pair = new_figure(1, 2, height=4.6, sharey=True)
    metrics, rows = [trial.metrics() for trial in trials.values()], np.arange(len(trials))
    classes = {"polarized": "", "not polarized": "_unpolarized"}
    for axes, (title, suffix) in zip(pair, classes.items(), strict=True):
        for at, name in enumerate(("precision", "recall", "f_score")):
            values = [row[name + suffix] for row in metrics]
            axes.barh(rows + 0.25 * (at - 1), values, 0.25, label=None if suffix else name)
        axes.set(title=title, xlim=(0, 1), yticks=rows, yticklabels=list(trials))
    pair[0].invert_yaxis()
    figure.legend(frameon=False, ncols=3, loc="outside lower center")
    return figure
