"""Each tag's nearest tags, exactly, without pairing posts.

The mean cosine between two tags' posts is the dot product of their mean unit vectors.
"""

import numpy as np
from scipy import sparse

from polarspark.kernels.similarity import nearest
from polarspark.kernels.sparse import column_sums, keep_entries, row_of_entries, top_per_row

BLOCK_CELLS = 2**22
DENSE_CELLS = 2**25
# A word that this share of the tags use is cheaper to multiply dense than sparse.
DENSE_SHARE = 0.07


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
    tail_columns = tail.T.tocsr()
    blocks = []
    for start in range(0, n, step := max(BLOCK_CELLS // n, 1)):
        block = head[start : start + step] @ head.T
        block += (tail[start : start + step] @ tail_columns).toarray()
        np.fill_diagonal(block[:, start:], 0)
        blocks.append(nearest(np.minimum(block, 1, out=block), k, max(threshold, 1e-9)))
    return sparse.vstack(blocks, format="csr")


def companions(post_tags: sparse.csr_matrix, k: int) -> sparse.csr_matrix:
    """Tags by tags: the `k` tags that share most posts with each, and how many."""
    shared = (post_tags.T @ post_tags).tocsr()
    return top_per_row(keep_entries(shared, row_of_entries(shared) != shared.indices), k)
