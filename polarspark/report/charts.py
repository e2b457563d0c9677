"""Charts as plain descriptions. The page draws them with plotly.js, `static.py` with matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from polarspark.report.style import INK


@dataclass(frozen=True)
class Axis:
    """`title` may be a key of the glossary. Limits that fall turn the axis around."""

    title: str = ""
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    is_log: bool = False
    is_percent: bool = False
    is_hidden: bool = False


@dataclass(frozen=True)
class Series:
    """Marks of one kind. `x` and `y` are numbers or dates; for links, a pair of them a link.

    Series that have a `name` are in the legend; it may be a key of the glossary. `colour` and
    `size` (in pixels) are one value, or one a point. `low` and `high` are an interval around `y`.
    `labels` stand beside the points, the earlier ones first where there is no room for all.
    """

    kind: Literal["line", "points", "bars", "links"]
    x: Any
    y: Any
    name: str = ""
    colour: str | Sequence[str] = INK
    size: Any = None
    hover: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    low: Any = None
    high: Any = None
    is_dashed: bool = False
    marker: Literal["circle", "square", "cross"] = "circle"


@dataclass(frozen=True)
class Chart:
    """`height` is in pixels. `search` is the prompt of a box that finds points by their text."""

    series: Sequence[Series]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    title: str = ""
    height: int = 340
    is_stacked: bool = False
    search: str = ""

    @property
    def terms(self) -> list[str]:
        return [self.y.title, self.x.title, *self.legend]

    @property
    def legend(self) -> dict[str, Series]:
        return {each.name: each for each in self.series if each.name}
