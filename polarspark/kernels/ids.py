"""Ids of any type, as text and as hashes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def as_text(ids: pa.Array) -> pa.Array:
    """Ids in the form in which they are hashed and ordered."""
    if pa.types.is_binary(ids.type) or pa.types.is_large_binary(ids.type):
        return pa.array([value.hex() for value in ids.to_pylist()], pa.string())
    return ids.cast(pa.string())


def hash_ids(ids: pa.Array) -> np.ndarray:
    return pd.util.hash_array(as_text(ids).to_numpy(zero_copy_only=False), categorize=False)


WHOLE_AS_FLOAT = r"^(\d+)\.0$"  # pandas writes 7 as 7.0 beside an empty cell


def matching_text(ids: pa.Array) -> pa.Array:
    """The text by which ids match across tables."""
    return pc.replace_substring_regex(as_text(ids), WHOLE_AS_FLOAT, r"\1")
