"""Files and folders on S3, or on a store that speaks its protocol, for the embedded engine."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from polarspark.errors import InputError

S3 = "s3://"


@dataclass(frozen=True)
class S3Path:
    system: Any
    path: PurePosixPath  # the bucket, then the key

    @classmethod
    def of(cls, url: str) -> S3Path:
        """The address, region and keys come from the AWS_ variables, as they do for Sail."""
        from pyarrow.fs import S3FileSystem

        place = cls(
            S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL")),
            PurePosixPath(url.removeprefix(S3)),
        )
        try:
            place.exists()
        except OSError as error:
            raise InputError(f"Cannot reach {url} ({error}). Check the AWS_ variables.") from None
        return place

    def __str__(self) -> str:
        return f"{S3}{self.path}"

    def __truediv__(self, name: str) -> S3Path:
        return replace(self, path=self.path / name)

    @property
    def uri(self) -> str:
        return str(self)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> S3Path:
        return replace(self, path=self.path.parent)

    def _info(self) -> Any:
        return self.system.get_file_info(str(self.path))

    def _list(self, *, recursive: bool) -> list[Any]:
        from pyarrow.fs import FileSelector

        return self.system.get_file_info(FileSelector(str(self.path), recursive=recursive))

    def exists(self) -> bool:
        return self._info().type.name != "NotFound"

    def is_dir(self) -> bool:
        return self._info().type.name == "Directory"

    def size(self) -> int:
        return self._info().size

    def names(self) -> list[str]:
        return sorted(each.base_name for each in self._list(recursive=False))

    def files(self) -> list[str]:
        found = (each.path for each in self._list(recursive=True) if each.is_file)
        return sorted(str(PurePosixPath(each).relative_to(self.path)) for each in found)

    def mkdir(self) -> None:
        self.system.create_dir(str(self.path))

    def make_private(self) -> None:
        """Who may read is the bucket's policy to say."""
        self.mkdir()

    def take_access_from(self, other: S3Path, allowed: int) -> None:
        """See `make_private`."""

    def read_bytes(self) -> bytes:
        with self.system.open_input_file(str(self.path)) as file:
            return file.read()

    def open_to_write(self) -> Any:
        return self.system.open_output_stream(str(self.path), compression=None)

    def write_bytes(self, data: bytes) -> None:
        with self.open_to_write() as file:
            file.write(data)

    def rename(self, name: str) -> None:
        """S3 has no folders to rename. Nothing is deleted until every file has been copied."""
        target = self.parent / name
        if target.exists():
            raise FileExistsError(f"{target} exists")
        try:
            for file in self.files() if self.is_dir() else [""]:
                self.system.copy_file(str(self.path / file), str(target.path / file))
        except BaseException:
            target.delete()
            raise
        self.delete()

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            (self.system.delete_dir if self.is_dir() else self.system.delete_file)(str(self.path))

    def download(self, folder: Path) -> Path:
        """Copy this file or folder into a local folder, under its own name."""
        from pyarrow.fs import copy_files

        if not self.exists():
            raise InputError(f"{self} does not exist. On S3, name a file or folder, not a glob.")
        copy = folder / self.name
        for file in self.files() if self.is_dir() else [""]:
            if ".." not in PurePosixPath(file).parts:
                (copy / file).parent.mkdir(parents=True, exist_ok=True)
                copy_files(str(self.path / file), str(copy / file), source_filesystem=self.system)
        return copy
