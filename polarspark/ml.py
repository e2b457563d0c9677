"""Stages for `pyspark.ml`: they work in a Pipeline and a CrossValidator, and take any ids.

Example:
    pipeline = Pipeline(stages=[polarspark.ml.Depolarizer(), polarspark.ml.ALS(rank=16)])
    pipeline.fit(train).transform(test).show()
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime, table_files
from polarspark.engine.holding import hold
from polarspark.engine.paths import Location, locate
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import required_scale
from polarspark.io.small_tables import user_text
from polarspark.kernels.recommend.dials import Dials
from polarspark.kernels.recommend.softening_rule import Softening
from polarspark.options.detection import DetectOptions
from polarspark.options.models import AlsOptions, Formula, Objective, SoftenOptions, Solver
from polarspark.options.ratings import RatingsOptions
from polarspark.polarization.detect import detect_polarization
from polarspark.recommend.fitting import fit_als
from polarspark.recommend.id_tables import require_columns
from polarspark.recommend.model import Recommender, load_model
from polarspark.scale import Scale, parse_bounds
from polarspark.strategies.softening import item_scores, soften_rows

ORIGINAL = "original_rating"


class _Options(AlsOptions, SoftenOptions, DetectOptions):
    pass


_DEFAULT = _Options.defaults()
_CONVERTERS = {
    bool: TypeConverters.toBoolean,
    int: TypeConverters.toInt,
    float: TypeConverters.toFloat,
}


def _param(name: str, doc: str | None = None) -> Param[Any]:
    """Without `doc`, it is the option of that name, with that option's help and type."""
    if doc:
        return Param(Params._dummy(), name, doc)
    field = (_Options.model_fields | RatingsOptions.model_fields)[name]
    converter: Any = _CONVERTERS.get(type(field.default))
    return Param(Params._dummy(), name, field.description or "", converter)


class _Stage(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    userCol = _param("userCol", "The column of the users' ids, of any type.")
    itemCol = _param("itemCol", "The column of the items' ids, of any type.")
    ratingCol = _param("ratingCol", "The column of the ratings.")
    scale = _param("scale")

    def setParams(self, **values: Any) -> Self:
        """Change any of the Params, by the keywords of the constructor."""
        return self._set(**values)

    def _set_among(self, arguments: Mapping[str, Any]) -> None:
        self._set(**{name: arguments[name] for name in arguments if self.hasParam(name)})

    def _values(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self.getOrDefault(name) for name in names if self.hasParam(name)}

    def _columns(self) -> list[str]:
        return list(self._values(["userCol", "itemCol", "ratingCol"]).values())

    def _ratings(self, dataset: DataFrame, rating: str | None = None) -> DataFrame:
        """Under the library's names. Users or ratings may be absent, as they may there."""
        user, item, own = self._columns()
        require_columns(dataset, item)
        names = {"user_id": user, "item_id": item, "rating": rating or own}
        present = {name: given for name, given in names.items() if given in dataset.columns}
        return dataset.select(*(dataset[given].alias(name) for name, given in present.items()))


class _FittedStage(Model, _Stage):
    """A model that saves what it has learnt in a folder `data`, beside its Params."""

    def _save_data(self, folder: Location) -> None:
        raise NotImplementedError

    def _load_data(self, spark: SparkSession, folder: Location) -> None:
        raise NotImplementedError

    def write(self) -> DefaultParamsWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> DefaultParamsReader[Any]:
        return _Reader(cls)


class _Writer(DefaultParamsWriter):
    instance: _FittedStage

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        self.instance._save_data(locate(self.sparkSession, path) / "data")


class _Reader(DefaultParamsReader[Any]):
    def load(self, path: str) -> _FittedStage:
        model: _FittedStage = super().load(path)
        model._load_data(self.sparkSession, locate(self.sparkSession, path) / "data")
        return model


class _DetectParams(_Stage):
    classifier = _param("classifier")
    min_ratings = _param("min_ratings")

    def _with_items(self, model: _ScoredItems, dataset: DataFrame) -> Any:
        options = self._values(["scale", "classifier", "min_ratings"])
        with runtime.workspace():
            items = detect_polarization(self._ratings(dataset), **options)
            model.items, scale = hold(items).frame, required_scale(items)
        return self._copyValues(model).setParams(scale=f"{scale.low}:{scale.high}")


class _ScoredItems(_FittedStage, _DetectParams):
    items: DataFrame

    def _save_data(self, folder: Location) -> None:
        table_files.write_parquet(self.items, folder)

    def _load_data(self, spark: SparkSession, folder: Location) -> None:
        self.items = hold(spark.read.parquet(runtime.literal(folder.uri))).frame


class PolarizationDetectorModel(_ScoredItems):
    """Adds polarization and polarized to each row: null for an item that it has not seen.

    Its `items` is the table of `detect_polarization`.
    """

    def _transform(self, dataset: DataFrame) -> DataFrame:
        scores = self.items.select(user_text("item_id").alias("_item"), "polarization", "polarized")
        rows, item = dataset.drop("polarization", "polarized"), user_text(self._columns()[1])
        return rows.join(scores, item == F.col("_item"), "left").drop("_item")


class PolarizationDetector(Estimator[PolarizationDetectorModel], _DetectParams):
    """Scores how polarized each item is. The options are those of `detect_polarization`.

    Example:
        polarspark.ml.PolarizationDetector().fit(ratings).transform(ratings).show()
    """

    def __init__(
        self,
        *,
        userCol: str = "user_id",
        itemCol: str = "item_id",
        ratingCol: str = "rating",
        scale: str | None = None,
        classifier: str | None = _DEFAULT.classifier,
        min_ratings: int = _DEFAULT.min_ratings,
    ) -> None:
        super().__init__()
        self._set_among(locals())

    def _fit(self, dataset: DataFrame) -> PolarizationDetectorModel:
        return self._with_items(PolarizationDetectorModel(), dataset)


class _SoftenParams(_DetectParams):
    discovery = _param("discovery")
    probability = _param("probability")
    formula = _param("formula")
    threshold = _param("threshold")
    seed = _param("seed")


class DepolarizerModel(_ScoredItems, _SoftenParams):
    """Softens the column of ratings, and keeps the given ones as original_rating.

    It keeps every row and column. A table without ratings passes through as it is.
    """

    def _transform(self, dataset: DataFrame) -> DataFrame:
        user, item, rating = self._columns()
        if rating not in dataset.columns:
            return dataset
        require_columns(dataset, user, item)
        options = SoftenOptions.checked(self._values(SoftenOptions.model_fields))
        scale, scores = Scale(*parse_bounds(self.getOrDefault("scale"))), item_scores(self.items)
        rule = Softening("prcp", options, scale, scores, Dials(options.discovery))
        shared, given = runtime.share(dataset.sparkSession, rule), dataset[rating].cast("double")
        rows = dataset.withColumns({ORIGINAL: given, rating: given})

        def soften(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                columns[rating] = soften_rows(shared.value, batch[user], batch[item], batch[rating])
                yield pa.RecordBatch.from_pydict(columns)

        return rows.mapInArrow(soften, rows.schema)


class Depolarizer(Estimator[DepolarizerModel], _SoftenParams):
    """PrCP. Fitting scores the items, so in a CrossValidator each fold has its own scores.

    The options are those of `detect_polarization` and `depolarize`.

    Example:
        polarspark.ml.Depolarizer(discovery=0.5).fit(ratings).transform(ratings).show()
    """

    def __init__(
        self,
        *,
        userCol: str = "user_id",
        itemCol: str = "item_id",
        ratingCol: str = "rating",
        scale: str | None = None,
        classifier: str | None = _DEFAULT.classifier,
        min_ratings: int = _DEFAULT.min_ratings,
        discovery: float = _DEFAULT.discovery,
        probability: float = _DEFAULT.probability,
        formula: Formula = _DEFAULT.formula,
        threshold: float | None = _DEFAULT.threshold,
        seed: int = _DEFAULT.seed,
    ) -> None:
        super().__init__()
        self._set_among(locals())

    def _fit(self, dataset: DataFrame) -> DepolarizerModel:
        return self._with_items(DepolarizerModel(), dataset)


class _AlsParams(_Stage):
    predictionCol = _param("predictionCol", "The column to write the scores to.")
    objective = _param("objective", "rating or ranking. auto predicts ratings, if there are any.")
    solver = _param("solver")
    rank = _param("rank")
    iterations = _param("iterations")
    regularization = _param("regularization")
    alpha = _param("alpha")
    nonnegative = _param("nonnegative")
    seed = _param("seed")


class ALSModel(_FittedStage, _AlsParams):
    """Adds a prediction to each row. It is never NaN: see `Recommender.predict`.

    After a Depolarizer it puts the original ratings back, so that an evaluator judges it by those.
    Its `recommender` is the `Recommender`, which makes lists.
    """

    recommender: Recommender

    def _transform(self, dataset: DataFrame) -> DataFrame:
        (user, item, rating), prediction = self._columns(), self.getOrDefault("predictionCol")
        scores = self.recommender.predict(self._ratings(dataset)).drop("known")
        scores = scores.toDF("_user", "_item", prediction)
        is_same = F.col(user).eqNullSafe(F.col("_user")) & F.col(item).eqNullSafe(F.col("_item"))
        rows = dataset.drop(prediction).join(scores, is_same, "left").drop("_user", "_item")
        return rows.withColumn(rating, F.col(ORIGINAL)) if ORIGINAL in rows.columns else rows

    def _save_data(self, folder: Location) -> None:
        self.recommender.save(folder)

    def _load_data(self, spark: SparkSession, folder: Location) -> None:
        self.recommender = load_model(spark, folder)


class ALS(Estimator[ALSModel], _AlsParams):
    """Alternating least squares, for ids of any type. The options are those of `fit_als`.

    Example:
        model = polarspark.ml.ALS(rank=16).fit(ratings)
        model.transform(ratings).show()
        model.recommender.recommend(k=10).show()
    """

    def __init__(
        self,
        *,
        userCol: str = "user_id",
        itemCol: str = "item_id",
        ratingCol: str = "rating",
        predictionCol: str = "prediction",
        scale: str | None = None,
        objective: Objective = _DEFAULT.objective,
        solver: Solver = _DEFAULT.solver,
        rank: int = _DEFAULT.rank,
        iterations: int = _DEFAULT.iterations,
        regularization: float | None = _DEFAULT.regularization,
        alpha: float = _DEFAULT.alpha,
        nonnegative: bool = _DEFAULT.nonnegative,
        seed: int = _DEFAULT.seed,
    ) -> None:
        super().__init__()
        self._set_among(locals())

    def _fit(self, dataset: DataFrame) -> ALSModel:
        options, model = self._values([*AlsOptions.model_fields, "scale", "seed"]), ALSModel()
        ratings = self._ratings(dataset)
        if options["objective"] == "auto" and "rating" in ratings.columns:
            options["objective"] = "rating"
        if options["scale"] is None and ORIGINAL in dataset.columns:  # softening hides the ends
            options["scale"] = as_ratings(self._ratings(dataset, ORIGINAL)).scale
        model.recommender = fit_als(ratings, **options)
        return self._copyValues(model)
