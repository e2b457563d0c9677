"""A result folder that appears whole or not at all, and never at the cost of other files."""

import glob
import json
import os
import re
import socket
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import table_files
from polarspark.engine.paths import LocalPath, Location, local_path, locate
from polarspark.errors import InputError

RUN_FILE = "run.json"
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\..*\.crc")


def check_output(
    spark: SparkSession, target: Location, inputs: Iterable[str], *, overwrite: bool
) -> None:
    """Refuse a folder that is not ours to replace."""
    for path in inputs:
        if any(f"{place}/".startswith(f"{target}/") for place in _places(spark, path)):
            raise InputError(f"The output {target} holds the input {path}. Choose another folder.")
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"The output {target} is a file. Name a new folder.")
    if foreign := _foreign_names(target):
        raise InputError(
            f"{target} already exists and holds files that are not part of a polarspark result "
            f"({', '.join(foreign[:3])}), so not even --overwrite replaces it. Name a new folder."
        )
    if not overwrite:
        raise InputError(f"{target} already exists. Add --overwrite, or name a new folder.")
    if isinstance(target, LocalPath) and (
        os.path.ismount(target.path) or target.path == Path.cwd()
    ):
        raise InputError(f"{target} cannot be swapped for a new result. Name a folder inside it.")


def _places(spark: SparkSession, path: str) -> list[str]:
    if path.startswith("table:"):
        return []
    if local := local_path(spark, path):
        return [str(local), *map(os.path.realpath, glob.glob(str(local)))]  # noqa: PTH207
    try:
        return [str(locate(spark, path))]
    except InputError:  # out of reach for small files, so it is not where the output is
        return []


def _foreign_names(folder: Location) -> list[str]:
    names = [name for name in folder.names() if not _LITTER.fullmatch(name)]
    try:
        run = json.loads((folder / RUN_FILE).read_bytes()) if RUN_FILE in names else {}
        ours = {RUN_FILE, *run["outputs"]} if "polarspark" in run["versions"] else set()
    except (ValueError, KeyError, TypeError, OSError):
        ours = set()
    return [name for name in names if name not in ours]


@contextmanager
def staged(
    spark: SparkSession, target: Location, inputs: Iterable[str], *, overwrite: bool
) -> Iterator[Location]:
    """A hidden folder beside `target` that takes its place if the block succeeds."""
    _clear_up_after_killed_runs(target)
    check_output(spark, target, inputs, overwrite=overwrite)
    owner = f".{target.name}.{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    staging, earlier = target.parent / f"{owner}.unfinished", target.parent / f"{owner}.earlier"
    try:
        staging.mkdir()
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Name another folder.") from None
    try:
        yield staging
        check_output(spark, target, (), overwrite=overwrite)  # another run may have ended first
        if target.exists():
            target.rename(earlier.name)
        try:
            staging.rename(target.name)
        except OSError:
            raise InputError(f"Another run has just written {target}. Name a new folder.") from None
    finally:
        _put_back_or_delete(earlier, target)
        staging.delete()


def _host() -> str:
    return re.sub(r"\W", "_", socket.gethostname())


def _put_back_or_delete(earlier: Location, target: Location) -> None:
    if earlier.exists() and not target.exists():
        earlier.rename(target.name)
    earlier.delete()


def _clear_up_after_killed_runs(target: Location) -> None:
    pattern = rf"\.{re.escape(target.name)}\.{_host()}-(\d+)-[0-9a-f]{{8}}\.(unfinished|earlier)"
    for name in target.parent.names() if target.parent.is_dir() else []:
        if (match := re.fullmatch(pattern, name)) and not psutil.pid_exists(int(match[1])):
            if match[2] == "earlier":
                _put_back_or_delete(target.parent / name, target)
            else:
                (target.parent / name).delete()


def write_table(frame: DataFrame, folder: Location, format: str) -> None:
    if format == "parquet":
        table_files.write_parquet(frame, folder)
        return
    cells = [_as_cell(field).alias(field.name) for field in frame.schema]
    table_files.write_csv(frame.select(cells), folder)


def _as_cell(field: T.StructField) -> Column:
    column = F.col("`" + field.name.replace("`", "``") + "`")
    if isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(column)
    if isinstance(field.dataType, T.BinaryType):
        return F.hex(column)
    if not isinstance(field.dataType, T.StringType):
        return column
    would_run = column.rlike(r"^(\s*[=+\-@]|[\t\r])") & ~column.rlike(r"^[+-]?\d+(\.\d+)?\z")
    return F.when(would_run, F.concat(F.lit("'"), column)).otherwise(column)
