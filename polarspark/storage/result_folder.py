"""A result folder that appears whole or not at all, and never at the cost of other files."""

import glob
import json
import os
import re
import shutil
import socket
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from pyspark.sql import SparkSession

from polarspark.engine.paths import LocalPath, Location, locate
from polarspark.errors import InputError

RUN_FILE = "run.json"
_KEPT = ".kept"  # marks a finished result that could not be put in its place
_ANYONE, _NOT_OTHERS = 0o7777, 0o7770
_LITTER = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|\.[^/]*\.crc|\.kept)")
# What the folders of a result hold, for a run.json that does not list its files.
_USUAL_FILE = re.compile(
    r"part-\d{5,}-[0-9a-f-]{36}[-.]c\d{3}(\.\w+)?\.(parquet|csv)|part-\d+-tid-[\w.-]+"
    r"|_SUCCESS|_(committed|started)_\w+|model\.json|arrays\.npz"
)


@contextmanager
def staged(
    spark: SparkSession, target: Location, inputs: Sequence[str], *, overwrite: bool
) -> Iterator[Location]:
    """A hidden folder beside `target` that takes its place if the block succeeds.

    Unless everyone may read all the inputs, only its owner may open a new folder. One that
    replaces another keeps its permissions, but is then closed to all but owner and group.
    """
    _clear_up_after_killed_runs(target)
    for path in inputs:
        if any(f"{place}/".startswith(f"{target}/") for place in _places(spark, path)):
            raise InputError(f"The output {target} holds the input {path}. Choose another folder.")
    _check_is_ours(target, overwrite=overwrite)
    is_public = all(_is_public(spark, path) for path in inputs)
    owner = f".{target.name}.{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    staging, earlier = target.parent / f"{owner}.unfinished", target.parent / f"{owner}.earlier"
    try:
        try:
            staging.mkdir() if is_public and not target.exists() else staging.make_private()
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"Cannot write {target}: {cause}. Name another folder.") from None
        yield staging
        _put_in_place(staging, target, earlier, overwrite=overwrite, is_public=is_public)
    finally:
        _put_back_or_delete(earlier, target)
        discard(staging)


def discard(staging: Location) -> None:
    """Delete a hidden folder, unless it is the only copy of a finished result."""
    if not (staging / _KEPT).exists():
        staging.delete()


def _check_is_ours(target: Location, *, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"The output {target} is a file. Name a new folder.")
    if foreign := _foreign_files(target):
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


def _foreign_files(folder: Location) -> list[str]:
    try:
        run = json.loads((folder / RUN_FILE).read_bytes()) if (folder / RUN_FILE).exists() else {}
        outputs = {RUN_FILE, *run["outputs"]} if "polarspark" in run["versions"] else set()
    except (ValueError, KeyError, TypeError, OSError):
        run, outputs = {}, set()
    # Without a look inside, which in a folder that is not ours at all could take hours.
    if at_top := [name for name in folder.names() if not (name in outputs or _is_litter(name))]:
        return at_top
    inside = [name for name in folder.files() if "/" in name and not _is_litter(name)]
    if outputs and "files" in run:
        return sorted(set(inside) - set(run["files"]))
    return [name for name in inside if not _USUAL_FILE.fullmatch(name.rpartition("/")[2])]


def _is_litter(name: str) -> bool:
    return bool(_LITTER.fullmatch(name))


def _places(spark: SparkSession, path: str) -> list[Location]:
    """The input, and on local disk all that it matches as a glob."""
    try:
        place = None if path.startswith("table:") else locate(spark, path)
    except InputError:  # out of reach for small files, so it is not where the output is
        return []
    if isinstance(place, LocalPath):
        matches = glob.glob(str(place))  # noqa: PTH207
        return [place, *(LocalPath(Path(each).resolve()) for each in matches)]
    return [place] if place else []


def _is_public(spark: SparkSession, path: str) -> bool:
    """Whether every user of this machine can read it. What lies elsewhere counts as private."""
    local = [each for each in _places(spark, path)[:1] if isinstance(each, LocalPath)]
    files = local[0].matching_files() if local else []
    folders = {folder for file in files for folder in file.resolve().parents}
    return (
        bool(files)
        and all(file.stat().st_mode & stat.S_IROTH for file in files)
        and all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
    )


def _put_in_place(
    staging: Any, target: Any, earlier: Location, *, overwrite: bool, is_public: bool
) -> None:
    """If that fails, the finished result stays where it is, and the error says where."""
    try:
        _check_is_ours(target, overwrite=overwrite)  # another run may have ended first
        if target.exists():
            staging.take_access_from(target, _ANYONE if is_public else _NOT_OTHERS)
            for name in set(staging.names()) & set(target.names()):
                inside = _NOT_OTHERS if name == "model" else _ANYONE
                (staging / name).take_access_from(target / name, inside)
        _swap(staging, target, earlier)
    except (InputError, OSError) as error:
        (staging / _KEPT).write_bytes(b"")
        cause = (
            error.args[0] if isinstance(error, InputError) else f"Cannot write {target}: {error}."
        )
        raise InputError(f"{cause} This run's finished result is kept in {staging}.") from None


def _swap(staging: Location, target: Location, earlier: Location) -> None:
    is_free = not target.exists()
    try:
        if not is_free:
            target.rename(earlier.name)
            is_free = True
        staging.rename(target.name)
    except OSError:
        if is_free and target.exists():
            raise InputError(f"Another run has just written {target}.") from None
        if not (isinstance(staging, LocalPath) and isinstance(target, LocalPath)):
            raise
        _copy_over(staging, target, was_there=not is_free)


def _copy_over(staging: LocalPath, target: LocalPath, *, was_there: bool) -> None:
    """For a mount that cannot rename folders. run.json goes first and comes last, so a folder
    that has one is whole.
    """
    target.mkdir()
    target.take_access_from(staging, _ANYONE)
    try:
        for name in [RUN_FILE, *target.names()]:
            (target / name).delete()
        for name in staging.names():
            if (staging / name).is_dir():
                (target / name).mkdir()
                (target / name).take_access_from(staging / name, _ANYONE)
        for name in sorted(staging.files(), key=lambda name: name == RUN_FILE):
            (target / name).parent.mkdir()
            shutil.copyfile(staging.path / name, target.path / name)
    except OSError:
        if not was_there:
            target.delete()
        raise


def _host() -> str:
    return re.sub(r"\W", "_", socket.gethostname())


def _put_back_or_delete(earlier: Location, target: Location) -> None:
    if earlier.exists() and not target.exists():
        with suppress(OSError):  # then it stays, and the next run tries again
            earlier.rename(target.name)
    elif earlier.exists():
        earlier.delete()


def _clear_up_after_killed_runs(target: Location) -> None:
    pattern = rf"\.{re.escape(target.name)}\.{_host()}-(\d+)-[0-9a-f]{{8}}\.(unfinished|earlier)"
    for name in target.parent.names() if target.parent.is_dir() else []:
        if (match := re.fullmatch(pattern, name)) and not psutil.pid_exists(int(match[1])):
            if match[2] == "earlier":
                _put_back_or_delete(target.parent / name, target)
            else:
                discard(target.parent / name)
