"""What a fit with MLlib needs from the session, and what it leaves there."""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from polarspark.engine.platforms import context, is_local
from polarspark.engine.workspaces import scratch_dir

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The checkpoint directory is the whole session's: a fit that ended would take it from another.
_one_fit = threading.RLock()


@contextmanager
def checkpoints(spark: SparkSession) -> Iterator[bool]:
    """Give MLlib a checkpoint directory for the block, if one can be had; yields whether.

    A block in another thread waits for this one to end.
    """
    sc: Any = context(spark)
    with _one_fit, ExitStack() as stack:
        if sc is None or sc.getCheckpointDir():
            yield sc is not None
            return
        folder = scratch_dir()
        if folder is None and is_local(spark):
            folder = "file:" + stack.enter_context(tempfile.TemporaryDirectory())
        if folder:
            sc.setCheckpointDir(folder)
            stack.callback(sc._jsc.sc().setCheckpointDir, None)
        yield folder is not None


@contextmanager
def releasing_mllib(spark: SparkSession) -> Iterator[None]:
    """Uncache the factors that an ALS fit inside the block leaves behind; it offers no way to."""
    sc: Any = context(spark)
    before = set(sc._jsc.getPersistentRDDs().keys())
    try:
        yield
    finally:
        with suppress(Exception):
            for number, rdd in sc._jsc.getPersistentRDDs().items():
                if number not in before and re.match("user|item|rating", rdd.name() or ""):
                    rdd.unpersist()
