"""What every post goes through, whatever its format: markup, retweets, language and limits."""

import html
import re
from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.io.formats.decoding import contains
from polarspark.io.formats.json_records import NOT_WHOLE
from polarspark.io.posts import authors
from polarspark.io.posts.languages import language_codes
from polarspark.io.posts.records import RETWEET_PREFIX
from polarspark.io.table import row_counts
from polarspark.io.table.cells import mask
from polarspark.io.table.row_counts import OTHER_LANGUAGE, RETWEET
from polarspark.io.table.typed_table import reject
from polarspark.options.posts import PostsOptions

MAX_POST_CHARS = 100_000
MAX_TAGS_PER_POST = 1000
NOT_PUBLIC = "skipped post that is not public"
TOO_LONG = f"skipped post of over {MAX_POST_CHARS:,} characters"
TOO_MANY_TAGS = f"skipped post with over {MAX_TAGS_PER_POST:,} hashtags"
UNREADABLE_TIMES = "unreadable_times"

Purpose = Literal["posts", "queries", "tags", "sides"]
"""Queries may be empty. For "tags" and "sides", a post without a tag is only counted, so a stub of
it is kept. Authors are read only for "posts" and "sides"."""
STUB_CHARS = 32

_BAD_TIME = "created_at is not a time"
# A post is worth having without its id or its time.
_FORGIVEN = pa.array(["post_id was rounded by a spreadsheet", f"post_id {NOT_WHOLE}", _BAD_TIME])
_ENTITY = r"&#?\w{1,32};"
_SAYS = {
    "is_retweet": r"^(?i:true|t|y|yes|rt|retweet|[1-9].*)$",  # or gives the id of an original
    "post_type": r"(?i)^(retweet|repost)$|\b(retweeted|reposted)\b",
    "visibility": r"^(?i:private|direct|limited|followers|specified)$",
}


def clean(
    table: pa.Table, options: PostsOptions, purpose: Purpose, *, hide_files: bool
) -> pa.Table:
    """The same rows, some with a new `reason`, and with `mentions` if they have an author.

    With `hide_files`, only a row that needs mending keeps its `place`.
    """
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    has_bad_time = pc.equal(columns["reason"], _BAD_TIME).fill_null(False)
    reason = pc.if_else(pc.is_in(columns["reason"], _FORGIVEN), None, columns["reason"])

    text = columns["text"].fill_null("")
    too_long = mask(pc.greater(pc.binary_length(text), MAX_POST_CHARS))
    if too_long.any():
        too_long = mask(pc.greater(pc.utf8_length(text), MAX_POST_CHARS))
        text = pc.if_else(too_long, "", text)
    text = _without_markup(text)
    if "author_id" in columns:
        given = columns.get("retweeted_account")
        columns["retweeted_account"] = authors.retweeted_accounts(text, given)
    prefixed = pc.match_substring_regex(text, RETWEET_PREFIX)
    is_retweet = mask(prefixed) | _says(table, "is_retweet") | _says(table, "post_type")
    places_authors = bool(columns.keys() & {"author_id", "label"})
    if options.retweets == "keep" or places_authors:
        text = _rewrite(text, prefixed, _without_retweet_marks)

    unfit = {
        NOT_PUBLIC: _says(table, "visibility"),
        TOO_LONG: too_long,
        TOO_MANY_TAGS: _has_too_many_tags(text),
    }
    if "lang" in columns:
        columns["lang"] = language_codes(columns["lang"])
        if options.language:
            wanted = language_codes(pa.array(options.language))
            is_other = pc.and_not(columns["lang"].is_valid(), pc.is_in(columns["lang"], wanted))
            unfit[OTHER_LANGUAGE] = mask(is_other)
    if options.retweets == "drop":
        reason = reject(reason, is_retweet & ~unfit[NOT_PUBLIC], RETWEET)
    for why, where in unfit.items():
        reason = reject(reason, where, why)
    if purpose != "queries":
        blank = pc.or_(pc.equal(pc.binary_length(text), 0), pc.utf8_is_space(text))
        reason = reject(reason, mask(blank), row_counts.empty("text"))

    # A dropped retweet still tells its author's side, unless it is unfit in another way too.
    is_unfit = np.logical_or.reduce(list(unfit.values()))
    if is_unfit.any():
        text = pc.if_else(is_unfit, "", text)
    for name in columns.keys() & {"author_id", "label"}:
        columns[name] = pc.if_else(is_unfit, None, authors.names(columns[name]))
    if "author_id" in columns:
        columns["mentions"] = authors.mentions(text)
    if purpose in ("tags", "sides"):
        signed = pc.match_substring_regex(text, "[#＃]")
        text = pc.if_else(signed, text, pc.utf8_slice_codeunits(text, 0, STUB_CHARS))

    # Of a rejected post only the id is kept, and of an address only its end: the rest names people.
    row = pa.repeat("", len(table))
    if "post_id" in columns:
        columns["post_id"] = _without_rounded(columns["post_id"])
        ids = pc.if_else(reason.is_valid(), columns["post_id"], None).cast(pa.string())
        row = pc.replace_substring_regex(ids, "^.*/", "").fill_null("")
    if "place" in columns and hide_files:
        is_read = pc.match_substring_regex(reason, "^(skipped|empty) ").fill_null(True)
        columns["place"] = pc.if_else(is_read, None, columns["place"])
    return pa.table(
        columns | {"text": text, "reason": reason, "row": row, UNREADABLE_TIMES: has_bad_time}
    )


def _without_markup(text: pa.Array) -> pa.Array:
    if contains(text, "\\n"):  # twarc's CSV spells out its line breaks, and then has no real one
        is_spelled = pc.and_not(pc.match_substring(text, "\\n"), pc.match_substring(text, "\n"))
        text = pc.if_else(is_spelled, pc.replace_substring_regex(text, r"(\\r)?\\n", "\n"), text)
    text = _rewrite(text, pc.match_substring_regex(text, "^<p[ >]"), _without_html)
    return _rewrite(text, pc.match_substring_regex(text, _ENTITY), _decoded)


def _rewrite(text: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    changed = [change(each) for each in text.filter(where).to_pylist()]
    return pc.replace_with_mask(text, where, pa.array(changed, text.type)) if changed else text


def _without_html(text: str) -> str:
    lines = re.sub(r"<(?:br|/p|/li|/blockquote)\s*/?>", "\n", text)
    return re.sub(r"<[^<>]*>", "", lines).strip()


def _decoded(text: str) -> str:
    """Only entities that end in `;`: `html.unescape` alone would also spoil `this&nothing`."""
    if text.count("&") == text.count("&amp;"):  # most are, and this is many times as fast
        return text.replace("&amp;", "&")
    return re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), text)


def _without_retweet_marks(text: str) -> str:
    """The original is not to be had, so the word that the ellipsis cut goes too."""
    text = re.sub(RETWEET_PREFIX, "", text).rstrip()
    return text[: text.rfind(" ") + 1].rstrip() if text.endswith(("…", "...")) else text


def _says(table: pa.Table, name: str) -> np.ndarray:
    """Where the column, if there is one, marks a retweet or a post that is not public."""
    if name not in table.column_names:
        return np.zeros(len(table), bool)
    return mask(pc.match_substring_regex(table[name].combine_chunks(), _SAYS[name]))


def _has_too_many_tags(text: pa.Array) -> np.ndarray:
    found = mask(pc.greater(pc.binary_length(text), 2 * MAX_TAGS_PER_POST)).copy()
    signs = pc.count_substring_regex(text.filter(pa.array(found)), r"[#＃][^\s#＃]")
    found[found] = signs.to_numpy() > MAX_TAGS_PER_POST
    return found


def _without_rounded(ids: pa.Array) -> pa.Array:
    if pa.types.is_floating(ids.type):
        return pc.if_else(pc.greater(pc.abs(ids), 2.0**53), None, ids)
    if pa.types.is_string(ids.type):
        return pc.if_else(pc.match_substring_regex(ids, authors.ROUNDED_ID), None, ids)
    return ids
