"""One user's list at a time, from a saved model, in a process that has no Spark."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from polarspark.engine.paths import AnyPath
from polarspark.errors import InputError
from polarspark.kernels.ids import WHOLE_AS_FLOAT, hash_ids, matching_text
from polarspark.kernels.recommend.bridge import dial_users
from polarspark.kernels.recommend.centring import centred
from polarspark.kernels.recommend.counts import count_weights
from polarspark.kernels.recommend.eligibility import Eligibility, flags
from polarspark.kernels.recommend.listing import pick
from polarspark.kernels.recommend.ranker import Scored
from polarspark.kernels.recommend.softening_rule import SoftenedItems, Softening
from polarspark.kernels.users import Users
from polarspark.options.models import Discovery, Diversify, ListOptions, list_length
from polarspark.recommend import model_format
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.core import ModelCore
from polarspark.scale import Scale

log = logging.getLogger("polarspark.io")
_DEFAULT = ListOptions.defaults()


class Recommendation(NamedTuple):
    """An item of a list. `opposite` says whether it is from the other side.

    `explanation` has pairs of a rated item (for user-knn, a neighbour) and what it adds to the
    score. The last pair has None for an id, and stands for everything else.
    """

    item_id: Any
    score: float
    rank: int
    opposite: bool
    explanation: list[tuple[Any, float]] | None = None


@dataclass(frozen=True)
class ItemSet:
    """Items that `LocalModel.item_set` has looked up in advance."""

    flags: np.ndarray
    catalogue: Catalogue


Items = ItemSet | Iterable[Any] | None


@dataclass(frozen=True, kw_only=True)
class LocalModel(ModelCore):
    """A model that lists items for whatever ratings it is given. Threads may share one."""

    catalogue: Catalogue
    scale: Scale | None
    typical_count: float | None
    softening: Softening | None

    def __repr__(self) -> str:
        return f"LocalModel({self.options.model}, {len(self.catalogue):,} items)"

    def recommend(
        self,
        ratings: Mapping[Any, float] | Iterable[Any],
        k: int | None = None,
        *,
        discovery: float | None = None,
        user_id: Any = None,
        label: str | None = None,
        allow: Items = None,
        block: Items = None,
        diversify: Diversify = _DEFAULT.diversify,
        diversity_weight: float = _DEFAULT.diversity_weight,
        relevance_floor: float | None = _DEFAULT.relevance_floor,
        explain: bool = _DEFAULT.explain,
        reasons: int = _DEFAULT.reasons,
    ) -> list[Recommendation]:
        """The best `k` items that this user has not rated.

        Args:
            ratings: the user's ratings or counts by item; for a model of clicks, just the items.
                Items that the model lacks are ignored, and a user without any gets the hotlist.
            k: the length of the list. Default: that of the jobs' `top_k`.
            discovery: the share of the list from the other side. In a model that softens ratings
                and has no dial, it is how strongly they are softened. Default: as in the job.
            user_id: seeds the draws that round the dial's share and pick the ratings that PrCP
                softens. With it, the list is the one that the batch job gives this user.
            label: the user's own side, if the dial goes by labels. Default: told from the ratings.
            allow: list only these items. For a long list, see `item_set`.
            block: never list these items.
            diversify: make the list's items differ in their genres, or in the reasons for them.
            diversity_weight: how much distance counts against relevance.
            relevance_floor: in place of the weight: be as diverse as can be, above this share of
                the k-th relevance.
            explain: add the rated items, or the neighbours, behind each recommendation.
            reasons: how many of them to name.

        Returns:
            The items in order, each with item_id, score, rank, opposite and explanation.

        Example:
            model.recommend(ratings={3: 5, 6: 4}, k=10, discovery=0.3, block=[7])
        """
        options = ListOptions.among(locals() | list_length(k))
        self.check_can_list(options)
        discovery = self._checked(discovery)
        [scored] = self.ranker.score(self._user(ratings, user_id, discovery))
        Eligibility(self._flags(allow), self._flags(block)).hide(scored.scores)
        items, scores, opposite = self._select(scored, options, discovery, label)
        listed = items >= 0
        columns = [
            [self._item_ids[item] for item in items[listed].tolist()],
            self.ranker.reported(scores, scored.cold[:, None])[listed].tolist(),
            range(1, listed.sum() + 1),
            opposite[listed].tolist(),
        ]
        if explain:
            columns.append(self._reasons(scored, items, reasons))
        return [Recommendation(*row) for row in zip(*columns, strict=True)]

    def item_set(self, items: Iterable[Any]) -> ItemSet:
        """Look items up once, for `allow` or `block` in many calls.

        Args:
            items: their ids.

        Example:
            in_stock = model.item_set(range(20_000))
            model.recommend(ratings={3: 5}, allow=in_stock)
        """
        if hasattr(items, "columns"):
            raise InputError("Pass the ids of the items, and not a table.")
        numbers = self._numbers([items] if isinstance(items, str | int) else items)
        return ItemSet(flags(numbers, len(self.catalogue)), self.catalogue)

    def save(self, path: AnyPath) -> None:
        """Write the model without its users' ratings, for `load_local_model`.

        Args:
            path: a folder that is new or empty.

        Example:
            polarspark.load_local_model("out/model").save("for-the-web-servers")
        """
        model_format.write(None, path, self, {})

    def _checked(self, discovery: float | None) -> float | None:
        if discovery is None:
            return None
        discovery = Discovery.checked({"discovery": discovery}).discovery
        if discovery and not self.dial and not self._softens_instead:
            raise InputError(
                "This model has no dial. Write it with the recommend job under the strategy "
                "bridge, or pass it through polarspark.add_dial before you save it."
            )
        return discovery

    @cached_property
    def _softens_instead(self) -> bool:
        """Cached, so that a web server says it once."""
        if self.softening:
            log.warning(
                "This model has no dial: discovery sets how strongly %s softens ratings. For a "
                "set share from the other side, fit under the strategy bridge.",
                self.softening.title,
            )
        return self.softening is not None

    def _user(self, ratings: Any, user_id: Any, discovery: float | None) -> Users:
        numbers, values = self._numbers(ratings), self._values(ratings)
        items, first = np.unique(numbers, return_index=True)
        cells = values[first][items >= 0], items[items >= 0], [0, np.count_nonzero(items >= 0)]
        row = sparse.csr_matrix(cells, (1, len(self.catalogue)))
        # Without an id the items stand in for one, so that draws still differ between users.
        ids = pa.array([f"anonymous {items.sum()}" if user_id is None else user_id])
        if self.softening:
            user = self.softening.users(ids)
            if discovery is not None and not self.dial:
                user = user._replace(discovery=np.array([discovery]))
            row = self.softening.apply_centred(row, user, self._softened_items)
        return Users(row, hash_ids(ids))

    def _values(self, ratings: Any) -> np.ndarray:
        scale = self.scale
        if scale is None and not self.typical_count:
            return np.ones(len(ratings), np.float32)
        try:
            given = np.array(list(ratings.values()) if ratings else [], np.float64)
        except (AttributeError, TypeError, ValueError):
            raise InputError("ratings must map each item to a number, as in {3: 5}.") from None
        if scale is None:
            if not (np.isfinite(given) & (given > 0)).all():
                raise InputError("A count must be above 0. Leave out the items that have none.")
            return count_weights(given, self.typical_count or 1)
        is_on_scale = abs(given - scale.midpoint) <= scale.span / 2 + scale.tolerance
        if not is_on_scale.all():
            raise InputError(
                f"The rating {given[~is_on_scale][0]:g} is not on the model's scale, {scale}."
            )
        return centred(given, scale).astype(np.float32)

    def _select(
        self, scored: Scored, options: ListOptions, discovery: float | None, label: str | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Items, scores, and which of them are opposite."""
        choose = partial(pick, self.for_listing(self.catalogue.ids), scored, options)
        if self.dial is None:
            items, scores = choose(scored.unseen())
            return items, scores, np.zeros(items.shape, bool)
        dial = self.dial
        lists = dial_users(
            scored.unseen(),
            scored.users,
            dial.outside,
            options.top_k,
            dial.options.discovery if discovery is None else discovery,
            dial.options.seed,
            np.array([2 * dial.side_names.index(label) - 1]) if label in dial.side_names else None,
            None if options.diversify == "none" else choose,
        )
        return lists.items, lists.scores, lists.opposite

    def _reasons(self, scored: Scored, items: np.ndarray, most: int) -> list[list[Any]]:
        explained = (each[items >= 0].tolist() for each in self.ranker.explain(scored, items, most))
        ids = self._source_ids
        return [
            [(ids[at], part) for at, part in zip(sources, parts, strict=True) if at >= 0]
            + [(None, rest)]
            for sources, parts, rest in zip(*explained, strict=True)
        ]

    def _flags(self, items: Items) -> np.ndarray | None:
        if items is None:
            return None
        if not isinstance(items, ItemSet):
            return self.item_set(items).flags
        if items.catalogue is not self.catalogue:
            raise InputError("This item set is of another model. Make it again with item_set.")
        return items.flags

    def _numbers(self, ids: Iterable[Any]) -> np.ndarray:
        """As `Catalogue.numbers`, which builds a hash table of all items at every call."""
        known, ids = self._number_of, list(ids)
        numbers = np.fromiter(map(known.get, ids, repeat(-1)), np.int32, len(ids))
        for at in np.flatnonzero(numbers < 0).tolist():
            numbers[at] = known.get(_text(ids[at]), -1)
        return numbers

    @cached_property
    def _number_of(self) -> dict[Any, int]:
        forms = (matching_text(self.catalogue.ids).to_pylist(), self._item_ids)
        return {each: number for form in forms for number, each in enumerate(form)}

    @cached_property
    def _item_ids(self) -> list[Any]:
        return self.catalogue.ids.to_pylist()

    @cached_property
    def _source_ids(self) -> list[Any]:
        return self._item_ids if self.neighbour_ids is None else self.neighbour_ids.to_pylist()

    @cached_property
    def _softened_items(self) -> SoftenedItems:
        assert self.softening is not None
        return self.softening.items(self.catalogue.ids)


def load_local_model(path: AnyPath) -> LocalModel:
    """Open a saved recommender without Spark, to make one user's list at a time.

    It reads only model.json and arrays.npz, and never the table of the users' ratings.

    Args:
        path: a local folder that `Recommender.save` wrote, or the result folder of a job.

    Example:
        model = polarspark.load_local_model("out/model")
        model.recommend(ratings={3: 5, 6: 4}, k=10, discovery=0.3)
    """
    return LocalModel(**model_format.read(None, path).parts)


def _text(item: Any) -> str:
    text = str(item)
    return re.sub(WHOLE_AS_FLOAT, r"\1", text) if text.endswith(".0") else text
