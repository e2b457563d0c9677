"""Local text files read by the tasks themselves, a range of bytes each.

Spark's text reader makes a row of every line, which costs several times the parsing. A local path
is one that every executor sees, so nothing is lost by going around it.
"""

import json
import mmap
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError

MIN_SPLIT_BYTES, MAX_SPLIT_BYTES = 2**20, 256 * 2**20
ANY_LINE = r"\n"

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")


def plain_size(path: Path) -> int:
    return path.stat().st_size * (4 if path.suffix in _COMPRESSED else 1)


def plan(spark: SparkSession, paths: Sequence[Path], boundary: str | None) -> DataFrame:
    """One row a task, naming its ranges. A file is cut only after the `\\n` that starts a match of
    `boundary`; without one, not at all.
    """
    sizes = [path.stat().st_size for path in paths]
    cores = runtime.parallelism(spark)
    count = cores * -(-sum(sizes) // (cores * MAX_SPLIT_BYTES))
    share = max(-(-sum(sizes) // count), MIN_SPLIT_BYTES)
    tasks: dict[int, list[list[object]]] = {}
    before = 0
    for path, size in zip(paths, sizes, strict=True):
        can_split = boundary and path.suffix not in _COMPRESSED and size > MIN_SPLIT_BYTES
        cuts = range(share - before % share, size, share) if can_split else ()
        for start, stop in pairwise([0, *cuts, size]):
            task = (before + (start + stop) // 2) // share
            tasks.setdefault(task, []).append([str(path), start, stop, size, boundary])
        before += size
    listed = F.array(*(F.lit(json.dumps(ranges)) for ranges in tasks.values()))
    rows = spark.range(1, len(tasks) + 1, 1, len(tasks))
    return rows.select(F.element_at(listed, F.col("id").cast("int")).alias("ranges"))


def read(ranges: str, chunk_bytes: int) -> Iterator[tuple[bool, bool, Iterator[bytes]]]:
    """For each range: whether it starts its file, whether it is all of it, and its bytes."""
    for name, start, stop, size, boundary in json.loads(ranges):
        is_whole = stop - start == size
        first, last = (0, None) if is_whole else _aligned(name, start, stop, boundary)
        yield start == 0, is_whole, _chunks(name, first, last, chunk_bytes)


def _aligned(name: str, start: int, stop: int, boundary: str) -> tuple[int, int]:
    pattern = re.compile(boundary.encode())
    with (
        Path(name).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):

        def cut_from(offset: int) -> int:
            match = pattern.search(data, offset - 1)
            return match.start() + 1 if match else len(data)

        return cut_from(start) if start else 0, cut_from(stop)


def _chunks(name: str, start: int, stop: int | None, chunk_bytes: int) -> Iterator[bytes]:
    try:
        with pa.input_stream(name, compression="detect") as stream:
            if start:
                stream.seek(start)
            left = float("inf") if stop is None else stop - start
            while left and (chunk := stream.read(int(min(left, chunk_bytes)))):
                left -= len(chunk)
                yield chunk
    except FileNotFoundError:
        raise InputError(
            f"An executor cannot see {name}. Put it where all nodes reach it."
        ) from None
    except OSError as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Copy it again.") from None
