"""Values that every task reads."""

from __future__ import annotations

import pickle
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from polarspark.engine import embedded, in_process
from polarspark.engine.platforms import context
from polarspark.engine.workspaces import on_exit
from polarspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")

# Spark Connect refuses a message of more than 128 MiB, and a closure travels in one.
MAX_CLOSURE_BYTES = 120 * 2**20


@dataclass(frozen=True)
class Shared(Generic[T]):
    """A value that tasks can read, as `.value`. They must not change it."""

    _carrier: Any

    @property
    def value(self) -> T:
        return self._carrier.value

    def destroy(self) -> None:
        """Free it for good. No DataFrame that reads it may run again."""
        self._carrier.destroy()


def share(spark: SparkSession, value: T) -> Shared[T]:
    """Send a value to the tasks: by a broadcast on classic Spark, in their closure on Connect."""
    if sc := context(spark):
        broadcast: Any = sc.broadcast(value)
        on_exit(lambda: broadcast._jbroadcast.isValid() and broadcast.unpersist())
        return Shared(broadcast)
    if embedded.is_running():
        return Shared(in_process.Reference(value))
    size = len(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    _check_size(size)
    return Shared(_InClosure(value, size))


class _TooLargeError(InputError, pickle.PicklingError):
    """pyspark wraps any other error that it meets while it pickles a closure."""


def _check_size(size: int) -> None:
    if size > MAX_CLOSURE_BYTES:
        raise _TooLargeError(
            f"The model takes {size / 2**20:,.0f} MiB, and Spark Connect carries at most "
            f"{MAX_CLOSURE_BYTES // 2**20} MiB to a task. Use a smaller model, or classic Spark."
        )


class _Total(threading.local):
    """The bytes in the closure that this thread is pickling. A pickle holds each object once, so
    this one is reduced at the first shared value of each closure, and never at a later one.
    """

    size = 0

    def __reduce__(self) -> tuple[Any, ...]:
        self.size = 0
        return tuple, ()


_total = _Total()


@dataclass(frozen=True)
class _Weight:
    """Adds to the total when it is pickled."""

    size: int

    def __reduce__(self) -> tuple[Any, ...]:
        _total.size += self.size
        _check_size(_total.size)
        return tuple, ()


class _InClosure:
    """Counts itself towards the limit of each closure that carries it."""

    def __init__(self, value: Any, size: int) -> None:
        self._weighing, self.value = (_total, _Weight(size)), value

    def destroy(self) -> None:
        """It goes with the last closure."""
