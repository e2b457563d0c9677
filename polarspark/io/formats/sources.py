"""What the user named: a file, a folder, a glob, an archive or a part of one, or a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.engine.paths import LocalPath, local_path
from polarspark.errors import InputError
from polarspark.io.formats import decoding, listing
from polarspark.io.formats.decoding import HEAD_BYTES
from polarspark.io.formats.files import File

MAX_FETCHED_BYTES = 2**30

_PART_OF_FILE = re.compile(r"(.+?\.(?:zip|xls[xmb]?|ods))/(.+)", re.IGNORECASE)
_FIRST_LINES = 5000


@dataclass
class Source:
    """An input, looked at only as far as it is asked about. It stays on the driver."""

    spark: SparkSession
    name: str
    what: str  # the table that is wanted, such as "ratings"
    given_encoding: str | None = None
    to_csv: Callable[[File], Iterator[bytes]] | None = None  # for a format that is read as CSV
    _fetched: dict[str, bytes] = field(default_factory=dict, repr=False)

    @cached_property
    def _path_and_part(self) -> tuple[str, str]:
        if match := _PART_OF_FILE.fullmatch(self.name):
            outer = local_path(self.spark, match[1])
            if not (outer and outer.is_dir()):
                return match[1], match[2]
        return self.name, ""

    @property
    def part(self) -> str:
        """What follows the name of an archive or a workbook, as in ml.zip/ratings.csv."""
        return self._path_and_part[1]

    @cached_property
    def local(self) -> LocalPath | None:
        return local_path(self.spark, self._path_and_part[0])

    @property
    def root(self) -> str:
        """The whole input, for Spark's readers."""
        return runtime.literal(self.local.uri) if self.local else self.name

    @cached_property
    def is_direct(self) -> bool:
        """Whether the tasks can open the files themselves."""
        is_on_disk = self.local is not None and self.local.uri.startswith("file:")
        return is_on_disk and runtime.tasks_see_local_files(self.spark)

    @cached_property
    def files(self) -> list[File]:
        path = self._path_and_part[0]
        if self.local:
            listed = listing.local_files(path, self.local.path)
        else:
            listed = listing.remote_files(self.spark, path)
        files = [each for file in listed for each in self._unzipped(file)]
        if not files:
            raise InputError(f"{self.name} is empty. Name a file or folder that holds rows.")
        return files if self.part else listing.files_of_table(files, self.what)

    def _unzipped(self, file: File) -> list[File]:
        if not file.name.lower().endswith(".zip"):
            return [file]
        members = listing.only_data(self.on_driver(file).members())
        named = [
            each
            for each in members
            if f"/{self.part}/" in f"/{each.member}/"
            or fnmatchcase(f"/{each.member}", f"*/{self.part}")
        ]
        if self.part and not named:
            names = ", ".join(each.member for each in members[:9])
            raise InputError(f"{file.name} holds no {self.part}. Name one of its files: {names}.")
        return named if self.part else members

    def hint_to_name_a_member(self) -> str:
        """For an error about an archive of several files, which may not belong together."""
        members = [file.member for file in self.files] if self.name.lower().endswith(".zip") else []
        if len(members) < 2:
            return ""
        return f" To read one of {', '.join(members[:9])} alone, write {self.name}/NAME."

    def spark_paths(self, files: Sequence[File] = ()) -> list[str]:
        """The files, for Spark's readers."""
        paths = list(dict.fromkeys(file.path for file in files or self.files))
        if not self.local:
            return list(map(runtime.literal, paths))
        if odd := next((path for path in paths if re.match("[._]|.*:", Path(path).name)), None):
            raise InputError(
                f"Spark cannot read a file whose name has a colon, or starts with _ or a dot. "
                f"Rename {odd}."
            )
        return [runtime.literal(LocalPath(Path(path)).uri) for path in paths]

    def contents(self, files: Sequence[File] = ()) -> DataFrame:
        """Columns: path, content. This is how a file that only Python can read gets to it."""
        for file in files or self.files:
            if file.size > MAX_FETCHED_BYTES and not file.member:
                raise InputError(
                    f"{file} would have to pass through Spark in one piece, which may take "
                    f"{MAX_FETCHED_BYTES // 2**30} GiB. Copy it to a local disk, or save it as CSV."
                )
        reader = self.spark.read.format("binaryFile")
        return reader.load(self.spark_paths(files)).select("path", "content")

    def on_driver(self, file: File) -> File:
        """The file in a form that this process can read."""
        if self.local:
            return file
        if file.path not in self._fetched:
            self._fetched[file.path] = runtime.collect(self.contents([file]))["content"][0].as_py()
        return replace(file, content=self._fetched[file.path])

    @cached_property
    def head(self) -> bytes:
        """The start of the first file, unpacked."""
        first = self.files[0]
        if not (self.local or self.to_csv) and first.spark_can_unpack:
            return self._remote_head()
        first, head = self.on_driver(first), b""
        for chunk in self.to_csv(first) if self.to_csv else first.chunks(0, HEAD_BYTES):
            if len(head := head + chunk) >= HEAD_BYTES:
                break
        return head[:HEAD_BYTES]

    def _remote_head(self) -> bytes:
        lines = self.spark.read.text(self.spark_paths(self.files[:1]), lineSep="\n")
        lines = lines.select(F.substring(F.col("value").cast("binary"), 1, HEAD_BYTES))
        count = _FIRST_LINES
        while True:
            found = runtime.collect(lines.limit(count)).column(0).to_pylist()
            head = b"\n".join(found)
            if len(found) < count or len(head) >= HEAD_BYTES:
                break
            count *= 1 + HEAD_BYTES // len(head)
        is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
        return head[: min(len(head) // 2 * 2 if is_utf16 else len(head), HEAD_BYTES)]

    @cached_property
    def encoding(self) -> str:
        return self.given_encoding or decoding.detect_encoding(self.head)

    @cached_property
    def head_lines(self) -> list[str]:
        return decoding.head_lines(self.head, self.encoding)
