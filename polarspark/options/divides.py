"""Options of camps and of the dial."""

from typing import Literal

from pydantic import field_validator

from polarspark.options.base import Count, Options, PathText, Seeded, Several, Share
from polarspark.options.models import Discovery
from polarspark.options.ratings import RatingsJob

MAX_BLOCS = 8

OutsideName = Literal["auto", "camps", "taste", "genres", "labels"]


class StabilityOptions(Seeded):
    min_agreement: Share = 0.8
    """Camps need two halves of the users to find axes that correlate this well."""
    min_explained: Share = 0.2
    """Camps in ratings need the axis to explain this share of the residual variance."""


class SideNames(Options):
    sides: Several[str] = ()
    """The two labels that are sides. Default: the two commonest."""

    @field_validator("sides")
    @classmethod
    def _two_or_none(cls, sides: tuple[str, ...]) -> tuple[str, ...]:
        if sides and (len(sides) != 2 or sides[0] == sides[1]):
            raise ValueError("it takes two different labels, such as D and R")
        return sides


class CampsOptions(SideNames, StabilityOptions):
    blocs: Literal["auto"] | int = "auto"
    """The number of blocs, from 1 to 8. auto finds it, and takes a continuum for one bloc."""
    min_votes: Count = 7
    """A user with fewer ratings or clicks than this gets no bloc."""

    @field_validator("blocs", mode="before")
    @classmethod
    def _auto_or_a_count(cls, blocs: object) -> object:
        if str(blocs) not in ("auto", *map(str, range(1, MAX_BLOCS + 1))):
            raise ValueError(f"it takes auto, or a number from 1 to {MAX_BLOCS}")
        return blocs


class CampsJob(CampsOptions, RatingsJob):
    user_labels: PathText | None = None
    """A table of user_id and label (a party, say): adds each label's means, and their gap."""


class OutsideOptions(SideNames, StabilityOptions):
    outside: OutsideName = "auto"
    """bridge: what the other side is. auto takes labels if given, else stable camps, else taste."""
    margin: Share = 0.15
    """bridge: the other camp or label must prefer an item by this share of the scale."""


class BridgeOptions(OutsideOptions, Discovery):
    pass


class LabelFiles(OutsideOptions):
    user_labels: PathText | None = None
    """A table of user_id and label (a party, say): the side that each user is on."""
    item_labels: PathText | None = None
    """A table of item_id and label: the side that each item is from."""


class DialJob(LabelFiles, BridgeOptions):
    """A job that can turn the dial."""
