"""What a job's options ask of an engine."""

import re
from contextlib import suppress
from pathlib import Path

from polarspark.engine import machine
from polarspark.engine.paths import local_path
from polarspark.engine.s3 import S3
from polarspark.engine.sessions import Demands
from polarspark.options.base import Job
from polarspark.options.reviews import ReviewsJob
from polarspark.options.simulation import SimulationOptions

# Up to so many MiB of plain text, Spark does not make up for its JVM. Reviews take more memory.
_SMALL_MIB, _SMALL_MIB_OF_REVIEWS = 1536, 256
_MEMORY_PER_BYTE = 10  # of plain text, with room to spare: the embedded engine cannot spill
_LIGHT_BYTES = 16 * 2**20
_PLAIN = (".csv", ".tsv", ".txt", ".dat", ".data", ".json", ".jsonl", ".js", ".inter")
_PACKED_BY = 4  # what any other file is taken to be
_ELSEWHERE = re.compile(r"table:|(?!file:)[a-zA-Z][\w+.-]+:/")


def demands_of(options: Job) -> Demands:
    read = options.paths_read()
    elsewhere = list(filter(_ELSEWHERE.match, [*read, options.output, options.scratch_dir or ""]))
    on_s3 = [path for path in elsewhere if path.startswith(S3)]
    places = [local_path(None, path) for path in read if path not in elsewhere]
    inputs = [place.matching_files() for place in places if place]
    size = sum(_plain_size(file) for files in inputs for file in files)
    uses_mllib = getattr(options, "solver", None) == "mllib"
    beyond_embedded = {
        "`--solver mllib`": uses_mllib,
        "--output-tables": options.output_tables,
        "A table": getattr(options, "format", None) == "table",
        "ORC": any(_is_orc(max(files, key=_plain_size)) for files in inputs if files),
        **{path: path not in on_s3 for path in elsewhere},
    }
    return Demands(
        options.engine,
        needs_spark=next((what for what, is_used in beyond_embedded.items() if is_used), None),
        is_small=_is_small(options, size) and not elsewhere,
        uses_s3=bool(on_s3),
        # MLlib's vector code crawls until the optimizing compiler has seen it.
        is_light=size < _LIGHT_BYTES and not (elsewhere or uses_mllib),
    )


def _is_small(options: Job, size: int) -> bool:
    if isinstance(options, SimulationOptions) and options.work > SimulationOptions().work:
        return False
    limit = (_SMALL_MIB_OF_REVIEWS if isinstance(options, ReviewsJob) else _SMALL_MIB) * 2**20
    return size < min(limit, machine.memory_bytes() / _MEMORY_PER_BYTE)


def _plain_size(file: Path) -> int:
    return file.stat().st_size * (1 if file.suffix.lower() in _PLAIN else _PACKED_BY)


def _is_orc(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:  # the reader says what is wrong with it
        return opened.read(3) == b"ORC" and b"\0" in opened.read(2**16)
    return False
