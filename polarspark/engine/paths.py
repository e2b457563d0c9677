"""Small files and folders, on local disk or on any file system that Spark reaches."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import unquote, urlparse

from polarspark.engine import embedded, runtime
from polarspark.engine.s3 import S3, S3Path
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Databricks mounts these on every node, under the same path for Python and for Spark.
_MOUNTED = ("/Volumes/",)
OWNER_ONLY = 0o700


@dataclass(frozen=True)
class LocalPath:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> LocalPath:
        return LocalPath(self.path / name)

    @property
    def uri(self) -> str:
        """The name under which Spark writes here."""
        if embedded.is_running():
            return self.path.as_uri()  # it decodes a URI, where Hadoop takes one as it stands
        return str(self) if str(self).startswith(_MOUNTED) else f"file:{self.path.as_posix()}"

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> LocalPath:
        return LocalPath(self.path.parent)

    def exists(self) -> bool:
        return self.path.exists()

    def is_dir(self) -> bool:
        return self.path.is_dir()

    def size(self) -> int:
        return self.path.stat().st_size

    def names(self) -> list[str]:
        return sorted(child.name for child in self.path.iterdir())

    def files(self) -> list[str]:
        """Of every file and link below, the path from here."""
        found = (each for each in self.path.rglob("*") if each.is_symlink() or not each.is_dir())
        return sorted(each.relative_to(self.path).as_posix() for each in found)

    def matching_files(self) -> list[Path]:
        """Every file that this names as an input: a file, a folder, a glob or part of a zip."""
        found = [self.path] if self.exists() else list(map(Path, glob.glob(str(self))))  # noqa: PTH207
        files = [file for each in found for file in (each, *each.rglob("*")) if file.is_file()]
        return files or [outer for outer in self.path.parents if outer.is_file()]

    def mkdir(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def make_private(self) -> None:
        """Make this a folder that only its owner can open, where the file system has owners."""
        self.mkdir()
        with suppress(OSError):
            self.path.chmod(OWNER_ONLY)

    def take_access_from(self, other: LocalPath, allowed: int) -> None:
        """Get the group of `other`, and those of its permissions that are `allowed`."""
        theirs = other.path.stat()
        with suppress(OSError):  # permissions for another group than was meant would be a leak
            if theirs.st_gid != self.path.stat().st_gid:
                os.chown(self.path, -1, theirs.st_gid)
            self.path.chmod(stat.S_IMODE(theirs.st_mode) & allowed)

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def open_to_write(self) -> BinaryIO:
        return self.path.open("wb")

    def write_bytes(self, data: bytes) -> None:
        self.parent.mkdir()
        self.path.write_bytes(data)

    def rename(self, name: str) -> None:
        self.path.rename(self.path.with_name(name))

    def delete(self) -> None:
        if self.path.is_file():
            self.path.unlink()
        shutil.rmtree(self.path, ignore_errors=True)


@dataclass(frozen=True)
class HadoopPath:
    jvm: Any
    system: Any
    path: Any

    def __str__(self) -> str:
        return self.path.toString()

    def __truediv__(self, name: str) -> HadoopPath:
        return replace(self, path=self.path.suffix(f"/{name}"))

    @property
    def uri(self) -> str:
        return str(self)

    @property
    def name(self) -> str:
        return self.path.getName()

    @property
    def parent(self) -> HadoopPath:
        return replace(self, path=self.path.getParent() or self.path)

    def exists(self) -> bool:
        return self.system.exists(self.path)

    def is_dir(self) -> bool:
        return self.system.isDirectory(self.path)

    def size(self) -> int:
        return self.system.getFileStatus(self.path).getLen()

    def names(self) -> list[str]:
        return sorted(status.getPath().getName() for status in self.system.listStatus(self.path))

    def files(self) -> list[str]:
        found = []
        for status in self.system.listStatus(self.path):
            name = status.getPath().getName()
            below = (self / name).files() if status.isDirectory() else None
            found += [name] if below is None else [f"{name}/{each}" for each in below]
        return sorted(found)

    def mkdir(self) -> None:
        self.system.mkdirs(self.path)

    def make_private(self) -> None:
        self.mkdir()
        with suppress(Exception):  # each store that has no permissions refuses in its own way
            self._set_mode(OWNER_ONLY)

    def take_access_from(self, other: HadoopPath, allowed: int) -> None:
        theirs = self.system.getFileStatus(other.path)
        with suppress(Exception):
            if theirs.getGroup() != self.system.getFileStatus(self.path).getGroup():
                self.system.setOwner(self.path, None, theirs.getGroup())
            self._set_mode(theirs.getPermission().toShort() & allowed)

    def _set_mode(self, mode: int) -> None:
        permission = self.jvm.org.apache.hadoop.fs.permission.FsPermission(f"{mode:03o}")
        self.system.setPermission(self.path, permission)

    def read_bytes(self) -> bytes:
        stream = self.system.open(self.path)
        try:
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream))
        finally:
            stream.close()

    def write_bytes(self, data: bytes) -> None:
        stream = self.system.create(self.path, True)
        try:
            stream.write(data)
        finally:
            stream.close()

    def rename(self, name: str) -> None:
        target = self.parent / name
        # Hadoop would move this folder *into* an existing target.
        try:
            is_done = not target.exists() and self.system.rename(self.path, target.path)
        except Exception as error:
            raise OSError(_first_line(error)) from error
        if not is_done:
            raise OSError(f"could not rename {self} to {target}")

    def delete(self) -> None:
        self.system.delete(self.path, True)


Location = LocalPath | HadoopPath | S3Path
AnyPath = str | PathLike[str] | Location


def local_path(spark: SparkSession | None, path: str) -> LocalPath | None:
    """Where on local disk to read what Spark takes `path` to mean, if it is to be had there.

    The embedded engine reads S3 through a copy, so that every format works as it does on disk.
    """
    if spark and _is_on_s3(path):
        copies = runtime.memo()
        if (S3, path) not in copies:
            copies[S3, path] = LocalPath(S3Path.of(path).download(embedded.temporary_folder()))
        return copies[S3, path]
    if path.startswith("file:"):
        plain = re.sub(r"^file:(//[^/]*)?", "", path)
        return LocalPath(Path(plain if Path(plain).exists() else unquote(plain)).resolve())
    if len(urlparse(path).scheme) > 1 and ":/" in path:
        return None
    if path.startswith(_MOUNTED):
        # Databricks Connect runs on a laptop, and the volume is on the far side.
        is_here = Path(*Path(path).parts[:3]).exists()
        if spark and not is_here and not runtime.tasks_see_local_files(spark):
            return None
    access = spark and not path.startswith(_MOUNTED) and runtime.hadoop(spark)
    if access and not access[1].get("fs.defaultFS").startswith("file:"):
        return None
    return LocalPath(Path(path).expanduser().resolve())


def locate(spark: SparkSession | None, path: AnyPath) -> Location:
    """Where a path or URI points. Without a session, only local paths can be reached."""
    if isinstance(path, Location):
        return path
    path = fspath(path)
    if _is_on_s3(path):
        return S3Path.of(path)
    if local := local_path(spark, path):
        return local
    access = spark and runtime.hadoop(spark)
    if not access:
        raise InputError(
            f"{path} is not on this machine, and over Spark Connect a result folder or a model "
            "needs a path that both this machine and the executors see. On Databricks, run this "
            "in a notebook or as a job, with a path under /Volumes."
        )
    jvm, settings = access
    make_path = jvm.org.apache.hadoop.fs.Path
    try:
        system = make_path(path).getFileSystem(settings)
    except Exception as error:
        raise InputError(
            f"Spark cannot open {path} ({_first_line(error)}). Check the address."
        ) from None
    return HadoopPath(jvm, system, system.makeQualified(make_path(path)))


def _is_on_s3(path: str) -> bool:
    return path.startswith(S3) and embedded.is_running()


def _first_line(error: Exception) -> str:
    return str(getattr(error, "java_exception", error)).splitlines()[0]
