"""Options of the review sentiment job."""

from typing import Annotated, Literal

from pydantic import Field

from polarspark.options.base import Count, PathText, Seeded
from polarspark.options.ratings import ScaleOptions
from polarspark.options.reading import ReadingJob


class SentimentOptions(Seeded):
    method: Literal["logistic", "pooled"] = "logistic"
    """logistic: TF-IDF of words and pairs. pooled: naive Bayes and a lexicon, a model a genre."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """Without --train, each review is scored by a model trained on the other folds."""
    max_train_reviews: Annotated[int, Field(ge=10)] = 100_000
    """Train on a sample of about this many reviews, if there are more. All are scored."""
    min_genre_reviews: Count = 100
    """Training reviews that a genre needs for a pooled model of its own."""


class ReviewsJob(SentimentOptions, ScaleOptions, ReadingJob):
    items: PathText | None = None
    """A table of item_id with title or genres, such as MovieLens' movies.csv."""
    train: PathText | None = None
    """Reviews with ratings to train on. The input then needs no ratings."""
    train_columns: str | None = None
    """--columns for the --train file, where it differs from the input."""
    train_scale: str | None = None
    """--scale for the --train file, where it differs from the input."""
    affect_lexicon: PathText | None = None
    """A table of word, valence and arousal, such as the norms of Warriner and others."""
