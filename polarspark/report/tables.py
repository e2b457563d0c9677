"""Tables that the reader can search and sort, and the small pictures in their cells."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polarspark.report.style import GREY, INK, SIDES

MAX_ROWS = 5000
_NUMBERS = (int, float, np.number)
_MAX_NAME = 80  # of a part of `Shares`, which every row repeats
_HISTOGRAM_HEIGHT = 40
_BAR_PATHS = [f"v-{height}h7v{height}h1" for height in range(_HISTOGRAM_HEIGHT + 1)]


@dataclass(frozen=True)
class Table:
    """A mapping a row, the most important first. A column's key may be a key of the glossary.

    If `rows` are only some of `total`, `kept` says which, and `source` names the table with all.
    With `sorted_by`, the reader first sees the rows sorted by that column, from the highest.
    """

    rows: Sequence[Mapping[str, Any]]
    total: int = 0
    kept: str = "the first"
    source: str = ""
    sorted_by: str = ""

    @property
    def terms(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []


def leading_rows(*merits: ArrayLike, count: int = MAX_ROWS) -> np.ndarray:
    """The places of the `count` rows that lead by any of the merits, taken from each in turn."""
    orders = [np.argsort(-np.asarray(merit, dtype=float), kind="stable") for merit in merits]
    in_turn = np.column_stack([order[:count] for order in orders]).ravel()
    _, first_seen = np.unique(in_turn, return_index=True)
    return in_turn[np.sort(first_seen)][:count]


@dataclass(frozen=True)
class Histogram:
    """Counts at `levels` of a scale. A click shows it large. It sorts by its mean.

    If `is_binned`, each level is the centre of a range of ratings.
    """

    counts: Sequence[float]
    levels: Sequence[float]
    colour: str = GREY
    is_binned: bool = False

    def drawn(self, spec: str) -> tuple[float, str]:
        tallest = max(self.counts) or 1
        heights = [math.ceil(_HISTOGRAM_HEIGHT * (count / tallest)) for count in self.counts]
        path = "".join([_BAR_PATHS[height] for height in heights])
        mean = sum(map(operator.mul, self.counts, self.levels))
        return mean / (sum(self.counts) or 1), (
            f'<button class="histogram{" binned" * self.is_binned}" '
            f'data-x="{_levels_listed(tuple(self.levels))}" '
            f'data-y="{_listed(self.counts)}"><svg viewBox="0 -{_HISTOGRAM_HEIGHT} '
            f'{8 * len(heights) - 1} {_HISTOGRAM_HEIGHT}" preserveAspectRatio="none">'
            f'<path fill="{escape(self.colour)}" d="M0 0{path}"/></svg></button>'
        )


@dataclass(frozen=True)
class Lean:
    """A bar from the middle, toward the first side if negative. `error` is shown after a ±."""

    value: float | None
    error: float | None = None
    limit: float = 1.0

    def drawn(self, spec: str) -> tuple[float | None, str]:
        if self.value is None or _is_missing(self.value):
            return None, "–"
        end = 0.5 + 0.5 * self.value / self.limit
        error = "" if _is_missing(self.error) else f" ±\u00a0{self.error:.2f}"
        bar = _span(min(end, 0.5), max(end, 0.5), SIDES[int(self.value > 0)])
        return self.value, f'<span class="track lean">{bar}</span>{self.value:+.2f}{error}'


@dataclass(frozen=True)
class Bar:
    """A number with a bar that is full at `limit`, and its interval if it has one."""

    value: float | None
    limit: float = 1.0
    low: float | None = None
    high: float | None = None
    colour: str = INK

    def drawn(self, spec: str) -> tuple[float | None, str]:
        if self.value is None or _is_missing(self.value):
            return None, "–"
        text = as_shown(self.value, spec)
        if not _is_missing(self.low):
            text += f" <small>({as_shown(self.low, spec)} to {as_shown(self.high, spec)})</small>"
        bar = _span(0, self.value / (self.limit or 1), self.colour)
        return self.value, f'<span class="track">{bar}</span>{text}'


@dataclass(frozen=True)
class Shares:
    """One bar cut into parts, each a name, an amount and a colour. It sorts by the first."""

    parts: Sequence[tuple[str, float, str]]

    def drawn(self, spec: str) -> tuple[float | None, str]:
        total = sum(amount for _, amount, _ in self.parts)
        if not total > 0:
            return None, "–"
        start, bars, texts = 0.0, "", []
        for name, amount, colour in self.parts:
            bars += _span(start, start + amount / total, colour)
            start += amount / total
            if name:
                texts.append(f"{amount / total:.0%}\u00a0{escape(shortened(name, _MAX_NAME))}")
        text = f"<small>{', '.join(texts)}</small>"
        return self.parts[0][1] / total, f'<span class="track">{bars}</span>{text}'


@dataclass(frozen=True)
class Marked:
    """Text after a dot of colour."""

    text: str
    colour: str


Picture = Histogram | Lean | Bar | Shares


def cell_html(value: Any, spec: str, max_letters: int) -> str:
    """A table cell. `spec` formats its numbers."""
    if isinstance(value, str):
        return f"<td>{escape(shortened(value, max_letters))}"
    if is_number(value):
        return f'<td class="number"{_order(value)}>{as_shown(value, spec)}'
    if isinstance(value, Picture):
        order, inner = value.drawn(spec)
        return f'<td class="picture"{_order(order)}>{inner}'
    if isinstance(value, Marked):
        dot = f'<i class="dot" style="background:{escape(value.colour)}"></i>'
        return f"<td>{dot}{escape(shortened(value.text, max_letters))}"
    if isinstance(value, bool | np.bool_):
        return "<td>yes" if value else "<td>no"
    return cell_html(str(value), spec, max_letters)


def is_number(value: Any) -> bool:
    return value is None or (isinstance(value, _NUMBERS) and not isinstance(value, bool))


def as_shown(value: Any, spec: str = "") -> str:
    """A number as a table shows it."""
    if _is_missing(value):
        return "–"
    if spec:
        return format(value, spec)
    if isinstance(value, Integral) or abs(value) >= 1000:
        return f"{float(value):,.0f}"
    return f"{value:.3f}".rstrip("0").rstrip(".")


def shortened(text: str, max_letters: int) -> str:
    return text if len(text) <= max_letters else text[: max_letters - 1] + "…"


def _is_missing(value: float | None) -> bool:
    return value is None or value != value


def _order(value: float | None) -> str:
    return "" if _is_missing(value) else f' data-order="{value:.10g}"'


def _listed(values: Sequence[float]) -> str:
    return ",".join([f"{value:.12g}" for value in values])


_levels_listed = lru_cache(maxsize=8)(_listed)  # every row of a table has the same


def _span(start: float, end: float, colour: str) -> str:
    start, end = max(start, 0), min(end, 1)
    place = f"left:{start:.0%};width:{max(end - start, 0):.0%}"
    return f'<i style="{place};background:{escape(colour)}"></i>'
