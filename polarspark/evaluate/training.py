"""Fit the candidates to one training part. Nothing in here ever sees a held-out rating."""

from dataclasses import dataclass, field
from functools import cached_property

from pyspark.sql import DataFrame

from polarspark.divides.camps import Camps, find_camps
from polarspark.engine import runtime
from polarspark.evaluate.baseline import random_opposite
from polarspark.evaluate.candidates import RANDOM_OPPOSITE, Candidate
from polarspark.io.scaled import scale_of
from polarspark.options.divides import CampsOptions
from polarspark.options.evaluation import EvaluationOptions
from polarspark.options.models import DiversityOptions, FitOptions, FormulaOptions, ModelOptions
from polarspark.options.strategies import SOFTENING
from polarspark.polarization.detect import detect_polarization
from polarspark.recommend.fitting import fit_packed, pack_for
from polarspark.recommend.histories import Histories
from polarspark.recommend.model import Recommender
from polarspark.strategies.before_fitting import model_options, training_ratings
from polarspark.strategies.bridge import bridge


@dataclass
class Training:
    """Candidates share what they can: the packed ratings, the camps, the items' polarization."""

    train: DataFrame
    items: DataFrame | None
    options: EvaluationOptions
    _packed: dict[bool, tuple[Histories, Camps | None]] = field(default_factory=dict)

    def prepare(self, candidate: Candidate) -> tuple[Histories, Camps | None]:
        """The original ratings on this candidate's catalogue, and their camps unless clicks."""
        settings = self._model_options(candidate)
        with_new_items = settings.reaches_new_items
        if with_new_items not in self._packed:
            histories = pack_for(self.train, self.items, settings)
            camps = (
                find_camps(histories, **self.options.pick(CampsOptions))
                if histories.scale
                else None
            )
            self._packed[with_new_items] = histories, camps
        if candidate.strategy in SOFTENING:
            _ = self.polarization  # now, so that it outlives the candidate's own workspace
        return self._packed[with_new_items]

    @cached_property
    def polarization(self) -> DataFrame | None:
        if scale_of(self.train) is None:
            return None
        scores = detect_polarization(self.train, classifier=self.options.classifier)
        return runtime.materialize(scores)

    def fit_key(self, candidate: Candidate) -> object:
        """Equal for candidates that differ only in how they draw lists from one model."""
        return candidate if candidate.strategy in SOFTENING else self._model_options(candidate)

    def fit(self, candidate: Candidate) -> Recommender:
        ratings, settings = self.train, self._model_options(candidate)
        histories = self.prepare(candidate)[0]
        if candidate.strategy in SOFTENING:
            how = candidate.options(self.options).pick(FormulaOptions)
            how |= {"discovery": candidate.discovery, "seed": self.options.seed}
            ratings = training_ratings(candidate.strategy, ratings, self.polarization, **how)
            histories = pack_for(ratings, self.items, settings)
        settings = model_options(candidate.strategy, histories, settings)
        return fit_packed(ratings, histories, self.items, settings)

    def lists(self, candidate: Candidate, model: Recommender, users: DataFrame) -> DataFrame:
        options, camps = self.options, self.prepare(candidate)[1]
        how = candidate.options(options).pick(DiversityOptions)
        how["users"] = users
        if camps and camps.stable and candidate.strategy == "bridge":
            how.update(discovery=candidate.discovery, margin=options.margin, seed=options.seed)
            return bridge(model, options.top_k, camps=camps, **how)
        if camps and camps.stable and candidate.strategy == RANDOM_OPPOSITE:
            how["rule"] = random_opposite(camps, candidate.discovery, options)
        return model.recommend(options.top_k, **how)

    def _model_options(self, candidate: Candidate) -> ModelOptions:
        tuned = candidate.options(self.options).pick(FitOptions)
        return ModelOptions.checked(tuned | {"model": candidate.model})
