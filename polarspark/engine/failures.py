"""Failures that the user can mend, taken out of Spark's stack traces."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from polarspark.errors import InputError

_PATH = r"\b(?:file|hdfs|s3a?|abfss?|gs|dbfs):/[^\s;,]*[^\s;,.]"
_DAMAGED = (
    "FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|is not a Parquet file|Malformed ORC|not a gzip file"
    "|Unexpected end of input stream|Encountered error while reading file"
)
_MORE_MEMORY = "Raise spark.driver.memory, or on a cluster spark.executor.memory."
_JVM_GONE = f"Spark's JVM has stopped, as it does when memory runs out. {_MORE_MEMORY}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise such a failure as an InputError, and any other as it is."""
    try:
        yield
    except Exception as error:
        if was_interrupted(error):
            raise
        if _lost_the_jvm():
            raise InputError(_JVM_GONE) from None
        if not isinstance(error, InputError) and (message := _explain(str(error))):
            raise InputError(message) from None
        raise


def was_interrupted(error: BaseException | None) -> bool:
    """Ctrl-C also reaches the JVM, so it may surface as a failure to talk to that."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _lost_the_jvm() -> bool:
    """Ask it: its death surfaces as whatever error the call of that moment makes of it."""
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    try:
        if context and context._jvm:
            context._jvm.java.lang.System.nanoTime()
    except Exception:
        return True
    return False


def _explain(text: str) -> str | None:
    if raised := re.search(
        r"(?s)polarspark\.errors\.InputError: (.*?)(?:\n\s*\n|\n\s+at |\Z)", text
    ):
        return raised[1].strip()
    if re.search("No space left on device|Disk quota exceeded|File too large", text):
        return (
            "The disk is full, and no result was written. Free some space beside the output and "
            "in Spark's local directory (SPARK_LOCAL_DIRS)."
        )
    if "java.lang.OutOfMemoryError" in text:
        return f"Spark ran out of memory. {_MORE_MEMORY}"
    if exists := re.search(r"TABLE_OR_VIEW_ALREADY_EXISTS\].*?(`\S+`)", text):
        return f"The table {exists[1]} already exists. Add --overwrite."
    if "StackOverflowError" in text and "ALS" in text:
        return (
            "MLlib ran out of stack for want of checkpoints. Pass scratch_dir, a folder that all "
            "executors reach, or use the arrow solver."
        )
    if re.search(_DAMAGED, text):
        named = re.search(_PATH, text)
        return (
            f"{named[0] if named else 'An input file'} is damaged, cut short or of another format "
            "than the rest. Copy it again, or leave it out."
        )
    return None
