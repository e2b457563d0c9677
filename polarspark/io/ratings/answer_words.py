"""The words that people answer with, in English: which side each takes, and how strongly."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# Each kind of question: its words against, and its words for.
_POLES = (
    ("disagree", "agree"),
    ("dislike|disliked", "like|liked"),
    ("no|n|nay|against|false", "yes|y|yea|aye|for|true"),
    ("oppose|opposed", "support|favor|favour|in favor|in favour"),
    ("disapprove", "approve"),
    ("dissatisfied|unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unfavorable|unfavourable", "favorable|favourable"),
    ("negative", "positive"),
    ("bad|poor", "good"),
    ("down|downvote|thumbs down|thumb down|👎", "up|upvote|thumbs up|thumb up|👍"),
    ("not recommended", "recommended"),
)
# From the weakest to the strongest. The empty one is the plain word.
_STRENGTHS = (
    "slightly|a little|mildly",
    "somewhat|tend to|rather|partly",
    "moderately|mostly|fairly|quite",
    "",
    "strongly|very|highly|definitely",
    "extremely|completely|totally|entirely|very strongly",
)
_NEUTRAL = re.compile(r"neutral|neither( .+ n?or .+)?|undecided|mixed|maybe|pass")
_NO_ANSWER = re.compile(
    r"(i )?(do not|don't|dont) know( ?/.+)?|not sure|unsure|no (opinion|answer|response)"
    r"|not applicable|(i )?prefer not to (say|answer)|refused|skip(ped)?"
    r"|abstain(ed)?|abstention|absent|not voting|present"
)


class Answer(NamedTuple):
    """`strength` is negative against, and positive for. A neutral answer is of no `kind`."""

    kind: int | None
    strength: int


_ANSWERS = {
    phrase.strip(): Answer(kind, sign * strength)
    for kind, poles in enumerate(_POLES)
    for sign, words in zip((-1, 1), poles, strict=True)
    for word in words.split("|")
    for strength, adverbs in enumerate(_STRENGTHS, 1)
    for adverb in adverbs.split("|")
    for phrase in (f"{adverb} {word}", f"{word} {adverb}")
}


def plain_words(cell: str) -> str:
    """Without case, `_`, and spaces that do not separate words."""
    return " ".join(cell.casefold().replace("_", " ").replace("’", "'").split())


@lru_cache(4096)
def answer_of(cell: str) -> Answer | None:
    words = plain_words(cell).rstrip(".")
    return Answer(None, 0) if _NEUTRAL.fullmatch(words) else _ANSWERS.get(words)


def is_no_answer(cell: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(plain_words(cell).rstrip(".")))


def ladder_ends(n_levels: int) -> tuple[int, int]:
    """A plain choice gives 0 and 1, or -1, 0 and 1 with a neutral answer. Others count from 1."""
    lowest = {2: 0, 3: -1}.get(n_levels, 1)
    return lowest, lowest + n_levels - 1


def ladder(answers: Iterable[Answer]) -> dict[Answer, float]:
    """Ratings in equal steps for the answers of one kind, and for their opposites."""
    given = set(answers)
    kind = next((each.kind for each in given if each.kind is not None), None)
    strengths = sorted({sign * each.strength for each in given for sign in (-1, 1)})
    lowest, _ = ladder_ends(len(strengths))
    return {
        Answer(kind if strength else None, strength): float(rating)
        for rating, strength in enumerate(strengths, lowest)
    }
