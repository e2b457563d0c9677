"""What a task does with a block of users: draw every candidate's lists from one set of scores, and
measure them against the held-out ratings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa

from polarspark.divides.other_side import OtherSide
from polarspark.evaluate.candidates import RANDOM_OPPOSITE, Candidate
from polarspark.kernels.recommend.bridge import best_of_each_kind, bridge_lists, random_outside
from polarspark.kernels.recommend.list_metrics import (
    Ratio,
    list_diversity,
    mean_of,
    ranking_metrics,
)
from polarspark.kernels.recommend.listing import Served, pick
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.sparse import find_sorted, row_of_entries
from polarspark.kernels.top_k import Lists
from polarspark.kernels.users import Users
from polarspark.options.models import ListOptions
from polarspark.options.strategies import STRATEGIES
from polarspark.scale import Scale


@dataclass(frozen=True)
class Cases:
    """A block of measured users. The three sets of ratings each have their own item numbers."""

    ids: pa.Array
    scored: Scored  # with the ratings that the model was fitted on, which may be softened
    original: Users
    held_out: Users


@dataclass(frozen=True)
class Yardstick:
    """All that is needed to measure the candidates that share one model."""

    candidates: dict[Candidate, ListOptions]
    dialled: OtherSide
    measured: OtherSide
    scale: Scale | None
    relevant_from: float  # centred
    seed: int
    model_item_of_held_out: np.ndarray  # -1 for an item that the model lacks
    original_item_of_model: np.ndarray
    novelty: np.ndarray
    fallback_ratings: np.ndarray | None  # of each item and last of any; None if scores only rank

    def measure(self, model: Served, cases: Cases) -> Iterator[tuple[dict[str, Ratio], np.ndarray]]:
        """For each candidate in turn: its metrics, and the items that it lists."""
        held, n_users = cases.held_out.ratings, len(cases.ids)
        rows, items = row_of_entries(held), self.model_item_of_held_out[held.indices]
        is_relevant = held.data >= self.relevant_from
        n_relevant = np.bincount(rows[is_relevant], minlength=n_users)
        ratings = np.full(held.nnz, np.nan)
        if self.scale:
            ratings = self.scale.from_unit((held.data.astype(np.float64) + 1) / 2)
        errors = self._squared_errors(model, cases.scored, rows, items, ratings)
        width = model.ranker.n_items + 1
        cells = rows.astype(np.int64) * width + items + 1
        order = np.argsort(cells)
        outside, labels = self.measured.outside, self.measured.sides_of(cases.ids)
        is_covered = outside.covers(cases.original, labels)[:, None]

        for listed, options in zip(
            self._lists(model, cases), self.candidates.values(), strict=True
        ):
            is_listed = listed >= 0
            found = find_sorted(cells[order], np.arange(n_users)[:, None] * width + listed + 1)
            is_held, entry = is_listed & (found >= 0), order[found]
            is_rated = is_held & (self.scale is not None)
            originals = np.where(is_listed, self.original_item_of_model[listed], -1)
            is_opposite = outside.mask(cases.original, labels, originals) & is_covered
            metrics = ranking_metrics(is_held & is_relevant[entry], n_relevant, options.top_k)
            metrics |= {
                "list_rating": mean_of(ratings[entry], is_rated),
                "novelty": mean_of(self.novelty[listed], is_listed),
                "ovhr": mean_of(is_opposite, is_listed & is_covered),
                "opposite_rating": mean_of(ratings[entry], is_rated & is_opposite),
                "opposite_precision": mean_of(is_held & is_relevant[entry], is_opposite),
            }
            if model.genres is not None:
                metrics["diversity"] = list_diversity(model.genres[listed], is_listed)
            yield metrics | errors, np.unique(listed[is_listed])

    def _squared_errors(
        self, model: Served, scored: Scored, rows: np.ndarray, items: np.ndarray, truth: np.ndarray
    ) -> dict[str, Ratio]:
        """Of predictions clipped to the scale, for all held-out ratings: of unknown ids too."""
        if self.fallback_ratings is None or self.scale is None:
            return {}
        is_unknown = scored.cold[rows] | (items < 0)
        predicted = model.ranker.reported(scored.scores[rows, items], is_unknown)
        predicted = np.where(is_unknown, self.fallback_ratings[items], predicted)
        squares = (predicted.clip(self.scale.low, self.scale.high) - truth) ** 2
        total, count = (np.bincount(rows, each, len(scored.cold)) for each in (squares, None))
        return {"rmse": Ratio(total, count)}

    def _lists(self, model: Served, cases: Cases) -> Iterator[np.ndarray]:
        """Each candidate's items. Only an unsoftened model is dialled, so its numbers are those
        of the original ratings. What the settings of the dial share is worked out once.
        """
        scores, users = cases.scored.unseen(), cases.original

        @cache
        def is_outside() -> np.ndarray:
            return self.dialled.outside.mask(users, self.dialled.sides_of(cases.ids))

        @cache
        def best(options: ListOptions) -> tuple[Lists, Lists]:
            return best_of_each_kind(
                scores, is_outside(), partial(pick, model, cases.scored, options)
            )

        @cache
        def at_random(k: int) -> Lists:
            return random_outside(scores, is_outside(), k, users.keys, self.seed)

        for candidate, options in self.candidates.items():
            is_random, k = candidate.strategy == RANDOM_OPPOSITE, options.top_k
            if is_random or STRATEGIES[candidate.strategy].dials_lists:
                opposite, other = best(options)
                opposite = at_random(k) if is_random else opposite
                draws = users.draw(self.seed)
                yield bridge_lists(*opposite, *other, k, candidate.discovery, draws).items
            else:
                yield pick(model, cases.scored, options, scores).items
