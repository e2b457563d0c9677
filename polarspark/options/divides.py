"""Options of camps and of the dial."""

from polarspark.options.base import Seeded, Share
from polarspark.options.models import Discovery
from polarspark.options.ratings import RatingsJob


class CampsOptions(Seeded):
    min_agreement: Share = 0.8
    """Camps need two halves of the users to find axes that correlate this well."""
    min_explained: Share = 0.2
    """Camps need the axis to explain this share of the residual variance."""


class BridgeOptions(CampsOptions, Discovery):
    margin: Share = 0.15
    """bridge: the other camp must prefer an item by this share of the scale."""


class CampsJob(CampsOptions, RatingsJob):
    pass
