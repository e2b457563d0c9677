"""Who wrote a post, whom it repeats and whom it mentions: what places an author on a side."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.io.posts.records import RETWEET_PREFIX
from polarspark.io.table.cells import mask

ROUNDED_ID = r"^\d([.,]\d+)?[eE]\+\d+$"

_NO_NAME = r"^(|NA|N/A|nan|NaN|null|NULL|None|\\N|\[deleted\])$"
_HANDLE = r"^(?P<handle>\w+(?:[.@-]\w+)*)"
_BEFORE_HANDLE = r"(?:^|[^\w/@＠])[@＠]"  # so that an e-mail address or a link mentions nobody


def names(cells: pa.Array) -> pa.Array:
    """Authors or labels without padding, and null where a cell stands for none."""
    distinct = pc.dictionary_encode(cells)
    bare = pc.utf8_trim_whitespace(distinct.dictionary)
    is_none = pc.match_substring_regex(bare, f"{_NO_NAME}|{ROUNDED_ID}")
    return pc.if_else(is_none, None, bare).take(distinct.indices)


def retweeted_accounts(text: pa.Array, given: pa.Array | None) -> pa.Array:
    """From `RT @name:`, or else from the input's own column."""
    (named,) = pc.extract_regex(text, RETWEET_PREFIX).flatten()
    return pc.utf8_lower(named if given is None else pc.coalesce(named, names(given)))


def mentions(text: pa.Array) -> pa.Array:
    """For each text, the handles in it, in lower case."""
    has_sign = pc.match_substring_regex(text, "[@＠]")
    marked = pc.replace_substring_regex(text.filter(has_sign), _BEFORE_HANDLE, "\0")
    after_signs = pc.list_slice(pc.split_pattern(marked, "\0"), 1)
    (handles,) = pc.extract_regex(after_signs.flatten(), _HANDLE).flatten()
    is_handle = mask(handles.is_valid())
    rows = np.flatnonzero(mask(has_sign))[pc.list_parent_indices(after_signs).to_numpy()]
    offsets = np.searchsorted(rows[is_handle], np.arange(len(text) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pc.ascii_lower(handles.drop_null()))
