"""What is to be measured: models, strategies, dial settings, the grid, and the baselines."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from polarspark.options.evaluation import EvaluationOptions, Tunable
from polarspark.options.models import MODELS
from polarspark.options.strategies import STRATEGIES

RANDOM_OPPOSITE = "random-opposite"


@dataclass(frozen=True)
class Candidate:
    model: str
    strategy: str
    discovery: float
    settings: tuple[tuple[str, Any], ...] = ()  # its point of the grid

    @property
    def key(self) -> dict[str, Any]:
        """Its columns in the tables."""
        return vars(self) | {"settings": " ".join(f"{k}={v}" for k, v in self.settings)}

    def options(self, shared: EvaluationOptions) -> Tunable:
        return Tunable(**shared.pick(Tunable) | dict(self.settings))

    def plain(self) -> "Candidate":
        """The same model without a strategy."""
        return _candidate(self.model, "none", 0, dict(self.settings))


POPULAR = Candidate("popular", "none", 0.0)


def title(model: str, strategy: str, discovery: float, settings: str) -> str:
    dial = "" if strategy == "none" else f", {strategy} at {discovery:g}"
    return f"{model}{dial} {settings}".strip()


def asked_for(options: EvaluationOptions) -> list[Candidate]:
    """Every combination once."""
    axes = options.axes()
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    combinations = product(options.model, points, options.strategy, options.discovery)
    return list(
        dict.fromkeys(
            _candidate(model, strategy, discovery, point)
            for model, point, strategy, discovery in combinations
        )
    )


def with_baselines(candidates: list[Candidate]) -> list[Candidate]:
    """And the hotlist; and for each dial setting, the plain list with random opposite items."""
    random = [
        _candidate(each.model, RANDOM_OPPOSITE, each.discovery, dict(each.settings))
        for each in candidates
        if each.strategy != "none"
    ]
    return list(dict.fromkeys([*candidates, *random, POPULAR]))


def _candidate(model: str, strategy: str, discovery: float, point: dict[str, Any]) -> Candidate:
    settings = tuple(item for item in point.items() if _matters(item[0], {model, strategy}))
    return Candidate(model, strategy, 0.0 if strategy == "none" else discovery, settings)


def _matters(option: str, in_use: set[str]) -> bool:
    """An option that no model or strategy claims is read by all."""
    readers = {name for name, kind in MODELS.items() if option in kind.options.model_fields}
    readers |= {name for name, kind in STRATEGIES.items() if option in kind.options}
    return not readers or bool(readers & in_use)
