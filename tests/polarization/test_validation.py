import numpy as np
import pytest

from polarspark.polarization.validation import Trial, cross_validate, fit_classifier, tune_measure
from polarspark.scale import Scale


def test_metrics_on_paper():
    scores = np.array([0.9, 0.4, 0.6, 0.7, 0.1])
    metrics = Trial(np.array([1, 1, 0, 0, 0], dtype=bool), scores, scores > 0.5, 2.0).metrics()
    assert list(metrics.values()) == pytest.approx([4 / 6, 1 / 3, 1 / 2, 0.4, 1 / 2, 1 / 3, 0.4, 2])


def test_a_threshold_comes_from_the_other_folds():
    measure, labels = np.array([1, 3, 10, 30.0]), np.array([False, True, False, True])
    halves = np.array([0, 1]), np.array([2, 3])
    scores, verdicts = tune_measure([-measure, measure], labels, [halves, halves[::-1]])
    assert scores.tolist() == measure.tolist()
    assert verdicts.tolist() == [False, False, True, True]


def test_random_labels_cannot_be_learned():
    rng = np.random.default_rng(0)
    counts, labels = rng.poisson(30, (300, 5)) * 1.0, rng.random(300) < 0.5
    trials = cross_validate(counts, labels, Scale(1, 5, 5), folds=2, seed=0)
    assert len(trials) == 12
    assert max(trial.metrics()["auc"] for trial in trials.values()) < 0.62


def test_a_trained_model_doubts_a_handful_of_ratings():
    counts = np.array([[50, 0, 0, 0, 50], [0, 20, 60, 20, 0]] * 10, dtype=float)
    classifier = fit_classifier(counts, counts[:, 0] > 0, "set1", seed=0)
    many, few = classifier.score([[500, 0, 0, 0, 500], [1, 0, 0, 0, 1]])
    assert many > 0.9 > 0.1 > few
