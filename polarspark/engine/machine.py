"""This machine and this process, as an engine that we start needs to know them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def environment(defaults: Mapping[str, str]) -> Iterator[None]:
    """Set these variables for the block, but for those that the user has set."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
