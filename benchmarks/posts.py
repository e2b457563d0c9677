"""Simulated posts at scale: about 240 characters each, all different, with Zipf words and tags."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import DATA
from polarspark.kernels.text.tfidf import STOP_WORDS
from polarspark.kernels.text.vader import load_lexicon

N_WORDS, N_TAGS, N_TOPICS = 60_000, 150_000, 2000
POSTS_PER_FILE = 125_000
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


def posts_folder(n_posts: int, tagged: float = 0.37, *, skewed: bool = False) -> Path:
    """Parquet files, written once. `skewed` puts a tag on a third of the posts, and 500 on one."""
    folder = DATA / f"posts-{n_posts}-{tagged}{'-skewed' * skewed}"
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        names = _names()
        for start in range(0, n_posts, POSTS_PER_FILE):
            table = _posts(names, start, min(POSTS_PER_FILE, n_posts - start), tagged, skewed)
            pq.write_table(table, folder / f"part-{start:09}.parquet")
        (folder / "_SUCCESS").touch()
    return folder


def _names() -> dict[str, list[str]]:
    def made_up(number: int) -> str:
        return "".join(_SYLLABLES[number // 70**place % 70] for place in range(3 + number % 2))

    words = [made_up(number * 7919) for number in range(N_WORDS + N_TAGS)]
    feelings = [word for word in load_lexicon().valences if word.isalpha()]
    return {
        "common": [*sorted(STOP_WORDS), "&amp;", "@user", "🎉", "don’t", "now!"],
        "feelings": np.random.default_rng(0).permutation(feelings).tolist(),
        "words": words[:N_WORDS],
        "tags": [f"#{word.title()}" for word in words[N_WORDS:]],
    }


def _posts(
    names: dict[str, list[str]], start: int, size: int, tagged: float, skewed: bool
) -> pa.Table:
    random = np.random.default_rng(start)

    def zipf(n: int) -> np.ndarray:
        return ((n + 1) ** random.random(size)).astype(int) - 1

    def pick(kind: str, numbers: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
        absent = None if present is None else ~present
        return pools[kind].take(pa.array(numbers % len(pools[kind]), mask=absent))

    pools = {kind: pa.array(pool) for kind, pool in names.items()}
    tag = zipf(N_TAGS // 10) * np.where(random.random(size) < 0.1, zipf(10) + 1, 1)
    topic, has_tag = tag % N_TOPICS, random.random(size) < tagged
    parts = [pick("common", random.integers(1000, size=size)) for _ in range(15)]
    parts += [pick("words", zipf(N_WORDS)) for _ in range(8)]
    parts += [pick("words", 500 + topic * 29 + zipf(60)) for _ in range(5)]
    parts += [pick("words", 500 + tag * 13 + zipf(8))]
    parts += [pick("feelings", zipf(3000)) for _ in range(3)]
    parts = [parts[at] for at in np.random.default_rng(0).permutation(len(parts))]
    parts.append(pick("tags", tag, has_tag))
    for share in (0.3, 0.1):
        parts.append(
            pick("tags", topic + N_TOPICS * zipf(8), has_tag & (random.random(size) < share))
        )
    if skewed:
        parts.append(pick("tags", tag * 0, has_tag & (random.random(size) < 1 / 3 / tagged)))
        spam = " ".join(names["tags"][:500]) if start == 0 else None
        parts.append(pa.array([spam] + [None] * (size - 1), pa.string()))
    ids = pa.array(np.arange(start, start + size))
    parts.append(pc.binary_join_element_wise("https://t.example/", ids.cast(pa.string()), ""))
    seconds = 1_700_000_000 + random.integers(86_400, size=size)
    return pa.table(
        {
            "post_id": ids,
            "text": pc.binary_join_element_wise(*parts, " ", null_handling="skip"),
            "created_at": pa.array(seconds * 10**6).cast(pa.timestamp("us", "UTC")),
            "lang": pa.array(["en"] * size),
        }
    )
