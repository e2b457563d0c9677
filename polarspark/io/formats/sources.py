"""From what the user named (a file, folder, glob or table) to the files and their format."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.paths import LocalPath, local_path, locate
from polarspark.errors import InputError

HEAD_BYTES = 2**20
STRUCTURED = ("parquet", "orc", "delta", "table")

_NOT_DATA = re.compile(r"[._].*|(readme|licen[cs]e)(\..*)?|thumbs\.db", re.IGNORECASE)
_NOT_READ = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\xfd7zXZ": "compressed with xz, which Spark does not read. Unpack it, or use gzip",
    b"\x1f\x8b": "compressed with gzip. Give it a name that ends in .gz",
    b"SQLite format 3": "a SQLite database. Export the table as CSV",
}


@dataclass(frozen=True)
class Source:
    """An input. `files` are ready for Spark's readers; `head` is the start of the first one."""

    spark: SparkSession
    name: str
    format: str  # one of STRUCTURED, or "text"
    files: tuple[str, ...]
    head: bytes = b""
    local: tuple[Path, ...] = ()  # the files, if the tasks may open them themselves

    def load(self) -> DataFrame:
        """A structured source as Spark reads it."""
        try:
            if self.format == "table":
                frame = self.spark.read.table(self.files[0])
            else:
                frame = self.spark.read.format(self.format).load(list(self.files))
            frame.schema  # noqa: B018 (Connect finds out only now)
        except AnalysisException as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"Cannot read {self.name}. Check its name. {cause}") from None
        return frame


def find_source(spark: SparkSession, path: str | os.PathLike[str], format: str = "auto") -> Source:
    """List the files of an input and tell its format from the first one's head."""
    name = os.fspath(path)
    if format == "table" or name.startswith("table:"):
        return Source(spark, name, "table", (name.removeprefix("table:"),))
    local = local_path(spark, name)
    whole = runtime.literal(local.uri) if local else name
    if format == "delta" or (local and (local / "_delta_log").exists()):
        return Source(spark, name, "delta", (whole,))
    if local:
        paths = _local_files(name, local.path)
        files = tuple(runtime.literal(LocalPath(each).uri) for each in paths)
        head = _local_head(paths[0])
    else:
        files = _remote_files(spark, name)
        head = _remote_head(spark, files[0])
    found = {b"PAR": "parquet", b"ORC": "orc"}.get(head[:3], "text") if b"\0" in head else "text"
    if format in STRUCTURED or found != "text":
        # A whole folder keeps the columns that its subfolders are named after.
        whole_folder = not local or (local.is_dir() and _has_partitions(local.path))
        kind = format if format in STRUCTURED else found
        return Source(spark, name, kind, (whole,) if whole_folder else files)
    for magic, what in _NOT_READ.items():
        if head.startswith(magic):
            raise InputError(f"{name} is {what}.")
    is_direct = local and local.uri.startswith("file:") and runtime.tasks_see_local_files(spark)
    return Source(spark, name, "text", files, head, tuple(paths) if is_direct else ())


def _has_partitions(folder: Path) -> bool:
    return any("=" in child.name and child.is_dir() for child in folder.iterdir())


def _local_files(name: str, path: Path) -> list[Path]:
    if path.is_file() and path.name.startswith(("_", ".")):
        raise InputError(f"Spark skips files whose names start with _ or a dot. Rename {name}.")
    matches = [path] if path.exists() else [Path(each) for each in glob.glob(str(path))]  # noqa: PTH207
    if not matches:
        raise InputError(f"{name} does not exist. Check the path; it resolves to {path}.")
    files = sorted(
        file
        for match in matches
        for file in (match.rglob("*") if match.is_dir() else [match])
        if file.is_file()
        and file.stat().st_size
        and (file == path or not _is_not_data(file.name))
        and not any(map(_is_not_data, file.relative_to(match).parts))
    )
    if not files:
        raise InputError(f"{name} is empty. Name a file or folder that holds rows.")
    if odd := next((file for file in files if ":" in file.name), None):
        raise InputError(f"Spark cannot read a file with a colon in its name. Rename {odd}.")
    return files


def _is_not_data(name: str) -> bool:
    return bool(_NOT_DATA.fullmatch(name))


def _local_head(path: Path) -> bytes:
    try:
        with pa.input_stream(str(path), compression="detect") as stream:
            return stream.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error}). Check that it is whole.") from None


def _remote_files(spark: SparkSession, name: str) -> tuple[str, ...]:
    try:
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(name)
        rows = listing.where("length > 0").select("path").collect()
    except AnalysisException:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except Exception:
        locate(spark, name)  # says so if the file system itself is the trouble
        raise
    files = sorted(unquote(row.path) for row in rows)
    files = [file for file in files if not _is_not_data(file.rpartition("/")[2])]
    if not files:
        raise InputError(f"{name} is empty. Name a file or folder that holds rows.")
    return tuple(map(runtime.literal, files))


def _remote_head(spark: SparkSession, file: str) -> bytes:
    lines = spark.read.text(file, lineSep="\n").limit(5000)
    rows = lines.select(F.substring(F.col("value").cast("binary"), 1, HEAD_BYTES)).collect()
    head = b"\n".join(bytes(row[0]) for row in rows)[:HEAD_BYTES]
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return head[: len(head) // 2 * 2] if is_utf16 else head
