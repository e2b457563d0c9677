"""Options of detection, labelling and retraining."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from polarspark.options.base import Count, Options, PathText, Seeded, Several, Share
from polarspark.options.ratings import RatingsJob, RatingsOptions

Measure = Literal[
    "all", "variance", "victor", "morales", "abisheva", "matakos", "van_der_eijk", "ndfu"
]
FeatureSet = Literal["default", "set1", "set2", "both"]
Period = Literal["auto", "day", "week", "month", "quarter", "year"]
Resamples = Annotated[int, Field(ge=0, le=10_000)]


class DetectOptions(Options):
    classifier: PathText | None = None
    """A model from train-classifier, in place of the bundled one."""
    min_ratings: Annotated[int, Field(ge=0, le=2**31 - 1)] = 50
    """Ratings that an item needs to be flagged as polarized. Every item gets a score."""


class ScoreOptions(DetectOptions, Seeded):
    shapes: bool = False
    """Add each item's shape: U, J, bell or flat."""
    resamples: Resamples = 0
    """Add a 90% interval for the score, from this many resamples."""
    measures: Several[Measure] = ()
    """Measures from the literature to add as columns."""
    feature_columns: bool = False
    """Add the default features as columns, to see why an item got its score."""


class TimelineOptions(DetectOptions):
    period: Period = "auto"
    """The step of the timeline, in UTC. auto takes the shortest that gives at most 60."""
    min_jump: Share = 0.4
    """The rise of an item's score that counts as a jump."""


class DetectJob(TimelineOptions, ScoreOptions, RatingsJob):
    shapes: bool = True
    """Add each item's shape: U, J, bell or flat."""
    resamples: Resamples = 40
    """Resamples behind the 90% interval of each score; 0 for no interval."""
    timeline: bool | None = None
    """Follow items over time. Default: if the ratings have times."""


class LabelJob(DetectOptions, RatingsOptions, Seeded):
    input: PathText | None = None
    """Ratings or histograms to label. Without it, the items already in the store are served."""
    labels: PathText | None = None
    """The SQLite file that keeps the votes. It is created if need be."""
    output: PathText | None = None
    """Without --labels, the folder in which to keep them, as labels.db."""
    overwrite: bool = False
    """Has no effect here: votes are never discarded."""
    engine: Literal["auto", "spark", "embedded"] = "auto"
    """What scores the input. The embedded engine needs no Java; auto takes it for small input."""
    host: str = "127.0.0.1"
    """The address to listen on. If other machines can reach it, the link holds a secret."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8765
    """The port to listen on; 0 picks a free one."""
    raters: Annotated[int, Field(ge=1, le=100)] = 3
    """How many people see each item. A tie goes to one more."""
    max_items: Annotated[int, Field(ge=1, le=100_000)] = 1000
    """How many items to queue, least certain first."""

    @model_validator(mode="after")
    def _has_a_store(self) -> Self:
        if not (self.labels or self.output):
            raise ValueError("--labels is required: name the file for the votes, as in labels.db")
        return self


class TrainOptions(Seeded):
    features: FeatureSet = "default"
    """The features of the saved model. All four sets are measured."""
    folds: Annotated[Count, Field(ge=2, le=100)] = 5
    """Folds of the cross-validation."""


class TrainClassifierJob(TrainOptions, RatingsJob):
    labels: PathText
    """The label job's store, or a table of item_id, label and optionally rater."""
    input: PathText = Field(default="", validate_default=False)
    """The labelled items' ratings or histograms. A store needs none: it holds those voted on."""
