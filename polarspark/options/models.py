"""Options of the recommender's library calls."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from polarspark.errors import InputError
from polarspark.options.base import Count, Options, Seeded, Share

Objective = Literal["auto", "rating", "ranking"]
Solver = Literal["auto", "mllib", "arrow"]
SimilarityName = Literal["jaccard", "cosine", "rounded", "centred"]
TermWeight = Literal["binary", "raw", "log", "double"]
RarityWeight = Literal["unary", "plain", "smooth", "max", "probabilistic"]
Diversify = Literal["none", "attributes", "explanations"]
Formula = Literal["paper", "shrink"]
Relevance = Literal["average", "least-misery"]
Disagreement = Literal["pairwise", "variance", "none"]
Positive = Annotated[float, Field(gt=0)]

MAX_EASE_ITEMS = 20_000
MAX_REASONED_K = 200
REGULARIZATION = {"rating": 0.1, "ranking": 0.2}


class AlsOptions(Options):
    objective: Objective = "auto"
    """als: predict ratings, or rank items. auto ranks when under 20% of all pairs are rated."""
    solver: Solver = "auto"
    """als: Spark's own, or ours, which is faster. auto is arrow wherever its factors fit."""
    rank: Annotated[int, Field(ge=1, le=1024)] = 32
    """als: number of factors."""
    iterations: Count = 10
    """als: number of iterations."""
    regularization: Annotated[float, Field(ge=1e-6)] | None = None
    """als: as MLlib's regParam. Default: 0.1 for rating, 0.2 for ranking."""
    alpha: Annotated[float, Field(ge=0)] = 4.0
    """als, ranking: how much more a rating at an end of the scale counts than no rating."""
    nonnegative: bool = False
    """als: keep the factors non-negative."""
    blocks: Count | None = None
    """als, mllib: blocks, which its random start depends on. Default: one or more a core."""


class NeighbourOptions(Options):
    similarity: SimilarityName = "cosine"
    """item-knn, user-knn: how rating vectors are compared."""
    neighbours: Annotated[int, Field(ge=1, le=2000)] = 50
    """item-knn, user-knn: neighbours kept."""


class UserNeighbourOptions(NeighbourOptions):
    pool_ratings: Annotated[int, Field(ge=1, le=50_000_000)] = 1_000_000
    """user-knn: neighbours come from a sample of users that holds about this many ratings."""


class EaseOptions(Options):
    ease_items: Annotated[int, Field(ge=2, le=MAX_EASE_ITEMS)] = 10_000
    """ease: it models this many of the best-liked items, and scores the rest 0."""
    ease_regularization: Positive = 100.0
    """ease: the ridge on its item weights."""


class ContentOptions(Options):
    tf: TermWeight = "log"
    """content: weight of a term's count."""
    tf_floor: Share = 0.5
    """content: the K of --tf double."""
    idf: RarityWeight = "smooth"
    """content: weight of a term's rarity."""


class CatalogueOptions(Seeded):
    half_life: Positive | None = None
    """Hotlist: a rating counts half after this many days. Default: no decay."""
    new_items: bool = False
    """Let unrated items of --items borrow the scores of rated ones with similar content."""


class FitOptions(CatalogueOptions, ContentOptions, EaseOptions, UserNeighbourOptions, AlsOptions):
    """The settings of every model; each model reads its own."""


@dataclass(frozen=True)
class ModelKind:
    """`fit` names its function, so that listing the models loads none of them."""

    options: type[Options]
    fit: str
    needs_items: bool = False


MODELS = {
    "als": ModelKind(AlsOptions, "polarspark.recommend.factors:fit_factors"),
    "popular": ModelKind(Options, "polarspark.recommend.simple_models:fit_popular"),
    "item-knn": ModelKind(NeighbourOptions, "polarspark.recommend.item_pairs:fit_item_knn"),
    "user-knn": ModelKind(UserNeighbourOptions, "polarspark.recommend.simple_models:fit_user_knn"),
    "content": ModelKind(
        ContentOptions, "polarspark.recommend.simple_models:fit_content", needs_items=True
    ),
    "ease": ModelKind(EaseOptions, "polarspark.recommend.item_pairs:fit_ease"),
}
if TYPE_CHECKING:
    Model = str
else:
    Model = Literal[tuple(MODELS)]


class ModelOptions(FitOptions):
    model: Model = "als"
    """The algorithm."""

    @property
    def reaches_new_items(self) -> bool:
        """Whether it can list items that nobody has rated."""
        return MODELS[self.model].needs_items or self.new_items


class TopK(Options):
    top_k: Annotated[int, Field(ge=1, le=100_000)] = 10
    """Length of each list."""


def list_length(k: int | None, top_k: int | None = None) -> dict[str, int]:
    """The library calls it `k`, and also takes the flag's name."""
    if None not in (k, top_k) and k != top_k:
        raise InputError("k and top_k are the same thing. Pass one of them.")
    given = top_k if k is None else k
    return {"top_k": TopK.defaults().top_k if given is None else given}


class DiversityOptions(Options):
    diversify: Diversify = "none"
    """Make a list's items differ in their genres, or in the reasons for them."""
    diversity_weight: Share = 0.7
    """How much distance counts against relevance."""
    relevance_floor: Share | None = None
    """In place of the weight: be as diverse as can be, above this share of the k-th relevance."""


class ListOptions(DiversityOptions, TopK):
    explain: bool = False
    """Add the rated items, or the neighbours, behind each recommendation."""
    reasons: Annotated[int, Field(ge=1, le=100)] = 5
    """How many of them to name."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if (self.explain or self.diversify != "none") and self.top_k > MAX_REASONED_K:
            raise ValueError(
                f"--explain and --diversify take lists of up to {MAX_REASONED_K}. Lower --top-k"
            )
        return self


class Discovery(Seeded):
    discovery: Share = 0.3
    """The dial, from 0 to 1. Under bridge, the share of each list from the other side."""


class FormulaOptions(Options):
    probability: Share = 0.5
    """prcp: the chance that a rating is softened."""
    formula: Formula = "paper"
    """prcp, paris: the published formula, or one that keeps each rating on its side."""
    threshold: float | None = None
    """prcp, paris: ratings above it are likes. Default: the middle of the scale."""


class SoftenOptions(FormulaOptions, Discovery):
    pass


class GroupOptions(TopK):
    relevance: Relevance = "average"
    """A group's liking for an item: its members' mean, or the least."""
    disagreement: Disagreement = "pairwise"
    """How the members' disagreement is measured."""
    relevance_weight: Share = 0.8
    """The weight of relevance; agreement gets the rest."""
