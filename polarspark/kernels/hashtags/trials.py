"""One fold of an evaluation: fit on some posts, and rank tags for others whose tags are hidden."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags import published as published
from polarspark.kernels.hashtags.corpus import Encoder
from polarspark.kernels.hashtags.metrics import hits
from polarspark.kernels.hashtags.suggester import Suggester, best_tags, learn
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import HashtagTrialOptions, MethodOptions


class Setting(NamedTuple):
    """0 or "none" stands where a method has no such parameter."""

    method: str
    factors: int = 0
    neighbours: int = 0
    widen: str = "none"


class Trial(NamedTuple):
    setting: Setting
    hits: np.ndarray  # test posts by ranks
    suggested: Tokens


def fits(options: HashtagTrialOptions) -> list[Setting]:
    """The settings that need a fit of their own; neighbours and graphs vary within one."""
    return [
        Setting(method, factors)
        for method in dict.fromkeys(options.method)
        for factors in (dict.fromkeys(options.factors) if method.endswith("nmf") else [0])
    ]


class Fold:
    """Even the vocabulary comes from the training posts alone."""

    def __init__(self, words: Tokens, tags: Tokens, train: np.ndarray, test: np.ndarray) -> None:
        self.encoder = Encoder.fit(words.take(train), tags.take(train))
        self.train = self.encoder.encode(words.take(train), tags.take(train))
        asked = self.encoder.encode(words.take(test), tags.take(test))
        self.queries, self.answers = asked.without_tags(), asked.tags
        self.space = published.WordSpace(self.encoder, self.train.terms)
        self._links: dict[str, sparse.csr_matrix] = {}

    def trials(self, fit: Setting, options: HashtagTrialOptions) -> Iterator[Trial]:
        chosen = {"method": fit.method, "factors": fit.factors or 1, "seed": options.seed}
        how, k = MethodOptions.checked(chosen), options.top_k
        learned = learn(self.encoder, self.train, how)
        model = Suggester(how, self.encoder, self.train.terms, self.train.tags, [], learned)
        if not isinstance(model.scorer, published.Voting):
            yield self._trial(fit, _stack(model.rank(b, k)[0] for b in self.queries.batches()), k)
            return
        search, most = model.scorer.search, max(options.neighbours)
        nearest = _stack(search.nearest(batch, most) for batch in self.queries.batches())
        popular = model.popular[np.zeros(len(self.queries), int)]
        for n, widen in product(sorted({*options.neighbours}), dict.fromkeys(options.widen)):
            votes = published.vote(nearest, n, self.train.tags, self._links_of(widen))
            best = best_tags(votes, self.queries.tags, popular, k)
            yield self._trial(fit._replace(neighbours=n, widen=widen), best, k)

    def _links_of(self, widen: str) -> sparse.csr_matrix:
        if widen not in self._links:
            words = self.space.vectors(self.train.terms)
            self._links[widen] = published.tag_links(widen, words, self.train.tags)
        return self._links[widen]

    def _trial(self, setting: Setting, best: sparse.csr_matrix, k: int) -> Trial:
        suggested = Tokens(self.encoder.tags, best.indices, best.indptr)
        return Trial(setting, hits(best, self.answers, k), suggested)


def _stack(blocks: Iterator[sparse.csr_matrix]) -> sparse.csr_matrix:
    return sparse.vstack(list(blocks), format="csr")
