"""All that is done around any scorer, once: cold users, new items, masking, explanations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from polarspark.kernels.recommend.scorers import Matrix, Scorer, dense
from polarspark.kernels.similarity import row_blocks
from polarspark.kernels.top_k import top_k
from polarspark.kernels.users import Users

PROFILES_AT_A_TIME = 8192


@dataclass(frozen=True)
class Scored:
    """A block of users, small enough that all their scores fit in the cache or near it."""

    rows: Any  # a slice or numbers, of the users that were given
    users: Users
    profiles: Matrix
    cold: np.ndarray  # the model knows nothing of them, so their scores are the hotlist's
    scores: np.ndarray

    def unseen(self) -> np.ndarray:
        """The scores, with -inf from now on for what each user has rated."""
        rows = np.repeat(np.arange(len(self.users)), self.users.counts)
        items = self.users.ratings.indices
        if self.scores.shape[1] < self.users.ratings.shape[1]:  # the rest was pruned
            rows, items = (each[items < self.scores.shape[1]] for each in (rows, items))
        self.scores[rows, items] = -np.inf
        return self.scores


@dataclass(frozen=True)
class Ranker:
    """Items are numbered in the order of the hotlist, so a tie goes to the better liked.

    Without a scorer everyone gets the hotlist. The last items of the fit may be unrated: each row
    of `borrowed` gives one of them a weighted mean of the scores of rated items. Items that came
    after the fit score 0. Reported scores are `offset + stretch * score`, which is how predictions
    get back to the ratings' own scale.
    """

    scorer: Scorer | None
    hotlist: np.ndarray
    borrowed: sparse.csr_matrix | None = None
    offset: float = 0.0
    stretch: float = 1.0

    @property
    def n_items(self) -> int:
        return len(self.hotlist)

    def score(self, users: Users) -> Iterator[Scored]:
        for start in range(0, len(users), PROFILES_AT_A_TIME):
            some = users[start : start + PROFILES_AT_A_TIME]
            profiles = self.profiles(some)
            for rows in row_blocks(len(some), self.n_items):
                place = slice(start + rows.start, start + rows.stop)
                yield Scored(place, some[rows], profiles[rows], *self.scores(profiles[rows]))

    def profiles(self, users: Users) -> Matrix:
        return self.scorer.profile(users) if self.scorer else np.zeros((len(users), 0), np.float32)

    def scores(self, profiles: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Which of these users are cold, and users by items."""
        cold = np.asarray(abs(profiles).sum(axis=1)).ravel() == 0
        if self.scorer is None:
            return cold, np.tile(self.hotlist, (len(cold), 1))
        scores = self.widened(dense(profiles @ self.scorer.weights))
        scores[cold] = self.hotlist
        return cold, scores

    def reported(self, scores: np.ndarray, cold: np.ndarray) -> np.ndarray:
        return np.where(cold, scores, self.offset + self.stretch * scores.astype(np.float64))

    def widened(self, scores: np.ndarray) -> np.ndarray:
        """From a column for each of the scorer's items to one for every item."""
        if scores.shape[1] < self.n_items:
            scores = np.pad(scores, ((0, 0), (0, self.n_items - scores.shape[1])))
        if self.borrowed is not None:
            first, end = self._borrowers
            scores[:, first:end] = (self.borrowed @ scores[:, :end].T).T
        return scores

    @property
    def _borrowers(self) -> tuple[int, int]:
        """The first item that borrows its score, and the one after the last."""
        count, end = (0, self.n_items) if self.borrowed is None else self.borrowed.shape
        return end - count, end

    def _lenders(self, items: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The scorer's own items behind `items`, and a matrix that mixes those into these."""
        first_new, end = self._borrowers
        own = (items >= 0) & (items < min(width, first_new))
        new = (items >= first_new) & (items < end)
        lenders, mix = items[own], np.eye(len(items), dtype=np.float32)[own]
        if self.borrowed is not None and new.any():
            loans = self.borrowed[items[new] - first_new][:, :width].tocoo()
            lent = np.zeros((loans.nnz, len(items)), np.float32)
            lent[np.arange(loans.nnz), np.flatnonzero(new)[loans.row]] = loans.data
            lenders, mix = np.r_[lenders, loans.col], np.vstack([mix, lent])
        return lenders, mix

    def explain(
        self, block: Scored, items: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each user and listed item: the `most` sources that add most to its score, padded
        with -1; what each adds; and what everything else adds.
        """
        sources = np.full((*items.shape, most), -1)
        parts, rest = np.zeros(sources.shape), np.zeros(items.shape)
        rest[block.cold] = self.hotlist[items[block.cold]]
        for row in np.flatnonzero(~block.cold):
            assert self.scorer is not None
            lenders, mix = self._lenders(items[row], self.scorer.weights.shape[1])
            one = slice(row, row + 1)
            named, added = self.scorer.explain(block.users[one], block.profiles[one], lenders)
            added = (added @ mix).T * np.float32(self.stretch)
            best, values = top_k(np.where(added > 0, added, -np.inf), most)
            sources[row, :, : best.shape[1]] = np.where(best >= 0, named[best], -1)
            parts[row, :, : best.shape[1]] = np.where(best >= 0, values, 0)
            rest[row] = self.offset + added.sum(axis=1) - parts[row].sum(axis=1)
        return sources, parts, rest

    def similar(self, items: np.ndarray) -> np.ndarray:
        """These items by all items. One that the model does not know (-1) is like none."""
        if self.scorer is None:
            alike = np.zeros((len(items), self.n_items), np.float32)
        else:
            lenders, mix = self._lenders(items, self.scorer.weights.shape[1])
            alike = self.widened(sparse.csr_matrix(mix.T) @ self.scorer.similar(lenders))
        known = np.flatnonzero(items >= 0)
        alike[known, items[known]] = -np.inf
        return alike
