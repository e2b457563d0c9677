"""Options of the jobs that soften, recommend and find camps."""

from polarspark.options.base import Job, Options, PathText
from polarspark.options.detection import DetectOptions
from polarspark.options.divides import BridgeOptions
from polarspark.options.models import (
    GroupOptions,
    ListOptions,
    ModelOptions,
    SoftenOptions,
    TopK,
)
from polarspark.options.ratings import RatingsJob
from polarspark.options.strategies import Strategy


class _Softening(SoftenOptions, DetectOptions):
    discovery_table: PathText | None = None
    """A table of user_id and discovery. A user who is not in it gets --discovery."""


class _Fitting(ModelOptions):
    load: PathText | None = None
    """Use this saved model/ instead of fitting. The input's users are folded in."""


class _Strategy(Options):
    strategy: Strategy = "prcp"
    """What to do about polarization."""


class DepolarizeJob(_Softening, RatingsJob):
    pass


class RecommendJob(BridgeOptions, _Fitting, ListOptions, _Softening, _Strategy, RatingsJob):
    users: PathText | None = None
    """A table of user_id: recommend to these only. One without ratings gets the hotlist."""


class _Groups(Options):
    groups: PathText
    """A table of group_id and user_id."""


class GroupsJob(_Fitting, GroupOptions, _Groups, RatingsJob):
    pass


class DemoJob(TopK, Job):
    pass
