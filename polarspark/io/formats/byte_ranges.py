"""Files dealt out to tasks that read them themselves, a range of bytes each.

Spark's readers make a row of every line, which costs several times the parsing. A local path is
one that every executor sees, so nothing is lost by going around them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from polarspark.engine import runtime
from polarspark.io.formats.files import File
from polarspark.io.formats.sources import Source

MIN_SPLIT_BYTES, MAX_SPLIT_BYTES = 2**20, 256 * 2**20


class Range(NamedTuple):
    file: File
    start: int
    stop: int

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start == self.file.size


RangesIn = Callable[[Iterable[pa.RecordBatch]], Iterator[Range]]


def deal(source: Source, *, may_split: bool) -> tuple[DataFrame, RangesIn]:
    """A frame to map over, and what tells a task the ranges that its batches stand for."""
    if not source.is_direct:
        return source.contents(), _fetched_whole(source.files)
    tasks = plan(source.files, runtime.parallelism(source.spark), may_split)

    def ranges_in(batches: Iterable[pa.RecordBatch]) -> Iterator[Range]:
        for batch in batches:
            for task in batch.column(0).to_pylist():
                yield from tasks[task]

    return source.spark.range(0, len(tasks), 1, len(tasks)), ranges_in


def plan(files: Sequence[File], cores: int, may_split: bool) -> list[list[Range]]:
    """The ranges of each task: equal shares, as many as keep all cores busy to the end."""
    total = sum(file.size for file in files)
    count = cores * -(-total // (cores * MAX_SPLIT_BYTES))
    share = max(-(-total // count), MIN_SPLIT_BYTES)
    tasks: dict[int, list[Range]] = {}
    before = 0
    for file in files:
        can_split = may_split and file.is_plain and file.size > MIN_SPLIT_BYTES
        cuts = range(share - before % share, file.size, share) if can_split else ()
        for start, stop in pairwise([0, *cuts, file.size]):
            task = (before + (start + stop) // 2) // share
            tasks.setdefault(task, []).append(Range(file, start, stop))
        before += file.size
    return list(tasks.values())


def _fetched_whole(files: Sequence[File]) -> RangesIn:
    def without_scheme(path: str) -> str:
        return re.sub("^(file|dbfs):/+", "/", path)

    held_by: dict[str, list[File]] = {}
    for file in files:
        held_by.setdefault(without_scheme(file.path), []).append(file)

    def ranges_in(batches: Iterable[pa.RecordBatch]) -> Iterator[Range]:
        for batch in batches:
            for path, content in zip(*batch.to_pydict().values(), strict=True):
                for file in held_by[without_scheme(path)]:
                    yield Range(replace(file, content=content), 0, file.size)

    return ranges_in
