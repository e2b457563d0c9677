"""Arrays that tasks read again and again, kept where reading them costs the least.

A cached cell crosses from the JVM to Python on every pass. In local mode all tasks see one disk,
so the cell only names a file, and a task maps that into its memory.
"""

import pickle
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from polarspark.engine import buckets, embedded, runtime

_ALIGNMENT = 64


@dataclass(frozen=True)
class Stash:
    """Without a folder, the cell holds the value itself."""

    folder: Path | None

    def put(self, value: Any) -> bytes:
        if self.folder is None:
            return buckets.freeze(value)
        arrays: list[pickle.PickleBuffer] = []
        outline, places = pickle.dumps(value, 5, buffer_callback=arrays.append), []
        with (self.folder / uuid.uuid4().hex).open("wb") as file:
            for array in arrays:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                places.append((file.tell(), file.write(array.raw())))
        return buckets.freeze((file.name, outline, places))

    def get(self, cell: pa.Scalar) -> Any:
        """The value that `put` was given. Its arrays may be read-only."""
        if self.folder is None:
            return buckets.thaw(cell)
        path, outline, places = buckets.thaw(cell)
        with pa.memory_map(path) as file:
            whole = file.read_buffer()
        return pickle.loads(outline, buffers=[whole.slice(*place) for place in places])


@contextmanager
def stash_for(spark: SparkSession) -> Iterator[Stash]:
    """Its cells can be read until the block ends."""
    if not _is_one_machine(spark):
        yield Stash(None)
        return
    with tempfile.TemporaryDirectory(prefix="polarspark-", ignore_cleanup_errors=True) as folder:
        yield Stash(Path(folder))


def _is_one_machine(spark: SparkSession) -> bool:
    context = runtime.context(spark)
    return embedded.is_running() or bool(
        context and re.fullmatch(r"local(\[.*\])?", context.master or "")
    )
