"""Small inputs with a known truth, and the worked example of Amer-Yahia's lectures."""

import numpy as np
from scipy import sparse

from polarspark.kernels.users import Users

X = np.nan
LECTURE = np.array(  # users A to D by HP1, HP2, HP3, TW, SW1, SW2, SW3, from 1 to 5
    [[4, X, X, 5, 1, X, X], [5, 5, 4, X, X, X, X], [X, X, X, 2, 4, 5, X], [X, 3, X, X, X, X, 3]]
)


def as_users(centred):
    """A dense matrix with NaN for no rating."""
    rows, columns = np.nonzero(~np.isnan(centred))
    values = centred[rows, columns].astype(np.float32)
    keys = np.arange(len(centred), dtype=np.uint64)
    return Users(sparse.csr_matrix((values, (rows, columns)), centred.shape), keys)


def random_ratings(seed, users=60, items=40, density=0.3):
    rng = np.random.default_rng(seed)
    ratings = rng.integers(-2, 3, (users, items)) / 2
    return np.where(rng.random(ratings.shape) < density, ratings, np.nan)


def by_user(lists, *columns):
    """Each user's rows in order of rank, as tuples of `columns` (or just the item)."""
    result = {}
    for row in sorted(lists.collect(), key=lambda row: row.rank):
        result.setdefault(row[0], []).append(tuple(row[c] for c in columns) or row.item_id)
    return result
