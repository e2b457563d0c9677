"""Options of the jobs that soften, recommend and find camps."""

from polarspark.options.base import Job, Options, PathText
from polarspark.options.detection import DetectOptions
from polarspark.options.divides import BridgeOptions, DialJob
from polarspark.options.models import (
    GroupOptions,
    ListOptions,
    ModelOptions,
    SoftenOptions,
    TopK,
)
from polarspark.options.ratings import RatingsJob
from polarspark.options.strategies import Strategy
from polarspark.options.updating import RefitOptions


class _OwnDials(Options):
    discovery_table: PathText | None = None
    """A table of user_id and discovery. A user who is not in it gets --discovery."""


class _Softening(_OwnDials, SoftenOptions, DetectOptions):
    pass


class ListedFiles(Options):
    allow: PathText | None = None
    """A table of item_id, or of user_id and item_id: list only these items."""
    block: PathText | None = None
    """A table of item_id, or of user_id and item_id: never list these items."""


class _Fitting(ModelOptions):
    load: PathText | None = None
    """Start from this saved model/, and add the input's ratings to it."""


class _Strategy(Options):
    strategy: Strategy = "prcp"
    """What to do about polarization. With --load, the default is the model's own."""


class DepolarizeJob(_Softening, RatingsJob):
    pass


class RecommendJob(
    DialJob, RefitOptions, _Fitting, ListedFiles, ListOptions, _Softening, _Strategy, RatingsJob
):
    users: PathText | None = None
    """A table of user_id: recommend to these only. One without ratings gets the hotlist."""


class RerankOptions(BridgeOptions, TopK):
    keep_rated: bool = False
    """Also list candidates that the user has already rated."""


class _Candidates(Options):
    candidates: PathText
    """A table of user_id, item_id and score from your own recommender. Higher is better."""


class RerankJob(DialJob, ListedFiles, _OwnDials, RerankOptions, _Candidates, RatingsJob):
    pass


class _Groups(Options):
    groups: PathText
    """A table of group_id and user_id."""


class GroupsJob(_Fitting, ListedFiles, GroupOptions, _Groups, RatingsJob):
    pass


class DemoJob(TopK, Job):
    pass
