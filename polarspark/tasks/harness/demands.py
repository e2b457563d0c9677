"""What a job's options ask of an engine."""

import glob
import re
from pathlib import Path

from polarspark.engine.sessions import Demands
from polarspark.options.base import Job

# Up to here, the embedded engine ends before Spark has made up for starting a JVM.
_SMALL_BYTES = 32 * 2**20
_ELSEWHERE = re.compile(r"table:|(?!file:)[a-zA-Z][\w+.-]+:/")


def demands_of(options: Job) -> Demands:
    paths = options.paths_read()
    is_small = not any(map(_ELSEWHERE.match, paths)) and sum(map(_size, paths)) < _SMALL_BYTES
    return Demands(options.engine, _needs_spark(options), is_small)


def _needs_spark(options: Job) -> str | None:
    if getattr(options, "solver", None) == "mllib":
        return "`--solver mllib`"
    if options.output_tables:
        return "--output-tables"
    paths = [*options.paths_read(), options.output, options.scratch_dir or ""]
    if any(map(_ELSEWHERE.match, paths)):
        return "A table, or a path that is not on this machine,"
    if getattr(options, "format", None) in ("orc", "table") or any(
        file.suffix == ".orc" for path in options.paths_read() for file in _files(path)
    ):
        return "This format"
    return None


def _size(path: str) -> int:
    return sum(file.stat().st_size for file in _files(path))


def _files(path: str) -> list[Path]:
    named = Path(path.removeprefix("file:")).expanduser()
    matches = [named] if named.exists() else map(Path, glob.glob(str(named)))  # noqa: PTH207
    return [file for match in matches for file in (match, *match.rglob("*")) if file.is_file()]
