"""What a job's options ask of an engine."""

import glob
import re
from pathlib import Path

from polarspark.engine.s3 import S3
from polarspark.engine.sessions import Demands
from polarspark.options.base import Job

# Up to here, the embedded engine ends before Spark has made up for starting a JVM.
_SMALL_BYTES = 32 * 2**20
_ELSEWHERE = re.compile(r"table:|(?!file:)[a-zA-Z][\w+.-]+:/")


def demands_of(options: Job) -> Demands:
    read = options.paths_read()
    elsewhere = list(filter(_ELSEWHERE.match, [*read, options.output, options.scratch_dir or ""]))
    on_s3 = [path for path in elsewhere if path.startswith(S3)]
    files = [file for path in read if path not in elsewhere for file in _files(path)]
    beyond_embedded = {
        "`--solver mllib`": getattr(options, "solver", None) == "mllib",
        "--output-tables": options.output_tables,
        "A table": getattr(options, "format", None) == "table",
        "ORC": getattr(options, "format", None) == "orc" or any(f.suffix == ".orc" for f in files),
        **{path: path not in on_s3 for path in elsewhere},
    }
    return Demands(
        options.engine,
        needs_spark=next((what for what, is_used in beyond_embedded.items() if is_used), None),
        is_small=not elsewhere and sum(file.stat().st_size for file in files) < _SMALL_BYTES,
        uses_s3=bool(on_s3),
    )


def _files(path: str) -> list[Path]:
    named = Path(path.removeprefix("file:")).expanduser()
    matches = [named] if named.exists() else map(Path, glob.glob(str(named)))  # noqa: PTH207
    return [file for match in matches for file in (match, *match.rglob("*")) if file.is_file()]
