"""What counts as a hashtag, a link and a word."""

import html
import re
import unicodedata
from collections.abc import Mapping

import regex

# Joiners and in-word punctuation of Persian, Hebrew, Tibetan, Japanese and Catalan.
_JOINERS = r"_\u200c\u200d\ua67e\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003"
_JOINERS += r"\u0f0b\u0f0c\u00b7"
_NON_LETTERS = rf"\p{{Nd}}{_JOINERS}"
_TAG_CHARACTERS = rf"\p{{L}}\p{{M}}{_NON_LETTERS}"

_hashtag = regex.compile(
    r"[#\uff03]"
    # Not inside a word or an entity. A variation selector is a mark, but it ends an emoji.
    rf"(?:(?<![&{_TAG_CHARACTERS}].)|(?<=[\ufe0e\ufe0f].))"
    r"(?![\ufe0f\u20e3])"  # the keycap emoji
    rf"([{_NON_LETTERS}]*+[\p{{L}}\p{{M}}][{_TAG_CHARACTERS}]*+)"
    r"(?![#\uff03]|://)"
)
# A link from its `://`, or else from the first dot of a bare address, to the next space.
_LINK_TAIL = r"(?:://|(?<=[A-Za-z0-9])\.[a-z]{2,24}+/)[!-~]*+"

_link_tail = regex.compile(_LINK_TAIL)
_link = regex.compile(rf"(?<![\w.-])(?:[\w.-]*?{_LINK_TAIL}|www\.[!-~]++)")
_mention = regex.compile(r"[@\uff20][\w.@-]*+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"
_LOCAL_PART = rf"[[\w.+%'-]--[{_UNSPACED}]]"
_address = regex.compile(rf"(?V1)(?<!{_LOCAL_PART}){_LOCAL_PART}++[@\uff20][\w-]++\.\w[\w.-]*+")
_word = regex.compile(
    rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
    rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*)"
)
_plainly_no_word = re.compile(r"https?://[!-~]*|[#@][A-Za-z]\w*", re.ASCII)
_may_hold_more_than_words = re.compile(r"[&/#@\uff03\uff20]|www\.")
_apostrophe = regex.compile(r"['\u2019](?:s\b)?")
_symbol = regex.compile(r"[\p{So}\p{Sm}\p{Sc}!?:%\"“—…]")
_DOTTED_I, _DOTLESS_I = "i\u0307", "\u0131"  # the first is what `lower` makes of a Turkish İ


def fold_tag(tag: str) -> str:
    """One spelling for `Café`, `CAFÉ` and `cafe` with a combining accent."""
    return unicodedata.normalize("NFC", tag.lower().replace(_DOTTED_I, "i"))


def tag_key(tag: str) -> str:
    """What folded tags share if capitals hide their difference, as in AYDIN and STRASSE."""
    return tag.casefold().replace(_DOTTED_I, "i").replace(_DOTLESS_I, "i")


def usual_spellings(uses: Mapping[str, int]) -> dict[str, str]:
    """The most used spelling for each `tag_key`."""
    return {tag_key(tag): tag for tag in sorted(uses, key=lambda tag: (uses[tag], tag))}


def find_tags(text: str) -> list[str]:
    """The hashtags of a text, folded, in order, repeats included."""
    if "#" not in text and "\uff03" not in text:
        return []
    if text[0] == "#" and text.isascii() and text[1:].isalpha():
        return [text[1:].lower()]
    found = _hashtag.findall(_link_tail.sub("://", text))
    return [fold_tag(tag) for tag in found]


def find_words_and_symbols(piece: str) -> list[str]:
    """For text without spaces. Emoji and punctuation say something about who is writing."""
    is_plain = piece.isalnum() or "://" in piece
    return find_words(piece) + ([] if is_plain else _symbol.findall(piece))


def is_word(token: str) -> bool:
    return token[0].isalnum()


def find_words(text: str) -> list[str]:
    """The lower-case words of a text, without its links, addresses, mentions and hashtags.

    Scripts written without spaces give overlapping pairs of characters.
    """
    if text.isascii() and (bare := text.rstrip(".,!?:")).isalnum():
        return [bare.lower()]
    if _plainly_no_word.fullmatch(text):
        return []
    if _may_hold_more_than_words.search(text):
        text = html.unescape(text)
        for no_word in (_address, _link, _hashtag, _mention):
            text = no_word.sub(" ", text)
    text = _apostrophe.sub("", unicodedata.normalize("NFKC", text).lower()).replace(_DOTTED_I, "i")
    words = []
    for unspaced, word in _word.findall(text):
        if word:
            words.append(word)
        else:
            words.extend(unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
    return words
