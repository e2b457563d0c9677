"""Run a job by name, from a session to a finished folder."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module
from typing import Any

from pyspark.sql import SparkSession

from polarspark.engine.failures import input_errors
from polarspark.engine.sessions import choose_engine, ends_with_the_job, job_session
from polarspark.options.base import Job, Options
from polarspark.options.config import read_config
from polarspark.options.jobs import options_of
from polarspark.storage import catalog
from polarspark.tasks.harness.demands import demands_of


def run_job(job: str, spark: SparkSession | None = None, **options: Any) -> dict[str, Any]:
    """Run a job as the command would, and write its result folder.

    Args:
        job: The job's name, such as "recommend" or "hashtag-graph". `polarspark --help` lists
            them.
        spark: The session to run in, which is left as it was. Without one the job uses the
            active session, or else starts an engine of its own and stops it at the end.
        **options: The job's flags as keywords: `top_k=20` for `--top-k 20`. docs/options.md lists
            them for each job. `config=` names a TOML file of options, and keywords beat that.

    Returns:
        What run.json holds: the options, the rows read, used and rejected, the seconds that each
        stage took, the findings, and the names of the outputs.

    Raises:
        InputError: If the input or an option is at fault. An earlier result stays whole.

    Example:
        record = polarspark.run_job("detect", spark, input="ratings.csv", output="out")
        print(*record["findings"], sep="\\n")
    """
    declared = options_of(job)
    from_file = read_config(options.pop("config"), declared) if "config" in options else {}
    return execute(job, declared.checked(from_file | options), spark)


def execute(job: str, options: Options, spark: SparkSession | None = None) -> dict[str, Any]:
    module = f"polarspark.tasks.{job.replace('-', '_')}"
    if not isinstance(options, Job):  # these write no folder, and look after themselves
        return import_module(module).run(options) or {}
    demands = demands_of(options)
    loading = threading.Thread(target=import_module, args=(module,), daemon=True)
    if choose_engine(demands) == "spark" and spark is None:
        loading.start()  # the job's libraries load while the JVM starts
    is_passing = spark is None and ends_with_the_job()
    started = nullcontext(spark) if spark else job_session(job, demands)
    with ExitStack() as after_spark, started as session, _without_notices(), input_errors():
        if options.output_tables:
            catalog.check_prefix(session, options.output_tables, is_passing=is_passing)
        if loading.is_alive():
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
