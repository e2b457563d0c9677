"""Run a job by name, from a session to a finished folder."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module
from typing import Any

from pyspark.sql import SparkSession

from polarspark.engine.failures import plain_errors
from polarspark.engine.sessions import job_session
from polarspark.options.base import Job, Options
from polarspark.options.config import read_config
from polarspark.options.jobs import options_of
from polarspark.tasks.harness.demands import demands_of


def run_job(job: str, spark: SparkSession | None = None, **options: Any) -> dict[str, Any]:
    """Run a job as the command would, with its flags as keywords; returns what run.json holds.

    It uses `spark` or the active session, and leaves that as it was. Bad input raises InputError.
    """
    declared = options_of(job)
    from_file = read_config(options.pop("config"), declared) if "config" in options else {}
    return execute(job, declared.checked(from_file | options), spark)


def execute(job: str, options: Options, spark: SparkSession | None = None) -> dict[str, Any]:
    module = f"polarspark.tasks.{job.replace('-', '_')}"
    if not isinstance(options, Job):  # these write no folder, and look after themselves
        return import_module(module).run(options) or {}
    # The job's libraries load while the engine starts.
    loading = threading.Thread(target=import_module, args=(module,), daemon=True)
    loading.start()
    started = nullcontext(spark) if spark else job_session(job, demands_of(options))
    with ExitStack() as after_spark, started as session, _without_notices(), plain_errors():
        loading.join()
        from polarspark.tasks.harness.run import complete

        return complete(job, options, session, import_module(module).run, after_spark)


@contextmanager
def _without_notices() -> Iterator[None]:
    """A job's findings say what the library would log."""
    log = logging.getLogger("polarspark.io")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
