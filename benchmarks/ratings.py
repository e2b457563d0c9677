"""Seeded, long-tailed ratings with tastes to learn: `python -m benchmarks.ratings --help`."""

from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.measure import DATA

_TASTES = 24
_SKEW = 1.25  # how fast popularity falls with rank
_USERS_AT_A_TIME = 20_000


def generate(
    ratings: int, users: int, items: int, seed: int, camps: bool, skew: float = _SKEW
) -> Iterator[pa.Table]:
    """Each user draws from a popularity curve bent toward their taste, and rates what they drew."""
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, 1.1, users)
    spare = max(ratings - users, 0) / activity.sum()
    wanted = np.minimum(1 + rng.poisson(activity * spare), items // 3)
    popularity = (rng.permutation(items) + 40.0) ** -skew
    traits, quality = rng.normal(size=(items, 8)), rng.normal(0, 0.35, items)
    tastes = rng.normal(size=(_TASTES, 8)) / np.sqrt(8)
    appeal = popularity * np.exp(1.2 * tastes @ traits.T)
    curves = np.cumsum(appeal / appeal.sum(axis=1, keepdims=True), axis=1)
    lean = rng.choice([-1, 0, 1], items, p=[0.2, 0.6, 0.2]) * (1.6 if camps else 0)
    step = max(_USERS_AT_A_TIME, 2_000_000 * users // ratings)
    for first in range(0, users, step):
        counts = wanted[first : first + step]
        taste = rng.integers(_TASTES, size=len(counts))
        user, item = _draw_distinct(rng, counts, taste, curves)
        side, mood = rng.choice([-1, 1], len(counts)), rng.normal(0, 0.3, len(counts))
        fit = np.einsum("ij,ij->i", tastes[taste[user]], traits[item])
        stars = 3.1 + quality[item] + mood[user] + 0.4 * fit + side[user] * lean[item]
        stars = np.clip(np.round(2 * (stars + rng.normal(0, 0.6, len(user)))) / 2, 0.5, 5)
        when = rng.integers(950_000_000, 1_430_000_000, len(user))
        columns = {"userId": user + first + 1, "movieId": item + 1}
        yield pa.table(columns | {"rating": stars, "timestamp": when})


def _draw_distinct(
    rng: np.random.Generator, counts: np.ndarray, taste: np.ndarray, curves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    items = curves.shape[1]
    pairs, lacking = np.empty(0, np.int64), counts
    for attempt in range(8):  # a repeat is drawn again, in the end evenly, to reach the count
        user = np.repeat(np.arange(len(counts)), lacking)
        item = rng.integers(items, size=len(user))
        for each in range(_TASTES if attempt < 4 else 0):
            chosen = taste[user] == each
            item[chosen] = np.searchsorted(curves[each, :-1], rng.random(chosen.sum()))
        pairs = np.sort(np.r_[pairs, user * items + item])
        pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]]]
        lacking = counts - np.bincount(pairs // items, minlength=len(counts))
    return pairs // items, pairs % items


def ratings_file(
    ratings: int = 20_000_000,
    users: int = 138_000,
    items: int = 27_000,
    *,
    seed: int = 1,
    camps: bool = False,
    netflix: bool = False,
    skew: float = _SKEW,
) -> Path:
    """Write MovieLens-style CSV, or four files in the Netflix Prize layout, unless it is there."""
    name = (
        f"ratings-{ratings}-{users}-{items}-{seed}"
        + "-camps" * camps
        + f"-{skew}" * (skew != _SKEW)
    )
    path = DATA / (f"{name}-netflix" if netflix else f"{name}.csv")
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        unfinished = path.with_suffix(".part")
        write = _write_netflix if netflix else _write_csv
        write(generate(ratings, users, items, seed, camps, skew), unfinished)
        unfinished.rename(path)
    return path


def _write_csv(tables: Iterator[pa.Table], path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"userId,movieId,rating,timestamp\n")
        for table in tables:
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def _write_netflix(tables: Iterator[pa.Table], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    everything = pa.concat_tables(tables)
    for part in range(4):
        table = everything.filter(pc.equal(pc.bit_wise_and(everything["movieId"], 3), part))
        table = table.take(np.argsort(table["movieId"].to_numpy().astype(np.uint16), kind="stable"))
        days = pc.divide(table["timestamp"], 86400).cast(pa.int32()).cast(pa.date32())
        rows = pa.table({"user": table["userId"], "stars": pc.ceil(table["rating"]), "day": days})
        films, starts, sizes = np.unique(table["movieId"], return_index=True, return_counts=True)
        with (folder / f"combined_data_{part + 1}.txt").open("wb") as file:
            for film, start, size in zip(films, starts, sizes, strict=True):
                file.write(f"{film}:\n".encode())
                csv.write_csv(rows.slice(start, size), file, csv.WriteOptions(include_header=False))


if __name__ == "__main__":
    cyclopts.run(ratings_file, result_action="print_non_none_return_zero")
