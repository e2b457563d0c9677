"""Simulated posts about a few topics, for trying the hashtag jobs with no data at hand."""

from collections.abc import Iterable, Iterator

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
_BLOCK = 2000
_START, _SECONDS = 1_700_000_000, 30 * 86_400


def generate_posts(spark: SparkSession, n_posts: int = 5000, seed: int = 0) -> DataFrame:
    """Columns: post_id, text, created_at, lang. Some posts are retweets, and some have no tag."""
    if n_posts < 1:
        raise InputError(f"Cannot generate {n_posts} posts. Ask for one or more.")

    def blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for start in (number for batch in batches for number in batch["id"].to_pylist()):
            yield generate_block(start, min(_BLOCK, n_posts - start), seed)

    schema = "post_id long, text string, created_at timestamp, lang string"
    return spark.range(0, n_posts, _BLOCK).mapInArrow(blocks, schema)


def generate_block(start: int, size: int, seed: int) -> pa.RecordBatch:
    random = np.random.default_rng([seed, start])
    texts = [_post(random) for _ in range(size)]
    micros = (_START + random.integers(_SECONDS, size=size)) * 10**6
    times = pa.array(micros).cast(pa.timestamp("us", "UTC"))
    columns = [np.arange(start, start + size), pa.array(texts), times, pa.array(["en"] * size)]
    return pa.record_batch(columns, ["post_id", "text", "created_at", "lang"])


def _post(random: np.random.Generator) -> str:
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
    prefix = "RT @someone: " if random.random() < 0.1 else ""
    return prefix + " ".join([*words, *(f"#{tag}" for tag in dict.fromkeys(tags))])
