"""Who wrote a post, whom it repeats and whom it mentions: what places an author on a side."""

import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.io.posts.records import RETWEET_PREFIX
from polarspark.io.table.cells import mask

ROUNDED_ID = r"^\d([.,]\d+)?[eE]\+\d+$"

_NO_NAME = r"^(|NA|N/A|nan|NaN|null|NULL|None|\\N|\[deleted\])$"
_HANDLE = r"^(?P<handle>\w+(?:[.@-]\w+)*)"
# After one of these, an @ is part of an e-mail address or a link, and mentions nobody.
_JOINS_THE_SIGN = np.frombuffer(f"{string.ascii_letters}{string.digits}_/@".encode(), np.uint8)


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
    after_signs, rows = _after_signs(text)
    (handles,) = pc.extract_regex(after_signs, _HANDLE).flatten()
    rows = rows[mask(handles.is_valid())]
    offsets = np.searchsorted(rows, np.arange(len(text) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pc.ascii_lower(handles.drop_null()).cast(text.type))


def _after_signs(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The text from each @ that may start a mention up to the next, and the row that it is in.

    Looking through the bytes is several times as fast as a regular expression.
    """
    text = pc.replace_substring(text.fill_null(""), "＠", "@").cast(pa.large_string())
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int64, len(text) + 1)
    characters = np.frombuffer(data, np.uint8, ends[-1])
    signs = np.flatnonzero(characters == ord("@"))
    rows = np.searchsorted(ends, signs, side="right") - 1
    is_free = (signs == ends[rows]) | ~np.isin(characters[signs - 1], _JOINS_THE_SIGN)
    signs, rows = signs[is_free], rows[is_free]
    stops = np.minimum(np.append(signs[1:], ends[-1]), ends[rows + 1])
    cuts = np.append(np.column_stack([signs + 1, stops]), ends[-1])
    parts = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)
    return parts[::2], rows
