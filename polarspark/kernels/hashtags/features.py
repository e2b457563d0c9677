"""The evidence for each candidate tag, as the numbers that the ranker weighs."""

import numpy as np

from polarspark.kernels.hashtags.candidates import CANDIDATES, Candidates
from polarspark.kernels.hashtags.index import TagIndex
from polarspark.kernels.hashtags.terms import WORD
from polarspark.kernels.sparse import presence, rank_in_row, row_of_entries

Features = dict[str, np.ndarray]
N_KINDS = 3
# Posts' worth of background that each tag's word counts are smoothed with.
SMOOTHING = 200


def features(index: TagIndex, candidates: Candidates) -> np.ndarray:
    """Posts by candidates by features. The first feature is the first stage's own score."""
    found = _of_tags(index, candidates) | _of_neighbours(index, candidates)
    found |= _of_terms(index, candidates)
    stacked = np.array(list(found.values()), np.float32).T
    return stacked.reshape(*candidates.tags.shape, len(found))


def _of_tags(index: TagIndex, candidates: Candidates) -> Features:
    tags = candidates.tags.ravel()
    n_posts = np.maximum(index.tag_posts[tags], 1)
    return {
        "blend": np.log(candidates.read(candidates.blend) + 0.01),
        "popularity": np.log(n_posts),
        "rarity": 1 / n_posts,
        "post length": candidates.per_post(np.log1p(np.diff(candidates.vectors.indptr))),
        "usual length": np.log1p(index.tag_terms[tags] / n_posts),
        "sameness": np.log(index.centroid_norms[tags] / n_posts + 0.01),
        "linked": np.log(candidates.read(candidates.linked) + 0.001),
        "linked to own": np.sqrt(candidates.read(candidates.linked_to_own)),
        "spelled": candidates.read(candidates.spelled),
        "name covered": candidates.read(presence(candidates.vectors) @ index.names),
        "name weight": candidates.read(candidates.vectors @ index.names),
    }


def _of_neighbours(index: TagIndex, candidates: Candidates) -> Features:
    neighbours = candidates.neighbours
    their_tags = index.post_tags[neighbours.indices]
    voter = row_of_entries(their_tags)
    found, slots = candidates.locate(row_of_entries(neighbours)[voter], their_tags.indices)
    voter = voter[found]
    cosine = neighbours.data[voter]
    votes = {
        f"votes {power}": np.log(
            candidates.total(slots, candidates.vote_shares(power)[voter]) + 0.003
        )
        for power in (0, 2, 5)
    }
    n_posts = index.tag_posts[candidates.tags.ravel()]
    return votes | {
        "votes of ten": np.sqrt(candidates.total(slots, rank_in_row(neighbours)[voter] < 10)),
        "split votes": np.sqrt(
            candidates.total(slots, cosine**2 / np.diff(their_tags.indptr)[voter])
        ),
        "share of its posts": np.sqrt(candidates.total(slots, cosine) / (n_posts + 1)),
        "nearest": candidates.largest(slots, cosine),
    }


def term_evidence(
    index: TagIndex, candidates: Candidates
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each meeting of a post's term with a candidate tag in the index.

    Returns the entry of `candidates.vectors`, the slot, and the number of posts with both.
    """
    terms, post = candidates.vectors.indices, row_of_entries(candidates.vectors)
    rare = index.sparse_counts[terms]
    entry = row_of_entries(rare)
    found, slots = candidates.locate(np.repeat(post, np.diff(rare.indptr)), rare.indices)

    common = np.flatnonzero(index.dense_row[terms] >= 0)
    cells = index.dense_row[terms[common], None] * index.n_tags + candidates.tags[post[common]]
    counts = index.dense_counts.ravel()[cells.ravel()]
    met = np.flatnonzero(counts > 0)
    row, place = np.divmod(met.astype(np.int32), CANDIDATES)
    return (
        np.concatenate([entry[found], common[row]]),
        np.concatenate([slots, post[common][row] * CANDIDATES + place]),
        np.concatenate([rare.data[found], counts[met]]),
    )


def _of_terms(index: TagIndex, candidates: Candidates) -> Features:
    vectors, tags, total = candidates.vectors, candidates.tags.ravel(), candidates.total
    terms, post = vectors.indices, row_of_entries(vectors)
    kinds, n_posts = index.encoder.terms.kinds[terms], index.tag_posts[tags]
    entry, slots, both = term_evidence(index, candidates)
    kind_slots = slots + (kinds.astype(np.int64) * len(tags))[entry]

    def by_kind(values: np.ndarray) -> np.ndarray:
        return np.bincount(kind_slots, values, N_KINDS * len(tags)).reshape(N_KINDS, -1)

    def post_sum(values: np.ndarray) -> np.ndarray:
        return candidates.per_post(np.bincount(post, values, vectors.shape[0]))

    products = (vectors.data * index.weights[terms])[entry] * both
    cosines = by_kind(products) / index.centroid_norms[tags]
    plain = index.idf[terms] ** 2 * (kinds == WORD)
    word_cosine = total(slots, plain[entry] * both) / index.word_centroid_norms[tags]

    # Naive Bayes with Dirichlet smoothing: every term pays `unmet`, and a met one earns `lift`.
    with_term = index.term_posts[terms][entry]
    lift = np.log1p(both * np.float32(index.n_posts / SMOOTHING) / with_term)
    unmet = np.log(SMOOTHING / (SMOOTHING + n_posts))
    lifts, scale = by_kind(lift), np.sqrt(candidates.per_post(np.diff(vectors.indptr)) + 1)
    weight = vectors.data[entry]
    given_term = both / (with_term + 2)
    overlap = given_term * both / (n_posts + 2)[slots]

    found = {
        "word centroid": word_cosine / (np.sqrt(post_sum(plain)) + 1e-6),
        "weighted bayes": total(slots, lift * weight) / (post_sum(vectors.data) + 1e-6) + unmet,
        "surest term": total(slots, (given_term * given_term) ** 2) ** 0.125,
        "given terms": np.log(total(slots, given_term) + 0.01),
        "overlap": np.sqrt(total(slots, overlap)),
        "best overlap": total(slots, overlap * overlap) ** 0.25,
        "terms met": total(slots, weight * weight),
    }
    for kind in range(N_KINDS):
        found[f"centroid {kind}"] = np.sqrt(cosines[kind])
        found[f"bayes {kind}"] = (lifts[kind] + unmet * post_sum(kinds == kind)) / scale
    return found
