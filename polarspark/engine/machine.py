"""This machine and this process, as an engine that we start needs to know them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the lowest limit that a container or scheduler has set."""
    limits = (file.read_text().strip() for file in _limit_files(root) if os.access(file, os.R_OK))
    return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdigit())])


def _limit_files(root: Path) -> Iterator[Path]:
    """Those of this process's control group and of the groups above it, in cgroup v2 and v1."""
    listed = root / "proc/self/cgroup"
    for line in listed.read_text().splitlines() if listed.exists() else []:
        _, controllers, name = line.split(":", 2)
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                yield root / "sys/fs/cgroup" / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield root / "sys/fs/cgroup/memory" / group / "memory.limit_in_bytes"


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
