"""What went wrong, taken out of Spark's stack traces.

The library passes on every error as it is, but for bad input, which Spark wraps in errors of its
own. Only the command says more: see `diagnose`.
"""

import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from polarspark.errors import InputError

BAD_INPUT, OUT_OF_RESOURCES = 2, 3

_RAISED_IN_A_TASK = re.compile(
    r"(?s)(?:errors\.|error: )InputError: (.*?)(?:\n\s*\n|\n\s+at |\s+SQLSTATE: |\Z)"
)
_PATH = r"\b(?:file|hdfs|s3a?|abfss?|gs|dbfs):/[^\s;,]*[^\s;,.]"
_DAMAGED = (
    "FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|is not a Parquet file|Malformed ORC|not a gzip file"
    "|Unexpected end of input stream|Encountered error while reading file|Parquet error: "
)
_NO_MEMORY = r"MemoryError|Resources exhausted|exceeding (physical )?memory limits|OOMKilled"
_NO_DISK = "No space left on device|Disk quota exceeded|File too large"
_LOST_A_WORKER = "Python worker exited unexpectedly|ExecutorLostFailure"
_MORE_MEMORY = "Raise spark.driver.memory, or on a cluster spark.executor.memory."


class SparkLostError(RuntimeError):
    """The JVM of a job's session has stopped. The input is not at fault, and a retry may work."""


@contextmanager
def input_errors() -> Iterator[None]:
    """Where Spark reports bad input, raise that as an InputError, and any other error as it is."""
    try:
        yield
    except Exception as error:
        if _is_sparks(error) and (message := _bad_input_in(_text_of(error))):
            raise InputError(message) from None
        raise


def _bad_input_in(text: str) -> str | None:
    if raised := _RAISED_IN_A_TASK.search(text):
        return raised[1].strip()
    if re.search(f"{_NO_MEMORY}|{_NO_DISK}", text):  # either may strike while a file is read
        return None
    if re.search("message larger than max|gRPC message exceeds maximum size", text):
        return (
            "Spark Connect carries at most 128 MiB a query. Use a smaller model, or classic Spark."
        )
    if "StackOverflowError" in text and "ALS" in text:
        return (
            "MLlib ran out of stack for want of checkpoints. Pass --scratch-dir, a folder that all "
            "executors reach, or use `--solver arrow`."
        )
    if re.search(_DAMAGED, text):
        named = re.search(_PATH, text)
        return (
            f"{named[0] if named else 'An input file'} is damaged, cut short or of another format "
            "than the rest. Copy it again, or leave it out."
        )
    return None


@contextmanager
def before_the_jvm_ends() -> Iterator[None]:
    """Get from the JVM what an error in the block will need, or note that the JVM is gone."""
    try:
        yield
    except Exception as error:
        causes = list(_chain(error))
        is_of_talking = any(
            _is_sparks(each) or isinstance(each, ConnectionError) for each in causes
        )
        if is_of_talking and not was_interrupted(error) and not _jvm_answers():
            raise SparkLostError(
                f"Spark's JVM has stopped, as it does when memory runs out. {_MORE_MEMORY}"
            ) from None
        for each in filter(_is_sparks, causes):
            _keep_text(each)
        raise


def _keep_text(error: BaseException) -> None:
    """Spark's errors ask the JVM for their text each time that they are printed."""
    text, kind = _text_of(error), type(error)
    members = {"__str__": lambda _: text, "__module__": kind.__module__}
    error.__class__ = type(kind.__name__, (kind,), members)


def _jvm_answers() -> bool:
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    try:
        if context and context._jvm:
            context._jvm.java.lang.System.nanoTime()
    except Exception:
        return False
    return True


def diagnose(error: BaseException) -> tuple[int, str] | None:
    """The command's exit status and message for a failure that the user can mend."""
    if isinstance(error, InputError):
        return BAD_INPUT, error.with_flags()
    if isinstance(error, SparkLostError):
        return OUT_OF_RESOURCES, str(error)
    # pyspark reports a broadcast that it could not write as a failure to pickle.
    is_telling = _is_sparks(error) or isinstance(error, OSError | pickle.PicklingError)
    text = _text_of(error) if is_telling else ""
    if "java.lang.OutOfMemoryError" in text:
        return OUT_OF_RESOURCES, f"Spark ran out of memory. {_MORE_MEMORY}"
    if isinstance(error, MemoryError) or re.search(_NO_MEMORY, text):
        return OUT_OF_RESOURCES, "Memory ran out. Free some, or use a larger machine."
    if re.search(_NO_DISK, text):
        return BAD_INPUT, (
            "The disk is full, and no result was written. Free some space beside the output and "
            "in Spark's local directory (SPARK_LOCAL_DIRS)."
        )
    if re.search(_LOST_A_WORKER, text):
        return OUT_OF_RESOURCES, (
            "Spark lost a worker, as it does when memory runs out. Try again with fewer cores an "
            "executor, or raise spark.executor.memoryOverhead."
        )
    return None


def was_interrupted(error: BaseException) -> bool:
    """Ctrl-C also reaches the engine, so it may surface as a failure to talk to that."""
    return any(isinstance(each, KeyboardInterrupt) for each in _chain(error))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _is_sparks(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark.", "py4j."))


def _text_of(error: BaseException) -> str:
    with suppress(Exception):
        return str(error)
    return ""
