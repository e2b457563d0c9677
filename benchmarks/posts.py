"""Simulated posts at scale: about 240 characters each, all different, with Zipf words and tags."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import DATA
from polarspark.kernels.ids import hash_ids
from polarspark.kernels.text.tfidf import STOP_WORDS
from polarspark.kernels.text.vader import load_lexicon

N_WORDS, N_TAGS, N_TOPICS, N_ACCOUNTS = 60_000, 150_000, 2000, 50_000
POSTS_PER_FILE = 125_000
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


def posts_folder(
    n_posts: int, tagged: float = 0.37, *, skewed: bool = False, n_authors: int = 0
) -> Path:
    """Parquet files, written once. `skewed` puts a tag on a third of the posts, and 500 on one."""

    def make(start: int, size: int) -> pa.Table:
        posts = _posts(_names(), start, size, tagged, skewed)
        return _with_authors(posts, n_authors, start) if n_authors else posts

    name = f"posts-{n_posts}-{tagged}{'-skewed' * skewed}{f'-by-{n_authors}' * bool(n_authors)}"
    return _written(name, n_posts, make)


def recombined_folder(source: Path, n_posts: int) -> Path:
    """Real text at any size: the first half of one post of `source` and the second of another.

    The other columns of the Parquet file go with the first half.
    """
    real = pq.read_table(source)
    pieces = [text.split(" ") for text in real["text"].to_pylist()]
    firsts = pa.array([" ".join(each[: len(each) // 2]) for each in pieces])
    seconds = pa.array([" ".join(each[len(each) // 2 :]) for each in pieces])

    def make(start: int, size: int) -> pa.Table:
        first, second = np.random.default_rng(start).integers(len(real), size=(2, size))
        posts = real.drop_columns(["post_id", "text"]).take(first)
        text = pc.binary_join_element_wise(firsts.take(first), seconds.take(second), " ")
        return posts.append_column("post_id", [start + np.arange(size)]).append_column("text", text)

    return _written(f"posts-{n_posts}-from-{source.parent.name}", n_posts, make)


def _written(name: str, n_posts: int, make: Callable[[int, int], pa.Table]) -> Path:
    folder = DATA / name
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for start in range(0, n_posts, POSTS_PER_FILE):
            table = make(start, min(POSTS_PER_FILE, n_posts - start))
            pq.write_table(table, folder / f"part-{start:09}.parquet")
        (folder / "_SUCCESS").touch()
    return folder


def _with_authors(posts: pa.Table, n_authors: int, start: int) -> pa.Table:
    """Even authors are one side, and odd ones the other. A post's first tag sways its side.

    15% of the posts become retweets and 35% mention an account, nine in ten of their own side.
    """
    random, size = np.random.default_rng([start, 1]), len(posts)
    first_tag = pc.extract_regex(posts["text"].combine_chunks(), r"#(?P<tag>\w+)").field("tag")
    lean = (hash_ids(first_tag) % 5 / 2 - 1) * 0.95 * (pc.binary_length(first_tag).to_numpy() > 0)
    side = (random.uniform(-1, 1, size) < lean).astype(int)
    author = 2 * (n_authors // 2 * random.random(size) ** 1.5).astype(int) + side
    account = 2 * (N_ACCOUNTS // 2) ** random.random(size) // 2 * 2 + (
        side ^ (random.random(size) < 0.1)
    )
    kind = np.searchsorted([0.15, 0.5], random.random(size))
    opening = pc.binary_join_element_wise(
        pa.array(["RT @account", "@account", None]).take(kind),
        pa.array(account.astype(int)).cast(pa.string()),
        pa.array([": ", " ", None]).take(kind),
        "",
    )
    text = pc.binary_join_element_wise(opening.fill_null(""), posts["text"], "")
    return (
        posts.drop_columns(["text"])
        .append_column("text", text)
        .append_column("author_id", [author])
    )


@cache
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
