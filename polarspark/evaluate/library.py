"""The evaluation as one library call."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame

from polarspark.divides.labels import read_labels
from polarspark.engine import runtime
from polarspark.evaluate.compare import Evaluation, evaluate
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.small_tables import as_items
from polarspark.io.table.raw_table import Input
from polarspark.options.divides import OutsideName
from polarspark.options.evaluation import EvaluationOptions, Metric, Split
from polarspark.options.models import (
    Diversify,
    Formula,
    Model,
    Objective,
    RarityWeight,
    SimilarityName,
    Solver,
    TermWeight,
)
from polarspark.options.strategies import Strategy
from polarspark.scale import AnyScale

_DEFAULT = EvaluationOptions.defaults()


def evaluate_recommenders(
    ratings: DataFrame,
    *,
    scale: AnyScale = None,
    items: DataFrame | None = None,
    user_labels: Input | None = None,
    item_labels: Input | None = None,
    scratch_dir: str | None = None,
    model: Model | Sequence[Model] = _DEFAULT.model,
    strategy: Strategy | Sequence[Strategy] = _DEFAULT.strategy,
    discovery: float | Sequence[float] = _DEFAULT.discovery,
    grid: Mapping[str, Any] | Sequence[str] | str = _DEFAULT.grid,
    top_k: int = _DEFAULT.top_k,
    split: Split = _DEFAULT.split,
    test_share: float = _DEFAULT.test_share,
    folds: int = _DEFAULT.folds,
    relevant_from: float | None = _DEFAULT.relevant_from,
    max_users: int = _DEFAULT.max_users,
    select: Metric = _DEFAULT.select,
    min_ovhr: float = _DEFAULT.min_ovhr,
    outside: OutsideName = _DEFAULT.outside,
    sides: Sequence[str] = _DEFAULT.sides,
    margin: float = _DEFAULT.margin,
    min_agreement: float = _DEFAULT.min_agreement,
    min_explained: float = _DEFAULT.min_explained,
    seed: int = _DEFAULT.seed,
    classifier: str | None = _DEFAULT.classifier,
    probability: float = _DEFAULT.probability,
    formula: Formula = _DEFAULT.formula,
    threshold: float | None = _DEFAULT.threshold,
    diversify: Diversify = _DEFAULT.diversify,
    diversity_weight: float = _DEFAULT.diversity_weight,
    relevance_floor: float | None = _DEFAULT.relevance_floor,
    objective: Objective = _DEFAULT.objective,
    solver: Solver = _DEFAULT.solver,
    rank: int = _DEFAULT.rank,
    iterations: int = _DEFAULT.iterations,
    regularization: float | None = _DEFAULT.regularization,
    alpha: float = _DEFAULT.alpha,
    nonnegative: bool = _DEFAULT.nonnegative,
    blocks: int | None = _DEFAULT.blocks,
    similarity: SimilarityName = _DEFAULT.similarity,
    neighbours: int = _DEFAULT.neighbours,
    pool_ratings: int = _DEFAULT.pool_ratings,
    ease_items: int = _DEFAULT.ease_items,
    ease_regularization: float = _DEFAULT.ease_regularization,
    tf: TermWeight = _DEFAULT.tf,
    tf_floor: float = _DEFAULT.tf_floor,
    idf: RarityWeight = _DEFAULT.idf,
    half_life: float | None = _DEFAULT.half_life,
    new_items: bool = _DEFAULT.new_items,
) -> Evaluation:
    """Hold out some ratings, fit every combination on the rest, and measure its lists.

    Args:
        ratings: user_id, item_id and rating. Without a rating, every row is a like.
        scale, items, scratch_dir: as in `fit`. With `items`, diversity is measured too.
        user_labels, item_labels: DataFrames or files of an id and a label, such as a party. If
            given, they decide which listed items count as opposite.
        model: the models to measure. popular is always measured, as a baseline.
        strategy: the strategies to measure.
        discovery: the settings of the dial.
        grid: options to try in every combination, as in {"rank": [16, 32]}.
        top_k: the length of each list.
        split, test_share, folds: as in `split_ratings`.
        relevant_from: a held-out rating of at least this is a hit. Default: the top quarter of the
            scale.
        max_users: measure on a sample of this many users. Models are fitted on all.
        select: the metric that picks the best combination.
        min_ovhr: the best must show at least this share of opposite items.
        outside, sides, margin, min_agreement, min_explained: as in `bridge`.
        seed: the same seed gives the same result.
        classifier: the folder of a model from `train_classifier`, in place of the bundled one.
        probability, formula, threshold: as in `depolarize`.
        diversify, diversity_weight, relevance_floor: as in `Recommender.recommend`.
        objective, solver, rank, iterations, regularization, alpha, nonnegative, blocks: as in
            `fit_als`.
        similarity, neighbours, pool_ratings, ease_items, ease_regularization: as in `fit`.
        tf, tf_floor, idf, half_life, new_items: as in `fit`.

    Returns:
        An `Evaluation`: the pandas tables `metrics` and `comparisons`, the `best` options, and
        `notes` on how far to trust them. A notebook shows its report.

    Example:
        result = polarspark.evaluate_recommenders(ratings, strategy=["none", "bridge"])
        result.metrics.query("metric == 'ndcg'")
    """
    options = EvaluationOptions.among(locals())
    with runtime.workspace(scratch_dir):
        labels = read_labels(ratings.sparkSession, user_labels, item_labels, options.sides)
        details = None if items is None else as_items(items)
        return evaluate(as_ratings(ratings, scale), details, labels, options)
