"""Options of the simulation."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from polarspark.options.base import Count, Job, PathText, Seeded, Several, Share, flag
from polarspark.options.ratings import RatingsOptions
from polarspark.options.strategies import STRATEGIES, Strategy

MAX_CELLS = 2_000_000  # users times items: every round refits the whole matrix
MAX_RUNS = 2000
_GENERATED_ONLY = ("world", "gap", "polarized_share", "n_users", "n_items")


class SimulationOptions(Seeded):
    strategy: Several[Strategy] = Field(default=tuple(STRATEGIES), min_length=1)
    """Strategies to run. none is plain NMF, and runs once, at discovery 0."""
    discovery: Several[Share] = Field(default=(0.2, 0.5, 0.7, 1.0), min_length=1)
    """Discovery factors to run each strategy at."""
    world: Several[Literal["G", "G-prime"]] = Field(default=("G",), min_length=1)
    """In G every item is red or blue. G-prime also has green items, which divide nobody."""
    scenario: Several[Literal["a", "b"]] = Field(default=("a",), min_length=1)
    """a: everyone has the discovery factor. b: one user has it, and only that user is measured."""
    rounds: Count = 100
    """Each round, every user rates one recommended item. A run ends early when none is left."""
    repeats: Count = 1
    """Runs to average over, each in a world drawn anew. Scenario b needs several."""
    summary_rounds: Count | None = None
    """The summary covers this many first rounds. Default: 30 in G, 15 in G-prime, as sized."""
    gap: Annotated[int, Field(ge=0, le=8)] = 2
    """Unused levels between dislikes and likes: 2 means ratings of 1-4 and 7-10."""
    polarized_share: Share = 0.5
    """The share of red and blue items in G-prime. Given without --world, it selects G-prime."""
    n_users: Annotated[int, Field(ge=2)] = 50
    """Users, in two equal groups."""
    n_items: Annotated[int, Field(ge=2)] = 200
    """Items."""
    rated_share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of each user's ratings that is known at the start."""
    probability: Share = 0.5
    """PrCP's chance of changing a rating."""
    schedule: Literal["constant", "decaying"] = "constant"
    """decaying: that chance falls to 0 in step with the user's unrated items."""
    formula: Literal["paper", "shrink"] = "paper"
    """How PrCP and PaRIS change a rating."""
    top_k: Count = 5
    """Items in each list."""
    rank: Annotated[int, Field(ge=1, le=100)] = 5
    """Factors of the NMF."""
    steps: Annotated[int, Field(ge=1, le=100_000)] = 200
    """Gradient steps in each round's fit."""
    learning_rate: Annotated[float, Field(gt=0, le=0.04)] = 0.03
    """Size of a gradient step. Larger ones than allowed diverge on ratings of 1-10."""

    @model_validator(mode="before")
    @classmethod
    def _share_selects_its_world(cls, values: Any) -> Any:
        default = cls.model_fields["polarized_share"].default
        if values.get("polarized_share", default) != default and "world" not in values:
            return {**values, "world": "G-prime"}
        return values

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.n_users * self.n_items > MAX_CELLS:
            raise ValueError(
                f"A world has at most {MAX_CELLS:,} cells. Lower --n-users or --n-items"
            )
        if self._n_runs > MAX_RUNS:
            raise ValueError(f"The grid has over {MAX_RUNS:,} runs. Lower --repeats, or split it")
        if self.changed("polarized_share") and "G-prime" not in self.world:
            raise ValueError("--polarized-share sizes G-prime. Add G-prime to --world")
        return self

    @property
    def _n_runs(self) -> int:
        axes = (self.strategy, self.discovery, self.world, self.scenario)
        return self.repeats * math.prod(map(len, axes))

    @property
    def work(self) -> int:
        """About how many cells all gradient steps of all runs go through."""
        return self._n_runs * self.rounds * self.steps * self.n_users * self.n_items

    def changed(self, name: str) -> bool:
        return getattr(self, name) != SimulationOptions.model_fields[name].default

    def unused_by_replay(self) -> list[str]:
        return [flag(name) for name in _GENERATED_ONLY if self.changed(name)]


class SimulateJob(RatingsOptions, SimulationOptions, Job):
    replay: PathText | None = None
    """Dense real ratings with two camps, to use as the world."""
