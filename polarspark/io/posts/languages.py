"""One code for each language, however an export spells it."""

import re
import unicodedata
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

# Twitter marks a post of only tags, links or mentions with a code that starts with q.
_NO_LANGUAGE = re.compile(r"und|undefined|unknown|language|na|nan|null|none|zxx|q[a-z]{2}")


def language_codes(written: pa.Array) -> pa.Array:
    """`en-GB`, `eng` and `English` are `en`. A mark for "undetermined" is null."""
    distinct = pc.dictionary_encode(written)
    codes = pa.array(map(_code, distinct.dictionary.to_pylist()), pa.string())
    return codes.take(distinct.indices)


def _code(written: str) -> str | None:
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", written).lower())
    if not words or _NO_LANGUAGE.fullmatch(words[0]):
        return None
    if len(words[0]) == 2:
        return words[0]
    known = _codes_by_name()
    return next((known[word] for word in words if word in known), words[0])


@cache
def _codes_by_name() -> dict[str, str]:
    from babel.core import Locale, get_global

    names = {name.lower(): code for code, name in Locale("en").languages.items() if len(code) == 2}
    aliases = get_global("language_aliases").items()
    return names | {alias: code for alias, code in aliases if len(alias) == 3 and len(code) == 2}
