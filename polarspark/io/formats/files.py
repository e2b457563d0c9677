"""One file of an input, which may be compressed or lie inside a zip archive."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from polarspark.errors import InputError

CHUNK_BYTES = 4 * 2**20

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}
_CODECS_OF_SPARK = (None, "gzip", "bz2")
# zipfile raises a RuntimeError for a password, and for a method that it does not know.
_DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


@dataclass(frozen=True)
class File:
    path: str  # on local disk, or as Spark lists it
    size: int
    folders: tuple[str, ...] = ()  # between what the user named and the file
    member: str = ""  # its name inside the zip archive at `path`
    content: bytes | None = field(default=None, repr=False)  # of `path`, if Spark fetched that

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else self.path

    @property
    def name(self) -> str:
        return PurePosixPath(str(self)).name

    @property
    def codec(self) -> str | None:
        return _CODECS.get(PurePosixPath(self.name).suffix.lower())

    @property
    def is_plain(self) -> bool:
        return not (self.member or self.codec)

    @property
    def spark_can_unpack(self) -> bool:
        return not self.member and self.codec in _CODECS_OF_SPARK

    @property
    def plain_size(self) -> int:
        """Roughly, if it is compressed."""
        return self.size * (4 if self.codec else 1)

    def members(self) -> list["File"]:
        """The files of a zip archive."""
        with self._open() as stream:
            entries = zipfile.ZipFile(stream).infolist()
        return [
            replace(
                self,
                size=entry.file_size,
                folders=PurePosixPath(entry.filename).parts[:-1],
                member=entry.filename,
                content=None,
            )
            for entry in sorted(entries, key=lambda entry: entry.filename)
            if entry.file_size
        ]

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Its bytes, unpacked. Only a plain file can be read from another `start` than 0."""
        with self._open() as stream:
            if start:
                stream.seek(start)
            left = float("inf") if stop is None else stop - start
            while left > 0 and (chunk := stream.read(int(min(left, CHUNK_BYTES)))):
                left -= len(chunk)
                yield chunk

    def seekable(self) -> str | io.BytesIO:
        """For a library that reads a file in any order: its path, or else all its bytes."""
        if self.is_plain and self.content is None:
            return self.path
        return io.BytesIO(b"".join(self.chunks()))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with ExitStack() as stack:
                stream: Any = io.BytesIO(self.content or b"")
                if self.content is None:
                    stream = stack.enter_context(Path(self.path).open("rb"))
                if self.member:
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
                if self.codec == "xz":
                    stream = stack.enter_context(lzma.open(stream))
                elif self.codec:
                    stream = pa.CompressedInputStream(pa.PythonFile(stream, "r"), self.codec)
                yield stream
        except FileNotFoundError:
            raise InputError(
                f"An executor cannot see {self.path}. Put it where all nodes reach it."
            ) from None
        except _DAMAGED as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: Exception) -> InputError:
        return InputError(f"Cannot read {self} ({error}). Check that it is whole.")
