"""VADER's compound score (Hutto and Gilbert 2014) for a whole batch of texts at once.

The lexicon and constants are vaderSentiment's, and so are the results. Each of its rules looks
at most three words back and two ahead, so here it is one array expression over all scored words.
"""

import string
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from vaderSentiment import vaderSentiment as vader

from polarspark.kernels.text.tokens import Texts, Tokens, split_at_spaces

NEUTRAL_BAND = 0.05
_NEGATIONS = frozenset(vader.NEGATE)


@dataclass(frozen=True)
class Lexicon:
    valences: dict[str, float]
    emoji: dict[int, str]  # for `str.translate`


@cache
def load_lexicon() -> Lexicon:
    """Call this on the driver: vaderSentiment cannot find its files from inside a zip."""
    analyzer = vader.SentimentIntensityAnalyzer()
    emoji = {ord(sign): f" {name}" for sign, name in analyzer.emojis.items() if len(sign) == 1}
    return Lexicon(analyzer.lexicon, emoji)


def labels(scores: np.ndarray) -> np.ndarray:
    """1 for positive, -1 for negative and 0 for neutral."""
    return (scores >= NEUTRAL_BAND).astype(np.int8) - (scores <= -NEUTRAL_BAND)


def compound(texts: Texts | Tokens, lexicon: Lexicon) -> np.ndarray:
    """From -1 to 1 for each text, or for texts that are already split at spaces."""
    pieces = texts if isinstance(texts, Tokens) else split_at_spaces(texts)
    pieces = pieces.expand(lambda p: [p] if p.isascii() and p.isprintable() else _spell(p, lexicon))
    words = _Words(pieces, lexicon)
    valence = _contrast(words, _valences(words))
    total = np.bincount(words.row, valence, len(pieces))
    exclamations, questions = words.count("!"), words.count("?")
    emphasis = np.minimum(exclamations, 4) * 0.292
    emphasis += np.select([questions > 3, questions > 1], [0.96, questions * 0.18])
    total = total + np.sign(total) * emphasis
    return np.round(total / np.sqrt(total * total + 15), 4)


def _spell(piece: str, lexicon: Lexicon) -> list[str]:
    return piece.translate(lexicon.emoji).split()


class _Words:
    """The words that have a valence, and what stands at each offset from them."""

    def __init__(self, pieces: Tokens, lexicon: Lexicon) -> None:
        written = [
            bare if len(bare := name.strip(string.punctuation)) > 2 else name  # spares emoticons
            for name in pieces.names
        ]
        numbers: dict[str, int] = {"": 0}  # what lies beyond either end of a text
        lower = [numbers.setdefault(word.lower(), len(numbers)) for word in written]
        self.numbers, self.pieces, self.rows = numbers, pieces, pieces.rows
        self.all = np.array(lower, np.int32)[pieces.ids]
        self.upper = np.array([word.isupper() for word in written], bool)[pieces.ids]
        self.valence = self._table(lexicon.valences, np.nan)
        self.boost = self._table(vader.BOOSTER_DICT, 0.0)
        self.negates = np.array([word in _NEGATIONS or "n't" in word for word in numbers])

        self.at = np.flatnonzero((~np.isnan(self.valence) & (self.boost == 0))[self.all])
        self.row = self.rows[self.at]
        n_upper = np.bincount(self.rows, self.upper, len(pieces))
        self.mixed_case = ((n_upper > 0) & (n_upper < pieces.lengths))[self.row]

    def _table(self, values: dict[str, float], default: float) -> np.ndarray:
        table = np.full(len(self.numbers), default)
        for word in values.keys() & self.numbers.keys():
            table[self.numbers[word]] = values[word]
        return table

    def count(self, sign: str) -> np.ndarray:
        """How often each text has a sign."""
        in_piece = pc.count_substring(pa.array(self.pieces.names, pa.string()), sign).to_numpy()
        return np.bincount(self.rows, in_piece[self.pieces.ids], len(self.pieces))

    @cached_property
    def near(self) -> dict[int, np.ndarray]:
        start, end = self.pieces.offsets[self.row], self.pieces.offsets[self.row + 1]
        return {
            offset: self.all.take(self.at + offset, mode="clip")
            * ((self.at + offset >= start) & (self.at + offset < end))
            for offset in range(-3, 3)
        }

    def has(self, offset: int, *phrases: str) -> np.ndarray:
        """Whether one of the phrases starts at `offset`."""
        found = np.zeros(len(self.at), bool)
        for phrase in phrases:
            words = enumerate(phrase.split(), offset)
            found |= np.all([self.near[at] == self.numbers.get(w, -1) for at, w in words], axis=0)
        return found

    def is_plain(self, offset: int) -> np.ndarray:
        return (self.near[offset] > 0) & np.isnan(self.valence[self.near[offset]])

    def is_shouted(self, offset: int) -> np.ndarray:
        return self.upper.take(self.at + offset, mode="clip") & self.mixed_case


def _valences(words: _Words) -> np.ndarray:
    has, near = words.has, words.near
    listed = words.valence[near[0]]
    valence = np.where(has(0, "no") & ~np.isnan(words.valence[near[1]]), 0.0, listed)
    denied = has(-1, "no") | has(-2, "no") | (has(-3, "no") & has(-1, "or", "nor"))
    valence = np.where(denied, listed * vader.N_SCALAR, valence)
    valence += words.is_shouted(0) * np.where(valence > 0, vader.C_INCR, -vader.C_INCR)

    stressed = {
        -1: False,
        -2: has(-2, "never so", "never this"),
        -3: has(-3, "never so", "never this") | has(-1, "so", "this"),
    }
    undoubted = {
        -1: False,
        -2: has(-2, "without doubt"),
        -3: has(-3, "without") & (has(-2, "doubt") | has(-1, "doubt")),
    }
    for offset, damping in ((-1, 1.0), (-2, 0.95), (-3, 0.9)):
        boost = words.boost[near[offset]] * np.where(valence < 0, -1, 1)
        shouted = words.is_shouted(offset) & (boost != 0)
        boost += shouted * np.where(valence > 0, vader.C_INCR, -vader.C_INCR)
        cases = np.broadcast_arrays(
            stressed[offset], undoubted[offset], words.negates[near[offset]]
        )
        changed = (valence + boost * damping) * np.select(cases, [1.25, 1, vader.N_SCALAR], 1)
        changed = _idioms(words, changed) if offset == -3 else changed
        valence = np.where(words.is_plain(offset), changed, valence)

    least = has(-1, "least") & words.is_plain(-1) & ~has(-2, "at", "very")
    return np.where(has(0, "kind of"), 0.0, np.where(least, valence * vader.N_SCALAR, valence))


def _idioms(words: _Words, valence: np.ndarray) -> np.ndarray:
    # (offset, length) of each place where an idiom may stand; a later one overrules.
    for offset, length in ((-3, 2), (-3, 3), (-2, 2), (-2, 3), (-1, 2), (0, 2), (0, 3)):
        for idiom, value in vader.SPECIAL_CASES.items():
            if len(idiom.split()) == length:
                valence = np.where(words.has(offset, idiom), value, valence)
    for offset in (-3, -2):
        for phrase, boost in vader.BOOSTER_DICT.items():
            if len(phrase.split()) == 2:
                valence = valence + words.has(offset, phrase) * boost
    return valence


def _contrast(words: _Words, valence: np.ndarray) -> np.ndarray:
    """Words before a text's first "but" count half, and those after it half as much again."""
    buts = np.flatnonzero(words.all == words.numbers.get("but", -1))
    rows, first = np.unique(words.rows[buts], return_index=True)
    starts, ends = np.searchsorted(words.row, rows), np.searchsorted(words.row, rows, "right")
    for but, start, end in zip(buts[first], starts, ends, strict=True):
        values, n_before = valence[start:end].tolist(), (words.at[start:end] < but).sum()
        for value in values:
            at = values.index(value)  # as vaderSentiment does: the first equal value, not this one
            values[at] = value * (0.5 if at < n_before else 1.5)
        valence[start:end] = values
    return valence
