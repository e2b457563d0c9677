"""Each tag's nearest tags, exactly, without pairing posts.

The mean cosine between two tags' posts is the dot product of their mean unit vectors.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from polarspark.kernels.sparse import column_sums, keep_entries, row_of_entries, top_per_row

TILE = 2048
DENSE_CELLS = 2**25
# A word that this share of the tags use is cheaper to multiply dense than sparse.
DENSE_SHARE = 0.06


def nearest_rows(vectors: sparse.csr_matrix, k: int, threshold: float) -> sparse.csr_matrix:
    """Rows by rows: the `k` largest dot products of each row that reach `threshold`."""
    n = vectors.shape[0]
    if n == 0:
        return sparse.csr_matrix((0, 0), dtype=np.float32)
    vectors = vectors.astype(np.float32)
    use = column_sums(vectors)
    common = np.argsort(-use, kind="stable")[: DENSE_CELLS // n]
    common = common[use[common] >= DENSE_SHARE * n]
    head = vectors[:, common].toarray()
    tail = keep_entries(vectors, ~np.isin(np.arange(len(use)), common)[vectors.indices])
    tiles = [slice(start, start + TILE) for start in range(0, n, TILE)]
    best = [sparse.csr_matrix((len(head[tile]), n), dtype=np.float32) for tile in tiles]

    def keep_best(rows: int, columns: int, found: sparse.csr_matrix) -> None:
        cells = found.data, found.indices + tiles[columns].start, found.indptr
        best[rows] = top_per_row(best[rows] + sparse.csr_matrix(cells, best[rows].shape), k)

    tails = [tail[tile].T.tocsr() for tile in tiles]

    def compare(pair: tuple[int, int]) -> sparse.csr_matrix:
        i, j = pair
        block = head[tiles[i]] @ head[tiles[j]].T + (tail[tiles[i]] @ tails[j]).toarray()
        if i == j:
            np.fill_diagonal(block, 0)
        at = np.flatnonzero(block >= max(threshold, 1e-9))
        cells = np.minimum(block.ravel()[at], 1), np.divmod(at, block.shape[1])
        return sparse.csr_matrix(cells, block.shape)

    with ThreadPoolExecutor(2) as threads:  # one tile's sparse product beside another's dense one
        for j in range(len(tiles)):
            pairs = [(i, j) for i in range(j + 1)]  # the products are symmetric
            for i, found in enumerate(threads.map(compare, pairs)):
                keep_best(i, j, found)
                if i != j:
                    keep_best(j, i, found.T.tocsr())
    return sparse.vstack(best, format="csr")


def companions(post_tags: sparse.csr_matrix, k: int) -> sparse.csr_matrix:
    """Tags by tags: the `k` tags that share most posts with each, and how many."""
    shared = (post_tags.T @ post_tags).tocsr()
    return top_per_row(keep_entries(shared, row_of_entries(shared) != shared.indices), k)
