"""What every post goes through, whatever its format: markup, retweets, language and limits."""

import html
import re
from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.io.table import row_counts
from polarspark.io.table.cells import mask
from polarspark.io.table.typed_table import reject
from polarspark.options.posts import PostsOptions

MAX_POST_CHARS = 100_000
MAX_TAGS_PER_POST = 1000
RETWEET = "skipped retweet"
OTHER_LANGUAGE = "skipped other language"
TOO_LONG = f"skipped post of over {MAX_POST_CHARS:,} characters"
TOO_MANY_TAGS = f"skipped post with over {MAX_TAGS_PER_POST:,} hashtags"

Purpose = Literal["posts", "queries", "tags"]
"""Queries may be empty. For "tags", a post without any is only counted, so a stub of it is kept."""
STUB_CHARS = 32

# A post is worth having without its id or its time.
_FORGIVEN = pa.array(["post_id was rounded by a spreadsheet", "created_at is not a time"])
_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$"
_NO_LANGUAGE = r"^(|und|unknown|na|null|none|zxx|q[a-z]{2})$"
_ENTITY = r"&#?\w{1,32};"
_RETWEET_PREFIX = r"^\s*RT\s+@[\w.-]+:?\s*"


def clean(table: pa.Table, options: PostsOptions, purpose: Purpose) -> pa.Table:
    """The same rows without `is_retweet`, some with a new `reason`."""
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    reason = columns["reason"]
    reason = pc.if_else(pc.is_in(reason, _FORGIVEN), None, reason)
    unreadable = pc.and_(reason.is_valid(), pc.invert(pc.starts_with(reason, "skipped ")))

    text = columns["text"].fill_null("")
    too_long = mask(pc.greater(pc.binary_length(text), MAX_POST_CHARS))
    if too_long.any():
        too_long = mask(pc.greater(pc.utf8_length(text), MAX_POST_CHARS))
        text = pc.if_else(too_long, "", text)
    text = _rewrite(text, pc.match_substring_regex(text, "^<p[ >]"), _without_html)
    text = _rewrite(text, pc.match_substring_regex(text, _ENTITY), _decoded)
    prefixed = pc.match_substring_regex(text, _RETWEET_PREFIX)
    if options.retweets == "drop":
        reason = reject(reason, mask(prefixed) | _is_set(columns.get("is_retweet"), table), RETWEET)
    else:
        text = _rewrite(text, prefixed, _without_retweet_marks)
    reason = reject(reason, too_long, TOO_LONG)
    reason = reject(reason, _has_too_many_tags(text), TOO_MANY_TAGS)
    if purpose != "queries":
        blank = pc.or_(pc.equal(pc.binary_length(text), 0), pc.utf8_is_space(text))
        reason = reject(reason, mask(blank), row_counts.empty("text"))
    if purpose == "tags":
        signed = pc.match_substring_regex(text, "[#＃]")
        text = pc.if_else(signed, text, pc.utf8_slice_codeunits(text, 0, STUB_CHARS))

    if "lang" in columns:
        columns["lang"] = _language(columns["lang"])
        if options.language:
            wanted = _language(pa.array(options.language))
            other = pc.and_not(columns["lang"].is_valid(), pc.is_in(columns["lang"], wanted))
            reason = reject(reason, mask(other), OTHER_LANGUAGE)
    label = pa.array([""]).take(np.zeros(len(table), int))
    if "post_id" in columns:
        columns["post_id"] = _without_rounded(columns["post_id"])
        # Of a post that was read and set aside only the id is kept: the rest names its author.
        ids = pc.if_else(reason.is_valid(), columns["post_id"], None).cast(pa.string())
        label = pc.replace_substring_regex(ids, "^.*/", "").fill_null("")
    row = pc.if_else(unreadable.fill_null(False), columns["row"], label)
    columns.pop("is_retweet", None)
    return pa.table(columns | {"text": text, "reason": reason, "row": row})


def _rewrite(text: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    changed = [change(each) for each in text.filter(where).to_pylist()]
    return pc.replace_with_mask(text, where, pa.array(changed, text.type)) if changed else text


def _without_html(text: str) -> str:
    lines = re.sub(r"<(?:br|/p|/li|/blockquote)\s*/?>", "\n", text)
    return re.sub(r"<[^<>]*>", "", lines).strip()


def _decoded(text: str) -> str:
    """Only entities that end in `;`: `html.unescape` alone would also spoil `this&nothing`."""
    return re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), text)


def _without_retweet_marks(text: str) -> str:
    """The original is not to be had, so the word that the ellipsis cut goes too."""
    text = re.sub(_RETWEET_PREFIX, "", text).rstrip()
    return text[: text.rfind(" ") + 1].rstrip() if text.endswith(("…", "...")) else text


def _is_set(flags: pa.Array | None, table: pa.Table) -> np.ndarray:
    """A column that says true, or gives the id of an original."""
    if flags is None:
        return np.zeros(len(table), bool)
    return mask(pc.match_substring_regex(flags.cast(pa.string()), r"^(?i:true|t|yes|[1-9].*)$"))


def _has_too_many_tags(text: pa.Array) -> np.ndarray:
    found = mask(pc.greater(pc.binary_length(text), 2 * MAX_TAGS_PER_POST)).copy()
    signs = pc.count_substring_regex(text.filter(pa.array(found)), r"[#＃][^\s#＃]")
    found[found] = signs.to_numpy() > MAX_TAGS_PER_POST
    return found


def _language(codes: pa.Array) -> pa.Array:
    """`en-GB` is `en`; Twitter's codes for "undetermined" are null."""
    distinct = pc.dictionary_encode(codes)
    lower = pc.utf8_lower(pc.utf8_normalize(distinct.dictionary, "NFKC"))
    main = pc.replace_substring_regex(lower, r"(?s)^\PL*(\pL*).*", r"\1")
    return pc.if_else(pc.match_substring_regex(main, _NO_LANGUAGE), None, main).take(
        distinct.indices
    )


def _without_rounded(ids: pa.Array) -> pa.Array:
    if pa.types.is_floating(ids.type):
        return pc.if_else(pc.greater(pc.abs(ids), 2.0**53), None, ids)
    if pa.types.is_string(ids.type):
        return pc.if_else(pc.match_substring_regex(ids, _ROUNDED), None, ids)
    return ids
