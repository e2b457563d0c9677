"""Cross-validation of the feature sets against the measures from the literature."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from polarspark.kernels.polarization.features import FEATURE_SETS, extract_features
from polarspark.kernels.polarization.forest import Forest
from polarspark.kernels.polarization.measures import rival_measures, victor
from polarspark.polarization.classifier import THRESHOLD, Classifier, evidence, load_classifier
from polarspark.scale import Scale

Splits = Sequence[tuple[np.ndarray, np.ndarray]]
Answers = tuple[np.ndarray, np.ndarray]  # a score and a verdict for each item


@dataclass(frozen=True)
class Trial:
    """One method's answers, each given by a fold that had not seen that item's label."""

    labels: np.ndarray
    scores: np.ndarray
    verdicts: np.ndarray
    seconds: float

    def metrics(self) -> dict[str, float]:
        per_class = precision_recall_fscore_support(
            self.labels, self.verdicts, labels=[True, False], zero_division=0
        )
        metrics = {"auc": float(roc_auc_score(self.labels, self.scores))}
        for side, suffix in enumerate(("", "_unpolarized")):
            for name, values in zip(("precision", "recall", "f_score"), per_class, strict=False):
                metrics[name + suffix] = float(values[side])
        return metrics | {"seconds": self.seconds}


def fit_classifier(
    histograms: np.ndarray, labels: np.ndarray, features: str, seed: int
) -> Classifier:
    forest = _fit_forest(extract_features(histograms, features), labels, seed)
    return Classifier(forest, features, discount_few=True)


def cross_validate(
    histograms: np.ndarray, labels: np.ndarray, scale: Scale, folds: int, seed: int
) -> dict[str, Trial]:
    """A trial of each feature set, of the bundled classifier and of each rival, by name."""
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(histograms, labels))

    def forest(features: str) -> Answers:
        rows, scores = extract_features(histograms, features), evidence(histograms.sum(axis=1))
        for known, held_out in splits:
            scores[held_out] *= _fit_forest(rows[known], labels[known], seed).predict(
                rows[held_out]
            )
        return scores, scores >= THRESHOLD

    def bundled() -> Answers:
        scores = load_classifier().score(histograms)
        return scores, scores >= THRESHOLD

    def rival(*settings: Callable) -> Answers:
        return tune_measure([measure(histograms) for measure in settings], labels, splits)

    methods: dict[str, Callable[[], Answers]] = {
        name: partial(forest, name) for name in FEATURE_SETS
    }
    methods["bundled"] = bundled
    methods |= {name: partial(rival, measure) for name, measure in rival_measures(scale).items()}
    windows = range(1, scale.n_bins)
    methods["victor"] = partial(rival, *(partial(victor, window=window) for window in windows))
    trials = {}
    for name, answer in methods.items():
        started = time.perf_counter()
        trials[name] = Trial(labels, *answer(), seconds=time.perf_counter() - started)
    return trials


def tune_measure(candidates: Sequence[np.ndarray], labels: np.ndarray, splits: Splits) -> Answers:
    """For each fold, the other folds choose the candidate (by AUC) and its threshold (by F)."""
    # Where a measure is undefined, all ratings are the same: the least polarized case.
    candidates = [np.nan_to_num(each, nan=np.nanmin(each, initial=0) - 1) for each in candidates]
    scores, verdicts = np.zeros(len(labels)), np.zeros(len(labels), dtype=bool)
    for known, held_out in splits:
        best = candidates[np.argmax([roc_auc_score(labels[known], c[known]) for c in candidates])]
        precision, recall, thresholds = precision_recall_curve(labels[known], best[known])
        at = np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1])
        halfway = (thresholds[at] + thresholds[max(at - 1, 0)]) / 2
        scores[held_out], verdicts[held_out] = best[held_out], best[held_out] >= halfway
    return scores, verdicts


def _fit_forest(rows: np.ndarray, labels: np.ndarray, seed: int) -> Forest:
    model = RandomForestClassifier(50, max_depth=12, min_samples_leaf=2, random_state=seed)
    return Forest.from_sklearn(model.fit(rows, labels))
