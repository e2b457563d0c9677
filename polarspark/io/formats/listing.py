"""Which files a name stands for. The rules are the same on every file system."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from polarspark.engine import runtime
from polarspark.engine.paths import locate
from polarspark.errors import InputError
from polarspark.io.formats.files import File

_NOT_DATA = re.compile(
    r"[._].*|~\$.*|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|pdf|html?|docx?|png|jpe?g|gif|mp4)",
    re.IGNORECASE,
)
# Downloads that hold several tables. Each is known by having a file for every one of its patterns.
_DOWNLOADS = (
    {  # MovieLens, Book-Crossing, the Netflix Prize, Polis, RecBole
        "ratings": r"(bx-book-)?ratings?\.\w+|u\.data|combined_data_\d+\.txt|votes\.csv|.+\.inter",
        "items": r"(movies?|items|(bx-)?books|movie_titles|comments)\.\w+|.+\.item",
    },
    {  # an archive from X
        "posts": r"(tweets?|note-tweet)(-part\d+)?\.js",
        "the rest": r"(account|manifest|profile|like|direct-messages?)\.js",
    },
    {"posts": r"outbox\.json", "the rest": r"(actor|likes|bookmarks)\.json"},  # from Mastodon
)


def local_files(name: str, path: Path) -> list[File]:
    if path.is_file():
        return [File(str(path), path.stat().st_size)] if path.stat().st_size else []
    matches = [path] if path.exists() else [Path(each) for each in glob.glob(str(path))]  # noqa: PTH207
    if not matches:
        raise InputError(f"{name} does not exist. Check the path; it resolves to {path}.")
    return only_data(
        [
            File(str(file), file.stat().st_size, file.relative_to(match).parts[:-1])
            for match in sorted(matches)
            for file in (sorted(match.rglob("*")) if match.is_dir() else [match])
            if file.is_file()
        ]
    )


def remote_files(spark: SparkSession, name: str) -> list[File]:
    for pattern in dict.fromkeys([runtime.literal(name), name]):
        if (sizes := listed_by_spark(spark, pattern)) is not None:
            break
    else:
        raise InputError(f"{name} does not exist. Check the path.")
    root = urlsplit(name).path.rstrip("/")
    files = [
        File(path, size, tuple(path.partition(f"{root}/")[2].split("/")[:-1]))
        for path, size in sorted(sizes.items(), key=lambda entry: entry[0].split("/"))
    ]
    return files if len(files) == 1 and files[0].path.endswith(root) else only_data(files)


def listed_by_spark(spark: SparkSession, pattern: str) -> dict[str, int] | None:
    """The size of each file that is not empty, or None if the path does not exist."""
    try:
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern)
        return {row[0]: row[1] for row in listing.select("path", "length").collect() if row[1]}
    except AnalysisException:
        return None
    except Exception:
        locate(spark, pattern)  # says so if the file system itself is the trouble
        raise


def only_data(files: Sequence[File]) -> list[File]:
    return [
        file
        for file in files
        if file.size and not any(map(_NOT_DATA.fullmatch, (*file.folders, file.name)))
    ]


def files_of_table(files: Sequence[File], what: str) -> list[File]:
    """Of a download with several tables, the files of one. Of anything else, all the files."""
    for download in _DOWNLOADS:
        found = {
            role: [file for file in files if re.fullmatch(pattern, file.name, re.IGNORECASE)]
            for role, pattern in download.items()
        }
        if what in found and all(found.values()):
            return found[what]
    return list(files)
