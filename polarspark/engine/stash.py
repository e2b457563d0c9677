"""Large values that pass between the tasks of one machine as files, and not through the JVM.

A cell that is cached or shuffled crosses between the JVM and Python on every pass. In local mode
all tasks see one disk, so the cell only names a file, and a task maps that into its memory.
"""

from __future__ import annotations

import pickle
import tempfile
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import SparkSession

from polarspark.engine import embedded, platforms, sharing, workspaces

T = TypeVar("T")

_ALIGNMENT = 64
_PATH_MARK = b"@"  # an Arrow stream starts with 0xFF


def table_in(cell: pa.Scalar) -> pa.Table:
    """The table that `Stash.put_table` was given."""
    data = cell.as_buffer()
    if data[:1].to_pybytes() == _PATH_MARK:
        data = _mapped(data[1:].to_pybytes().decode())
    return pa.ipc.open_stream(data).read_all()


@dataclass(frozen=True)
class Stash:
    """Without a folder, a cell holds the value itself."""

    folder: Path | None = None

    @classmethod
    def of(cls, spark: SparkSession) -> Stash:
        """Its files last until the enclosing `temporary` block ends. Outside one it makes none."""
        if not (workspaces.is_temporary() and _is_one_machine(spark)):
            return cls()
        # Within Spark's own folder, which the JVM removes even if this process is killed.
        folder = tempfile.TemporaryDirectory(
            dir=getattr(platforms.context(spark), "_temp_dir", None)
        )
        workspaces.on_exit(folder.cleanup)
        return cls(Path(folder.name))

    def put_table(self, table: pa.Table) -> bytes:
        path = str(self.folder / uuid.uuid4().hex) if self.folder else ""
        with pa.OSFile(path, "wb") if path else pa.BufferOutputStream() as sink:
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            return _PATH_MARK + path.encode() if path else sink.getvalue().to_pybytes()

    def put(self, value: Any) -> bytes:
        if self.folder is None:
            return pickle.dumps(value, 5)
        arrays: list[pickle.PickleBuffer] = []
        outline, places = pickle.dumps(value, 5, buffer_callback=arrays.append), []
        with (self.folder / uuid.uuid4().hex).open("wb") as file:
            for array in arrays:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                places.append((file.tell(), file.write(array.raw())))
        return pickle.dumps((file.name, outline, places))

    def get(self, cell: pa.Scalar) -> Any:
        """The value that `put` was given. Its arrays may be read-only."""
        return (
            pickle.loads(cell.as_buffer()) if self.folder is None else _InFile(cell.as_py()).value
        )

    def take(self, cell: pa.Scalar) -> Any:
        """`get` for the last time."""
        value = self.get(cell)
        if self.folder:
            _InFile(cell.as_py()).destroy()  # what is mapped outlives its file
        return value

    def share(self, spark: SparkSession, value: T) -> sharing.Shared[T]:
        """As `sharing.share`, but all tasks read one copy of the value's arrays."""
        if self.folder is None:
            return sharing.share(spark, value)
        return sharing.Shared(_InFile(self.put(value)))


class _InFile:
    def __init__(self, cell: bytes) -> None:
        self._path, self._outline, self._places = pickle.loads(cell)

    @cached_property
    def value(self) -> Any:
        whole = _mapped(self._path)
        return pickle.loads(self._outline, buffers=[whole.slice(*each) for each in self._places])

    def destroy(self) -> None:
        Path(self._path).unlink()


def _mapped(path: str) -> pa.Buffer:
    with pa.memory_map(path) as file:
        return file.read_buffer()


def _is_one_machine(spark: SparkSession) -> bool:
    is_classic = platforms.context(spark) is not None
    return embedded.is_running() or (is_classic and platforms.is_local(spark))
