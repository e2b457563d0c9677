"""Find what divides people in their ratings and posts, and recommend across that divide.

The public names load on first use, so that importing this package does not import pyspark.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": ["InputError"],
    "scale": ["Scale"],
    "engine.runtime": ["workspace"],
    "tasks.harness.runner": ["run_job"],
    "io.ratings.reader": ["read_ratings"],
    "io.ratings.histograms": ["read_histograms"],
    "io.posts.reader": ["read_posts"],
    "io.reviews": ["read_reviews"],
    "polarization.detect": ["detect_polarization", "score_histograms"],
    "polarization.classifier": ["load_classifier"],
    "polarization.timeline": ["polarization_over_time"],
    "polarization.training": ["train_classifier"],
    "divides.camps": ["find_camps"],
    "strategies.softening": ["depolarize", "paris_target"],
    "strategies.bridge": ["bridge"],
    "recommend.fitting": ["fit", "fit_als"],
    "recommend.model_format": ["load_model"],
    "recommend.groups": ["recommend_for_groups", "recommend_for_group"],
    "evaluate.compare": ["evaluate_recommenders"],
    "evaluate.splits": ["split_ratings"],
    "simulate.grid": ["run_simulation"],
    "simulate.population": ["divided_population"],
    "reviews.sentiment": ["score_reviews"],
    "reviews.summary": ["summarize_reviews", "review_correlations"],
    "hashtags.generate": ["generate_posts"],
    "hashtags.graph": ["hashtag_graph"],
    "hashtags.recommender": ["fit_hashtag_recommender"],
    "hashtags.model": ["load_hashtag_model"],
    "hashtags.evaluation": ["evaluate_hashtags"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'polarspark' has no attribute {name!r}")
    return getattr(import_module(f"polarspark.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
