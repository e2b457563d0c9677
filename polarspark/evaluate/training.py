"""Fit the candidates to one training part. Nothing in here ever sees a held-out rating."""

from dataclasses import dataclass, field
from functools import cached_property

from pyspark.sql import DataFrame

from polarspark.divides.labels import Labels
from polarspark.divides.other_side import OtherSide, by_labels, find_other_side
from polarspark.engine import runtime
from polarspark.evaluate.candidates import Candidate
from polarspark.io.ratings.packed import Ratings
from polarspark.options.evaluation import EvaluationOptions
from polarspark.options.models import FitOptions, FormulaOptions, ModelOptions
from polarspark.options.strategies import SOFTENING
from polarspark.polarization.detect import detect_polarization
from polarspark.recommend import item_content
from polarspark.recommend.fitting import fit_packed, pack_for
from polarspark.recommend.histories import Histories
from polarspark.recommend.model import Recommender
from polarspark.strategies.before_fitting import model_options, training_ratings


@dataclass(frozen=True)
class Baseline:
    """The original training ratings on one catalogue, and the other side in them.

    The dial goes by `dialled`, and the metrics by `measured`. They differ only if labels are given
    and the dial is told to go by something else.
    """

    histories: Histories
    dialled: OtherSide
    measured: OtherSide


@dataclass
class Training:
    """Candidates share what they can: the packed ratings, the other side, the polarization."""

    train: Ratings
    items: DataFrame | None
    labels: Labels | None
    options: EvaluationOptions
    _baselines: dict[bool, Baseline] = field(default_factory=dict)

    def prepare(self, candidate: Candidate) -> Baseline:
        settings = self._model_options(candidate)
        if settings.reaches_new_items not in self._baselines:
            histories = pack_for(self.train, self.items, settings)
            self._baselines[settings.reaches_new_items] = self._baseline(histories)
        if self.softens(candidate):
            _ = self.polarization  # now, so that it outlives the candidate's own workspace
        return self._baselines[settings.reaches_new_items]

    def softens(self, candidate: Candidate) -> bool:
        return candidate.strategy in SOFTENING and self.train.scale is not None

    @cached_property
    def polarization(self) -> DataFrame:
        scores = detect_polarization(self.train, classifier=self.options.classifier)
        return runtime.materialize(scores)

    def fit_key(self, candidate: Candidate) -> object:
        """Equal for candidates that differ only in how they draw lists from one model."""
        return candidate if self.softens(candidate) else self._model_options(candidate)

    def fit(self, candidate: Candidate) -> Recommender:
        ratings: DataFrame = self.train
        settings, histories = self._model_options(candidate), self.prepare(candidate).histories
        if self.softens(candidate):
            how = candidate.options(self.options).pick(FormulaOptions)
            how |= {"discovery": candidate.discovery, "seed": self.options.seed}
            ratings = training_ratings(candidate.strategy, ratings, self.polarization, **how)
            histories = pack_for(ratings, self.items, settings)
            settings = model_options(candidate.strategy, histories, settings)
        return fit_packed(ratings, histories, self.items, settings)

    def _baseline(self, histories: Histories) -> Baseline:
        genres = None
        if self.items is not None and self.options.outside == "genres":
            details = item_content.described(self.items, histories.catalogue)
            genres = item_content.genre_sets(details)
        dialled = find_other_side(histories, self.options, genres=genres, labels=self.labels)
        if self.labels and dialled.outside.kind != "labels":
            measured = by_labels(histories, self.labels, self.options.margin)
            return Baseline(histories, dialled, measured)
        return Baseline(histories, dialled, dialled)

    def _model_options(self, candidate: Candidate) -> ModelOptions:
        tuned = candidate.options(self.options).pick(FitOptions)
        return ModelOptions.checked(tuned | {"model": candidate.model})
