"""The strategies against the filter bubble, each declared once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class StrategyKind:
    """A strategy changes the ratings before the fit, or the lists after it, or nothing."""

    title: str
    options: tuple[str, ...] = ()  # those that only some strategies read
    soften: str | None = None  # names its function, so that listing the strategies loads none
    is_nonnegative: bool = False  # where it predicts ratings
    dials_lists: bool = False


STRATEGIES = {
    "none": StrategyKind("no strategy"),
    "prcp": StrategyKind(
        "PrCP",
        ("probability", "formula", "threshold"),
        soften="polarspark.strategies.softening:depolarize",
    ),
    "paris": StrategyKind(
        "PaRIS",
        ("formula", "threshold"),
        soften="polarspark.strategies.softening:paris_target",
        is_nonnegative=True,
    ),
    "bridge": StrategyKind("the dial", ("margin",), dials_lists=True),
}
SOFTENING = tuple(name for name, kind in STRATEGIES.items() if kind.soften)
if TYPE_CHECKING:
    Strategy = str
else:
    Strategy = Literal[tuple(STRATEGIES)]
