"""Simulated posts about a few topics, for trying the hashtag jobs with no data at hand."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from polarspark.errors import InputError

# Tags, words, and the share of the posts with an opinion that are hostile.
_TOPICS = [
    (
        "transit bikelanes trams commute carfree citybus",
        "tram bus lane bicycle fare station route traffic ticket parking timetable platform",
        0.5,
    ),
    (
        "housing rent zoning tenants newhomes rentcap",
        "landlord flat lease mortgage tower permit builders deposit neighbours plot storeys plans",
        0.55,
    ),
    (
        "cupfinal football matchday derby extratime goal",
        "striker keeper referee stadium penalty coach league corner halftime season squad pitch",
        0.2,
    ),
    (
        "storm weather flooding powercut heavyrain forecast",
        "wind river sandbags coast thunder cables roof bridge gusts tide rainfall pumps",
        0.85,
    ),
    (
        "baking sourdough recipe bread weekendbake pastry",
        "flour oven dough crust butter yeast loaf kitchen starter cinnamon crumb rye",
        0.05,
    ),
    (
        "windfarm energy renewables turbines solar grid",
        "blades offshore megawatts panels battery bills hillside tariff storage pylons meter volts",
        0.45,
    ),
]
_FILLER = "the a of to in and for on with this that today our we about city people new week".split()  # noqa: SIM905
_KIND = ["love", "great", "wonderful", "proud", "happy", "excellent", "best"]
_HOSTILE = ["hate", "awful", "disaster", "angry", "terrible", "worst", "unfair"]
# From -1, for a tag of the first side only, to 1. Both sides use the other tags alike.
_LEANS = {
    **{"bikelanes": -0.9, "carfree": -1, "commute": 0.8, "citybus": -0.4},
    **{"rent": -0.6, "tenants": -0.9, "rentcap": -1, "zoning": 0.9, "newhomes": 0.9},
    **{"renewables": -0.9, "solar": -0.7, "energy": 0.7, "turbines": 0.9, "grid": 0.8},
}
_BLOCK, _POSTS_PER_AUTHOR, _ACCOUNTS_PER_SIDE = 2000, 25, 8
_START, _SECONDS = 1_700_000_000, 30 * 86_400


def generate_posts(spark: SparkSession, n_posts: int = 5000, seed: int = 0) -> DataFrame:
    """Simulated posts about six topics, by authors on two sides.

    Some posts are retweets, some mention an account, and some have no tag. The sides differ in
    their tags on transport, housing and energy, and in the accounts that they name.

    Args:
        spark: The session.
        n_posts: How many posts to make. There is an author for every 25.
        seed: The same seed gives the same posts.

    Returns:
        Columns: post_id, text, created_at, lang, author_id. Even ids are one side and odd ids the
        other.

    Example:
        polarspark.generate_posts(spark, 100).show(5, truncate=False)
    """
    if n_posts < 1:
        raise InputError(f"Cannot generate {n_posts} posts. Ask for one or more.")

    def blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for start in (number for batch in batches for number in batch["id"].to_pylist()):
            size = min(_BLOCK, n_posts - start)
            yield generate_block(start, size, seed, n_posts // _POSTS_PER_AUTHOR)

    schema = "post_id long, text string, created_at timestamp, lang string, author_id long"
    return spark.range(0, n_posts, _BLOCK).mapInArrow(blocks, schema)


def generate_block(start: int, size: int, seed: int, n_authors: int = 80) -> pa.RecordBatch:
    random = np.random.default_rng([seed, start])
    posts = [_post(random) for _ in range(size)]
    micros = (_START + random.integers(_SECONDS, size=size)) * 10**6
    leans = np.array([sum(_LEANS.get(tag, 0) for tag in post.tags) for post in posts])
    sides = (random.uniform(-1, 1, size) < leans).astype(int)
    columns = {
        "post_id": np.arange(start, start + size),
        "text": [_text(post, side, random) for post, side in zip(posts, sides, strict=True)],
        "created_at": pa.array(micros).cast(pa.timestamp("us", "UTC")),
        "lang": ["en"] * size,
        "author_id": 2 * random.integers(max(n_authors // 2, 1), size=size) + sides,
    }
    return pa.RecordBatch.from_pydict(columns)


class _Post(NamedTuple):
    words: list[str]
    tags: list[str]
    is_retweet: bool


def _text(post: _Post, side: int, random: np.random.Generator) -> str:
    """Nine in ten of the accounts that a post names are of its author's side."""
    account = (
        f"@account{2 * random.integers(_ACCOUNTS_PER_SIDE) + (side ^ (random.random() < 0.1))}"
    )
    text = " ".join([*post.words, *(f"#{tag}" for tag in post.tags)])
    if post.is_retweet:
        return f"RT {account}: {text}"
    return f"{account} {text}" if random.random() < 0.3 else text


def _post(random: np.random.Generator) -> _Post:
    def pick(words: list[str], n: int | np.integer) -> list[str]:
        return [words[at] for at in random.integers(len(words), size=int(n))]

    tag_names, word_names, hostile = _TOPICS[int(len(_TOPICS) * random.random() ** 1.4)]
    topic_tags, topic_words = tag_names.split(), word_names.split()
    n_tags = random.choice(4, p=[0.3, 0.35, 0.25, 0.1])
    chosen = (len(topic_tags) * random.random(n_tags) ** 1.7).astype(int)
    words = pick(topic_words, random.integers(1, 5)) + pick(_FILLER, random.integers(1, 9))
    for tag in chosen:  # each tag has two words of its own
        words += pick(topic_words[2 * tag : 2 * tag + 2], 1)
    if random.random() < 0.7:
        words += pick(_HOSTILE if random.random() < hostile else _KIND, 1)
    tags = [topic_tags[tag] for tag in chosen]
    if tags and random.random() < 0.1:  # the long tail
        tags.append(f"{tags[0]}{random.zipf(1.2) % 10_000}")
    random.shuffle(words)
    return _Post(words, list(dict.fromkeys(tags)), random.random() < 0.1)
