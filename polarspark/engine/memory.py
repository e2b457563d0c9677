"""Refuse early what cannot fit in memory."""

from pathlib import Path

import psutil

from polarspark.errors import InputError


def total_bytes() -> int:
    """The machine's memory, or its container's limit."""
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    total = psutil.virtual_memory().total
    return min(total, int(text)) if text.isdigit() else total


def check_memory(needed_bytes: float, what: str, cure: str) -> None:
    """Stop if `what` would take more than half of the driver's memory."""
    allowed = total_bytes() / 2
    if needed_bytes > allowed:
        raise InputError(
            f"{what} would need {needed_bytes / 2**30:,.1f} GiB, and this driver can spare "
            f"{allowed / 2**30:,.1f} GiB. {cure}"
        )
