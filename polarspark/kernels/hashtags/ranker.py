"""The default method: candidates from many sources, re-ranked by a network fitted on the posts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polarspark.kernels.hashtags.candidates import Candidates
from polarspark.kernels.hashtags.corpus import Encoder, Posts
from polarspark.kernels.hashtags.features import features
from polarspark.kernels.hashtags.index import TagIndex
from polarspark.kernels.hashtags.metrics import twin_groups
from polarspark.kernels.hashtags.neural_net import Network, fit_network
from polarspark.kernels.sparse import keep_entries

# The network learns from about this many posts, each scored by an index that lacks it.
LESSONS = 16_000
MOST_FOLDS = 8
SHARE_WITH_OWN_TAG = 0.2


@dataclass(frozen=True)
class TagRanker:
    index: TagIndex
    network: Network

    def score(self, posts: Posts) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Posts by tags, and posts by their nearest indexed posts."""
        candidates = Candidates(self.index, posts)
        scores = self.network.scores(features(self.index, candidates), candidates.filled)
        listed = candidates.blend
        parts = scores[candidates.filled], listed.indices, listed.indptr
        return sparse.csr_matrix(parts, shape=listed.shape), candidates.neighbours


def fit_ranker_network(encoder: Encoder, posts: Posts, seed: int) -> Network:
    """Cross-fitting: one fold of a large corpus is enough, and a small one uses them all."""
    n_folds = max(MOST_FOLDS if len(posts) < 3 * LESSONS else 5, len(posts) // LESSONS)
    fold = twin_groups(posts.words, seed) % n_folds
    random = np.random.default_rng(seed)
    lessons, n_asked = [], 0
    for held in np.unique(fold):
        rest, asked = np.flatnonzero(fold != held), np.flatnonzero(fold == held)[: 2 * LESSONS]
        index = TagIndex(encoder, posts.terms[rest], posts.tags[rest])
        lessons += [_lesson(index, batch, random) for batch in posts.take(asked).batches()]
        if (n_asked := n_asked + len(asked)) >= 0.6 * LESSONS:
            break
    inputs, filled, true = (np.concatenate(part) for part in zip(*lessons, strict=True))
    return fit_network(inputs, filled, true, seed)


def _lesson(
    index: TagIndex, posts: Posts, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some posts keep one of several tags, as a post that asks for more of them would."""
    n_tags = np.diff(posts.tags.indptr)
    shows = np.flatnonzero((n_tags > 1) & (random.random(len(posts)) < SHARE_WITH_OWN_TAG))
    shown = np.zeros(posts.tags.nnz, bool)
    shown[posts.tags.indptr[shows] + random.integers(n_tags[shows])] = True
    own = keep_entries(posts.tags, shown)
    candidates = Candidates(index, Posts(posts.words, posts.terms, own))
    true = candidates.read(posts.tags).reshape(candidates.tags.shape) > 0
    useful = true.any(axis=1)
    return features(index, candidates)[useful], candidates.filled[useful], true[useful]
