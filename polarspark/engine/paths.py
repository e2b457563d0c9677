"""Small files and folders, on local disk or on any file system that Spark reaches."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlparse

from polarspark.engine import embedded, runtime
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Databricks mounts these on every node, under the same path for Python and for Spark.
_MOUNTED = ("/Volumes/",)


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

    def mkdir(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def write_bytes(self, data: bytes) -> None:
        self.parent.mkdir()
        self.path.write_bytes(data)

    def rename(self, name: str) -> None:
        self.path.rename(self.path.with_name(name))

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


@dataclass(frozen=True)
class HadoopPath:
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

    def mkdir(self) -> None:
        self.system.mkdirs(self.path)

    def read_bytes(self) -> bytes:
        stream = self.system.open(self.path)
        try:
            return bytes(stream.readAllBytes())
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
        if target.exists() or not self.system.rename(self.path, target.path):
            raise OSError(f"could not rename {self} to {target}")

    def delete(self) -> None:
        self.system.delete(self.path, True)


Location = LocalPath | HadoopPath
AnyPath = str | PathLike[str] | LocalPath | HadoopPath


def local_path(spark: SparkSession | None, path: str) -> LocalPath | None:
    """The path on local disk that Spark takes `path` to mean, if it means one."""
    if path.startswith("file:"):
        plain = re.sub(r"^file:(//[^/]*)?", "", path)
        return LocalPath(Path(plain if Path(plain).exists() else unquote(plain)).resolve())
    if len(urlparse(path).scheme) > 1 and ":/" in path:
        return None
    access = spark and not path.startswith(_MOUNTED) and runtime.hadoop(spark)
    if access and not access[1].get("fs.defaultFS").startswith("file:"):
        return None
    return LocalPath(Path(path).expanduser().resolve())


def locate(spark: SparkSession | None, path: AnyPath) -> Location:
    """Where a path or URI points. Without a session, only local paths can be reached."""
    if isinstance(path, LocalPath | HadoopPath):
        return path
    path = fspath(path)
    if local := local_path(spark, path):
        return local
    access = spark and runtime.hadoop(spark)
    if not access:
        raise InputError(
            f"{path} can be reached only through a classic Spark session. Here, use a path that "
            "this machine and the executors both see, such as /Volumes/... on Databricks."
        )
    make_path, settings = access
    try:
        system = make_path(path).getFileSystem(settings)
    except Exception as error:
        cause = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise InputError(f"Spark cannot open {path} ({cause}). Check the address.") from None
    return HadoopPath(system, system.makeQualified(make_path(path)))
