"""Each user's setting of the discovery dial."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from polarspark.kernels.ids import hash_ids, matching_text
from polarspark.kernels.sparse import find_sorted


@dataclass(frozen=True)
class Dials:
    """`keys` are the sorted hashes of the users who have a setting of their own."""

    default: float
    keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    settings: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_users(cls, default: float, ids: pa.Array, settings: np.ndarray) -> "Dials":
        keys = hash_ids(matching_text(ids))
        order = np.argsort(keys)
        return cls(default, keys[order], settings[order])

    def without(self, ids: pa.Array) -> "Dials":
        kept = ~np.isin(self.keys, hash_ids(matching_text(ids)))
        return Dials(self.default, self.keys[kept], self.settings[kept])

    def of(self, ids: pa.Array) -> np.ndarray:
        if not len(self.keys):
            return np.full(len(ids), self.default)
        places = find_sorted(self.keys, hash_ids(matching_text(ids)))
        return np.where(places >= 0, self.settings[places], self.default)
