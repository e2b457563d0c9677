"""How long intermediate results are kept, and where."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from polarspark.engine import embedded, in_process
from polarspark.engine.failures import input_errors
from polarspark.engine.platforms import literal

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class _Workspace:
    scratch_dir: str | None
    releases: ExitStack
    is_temporary: bool = False
    memo: dict[Any, Any] = field(default_factory=dict)


_current: ContextVar[_Workspace | None] = ContextVar("polarspark_workspace", default=None)


@contextmanager
def workspace(scratch_dir: str | None = None) -> Iterator[None]:
    """Keep intermediate results until the block ends, then release them all.

    Every library call opens one, and an inner one defers to the outer. Open your own around
    several calls so that they share the work: a DataFrame of yours is then read only once. What
    the calls return stays valid afterwards.

    Args:
        scratch_dir: a folder that all executors reach. On a cluster it takes the copies that
            ratings and models hold, MLlib's checkpoints and, where caching is refused, the
            intermediate tables. Emptying it is yours.

    Example:
        with polarspark.workspace():
            softened = polarspark.depolarize(frame, polarspark.detect_polarization(frame))
    """
    with ExitStack() as own, input_errors():
        outer = _current.get() or _Workspace(None, own)
        token = _current.set(replace(outer, scratch_dir=scratch_dir or outer.scratch_dir))
        try:
            yield
        finally:
            _current.reset(token)


@contextmanager
def temporary() -> Iterator[None]:
    """A workspace that releases at its own end, even inside another. Nothing made in it may be
    used afterwards: it is for a job, or for the body of a loop.
    """
    with ExitStack() as own:
        own.callback(
            _current.reset, _current.set(_Workspace(scratch_dir(), own, is_temporary=True))
        )
        yield


def is_temporary() -> bool:
    current = _current.get()
    return bool(current and current.is_temporary)


def memo() -> dict[Any, Any]:
    """Where calls share results for as long as the enclosing `workspace` lasts."""
    current = _current.get()
    return current.memo if current else {}


def scratch_dir() -> str | None:
    current = _current.get()
    return current.scratch_dir if current else None


def on_exit(release: Any) -> None:
    def quietly() -> None:
        with suppress(Exception):  # a dead session must not hide the error that killed it
            release()

    if current := _current.get():
        current.releases.callback(quietly)


def materialize(frame: DataFrame) -> DataFrame:
    """The same rows, computed once for as long as the enclosing `workspace` lasts."""
    if _current.get() is None:
        return frame
    if embedded.is_running():
        return in_process.copy(frame)
    try:
        level = frame.storageLevel
        if not (level.useMemory or level.useDisk):  # what the user has cached is theirs to release
            frame.persist()
            on_exit(frame.unpersist)
    except Exception:  # serverless compute refuses to cache
        if folder := scratch_dir():
            path = f"{folder}/{uuid.uuid4().hex}"
            frame.write.parquet(path)
            return frame.sparkSession.read.schema(frame.schema).parquet(literal(path))
    return frame
