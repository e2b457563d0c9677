"""Arguments in, exit status out."""

import atexit
import gc
import logging
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError, create_model

import polarspark
from polarspark.engine.failures import diagnose, was_interrupted
from polarspark.errors import InputError
from polarspark.options.base import Options
from polarspark.options.config import read_config
from polarspark.options.jobs import JOBS, options_of
from polarspark.redaction import without_passwords

FAILED, INTERRUPTED = 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The `polarspark` command."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it clears up, too
    _silence_py4j()
    _collect_less_garbage()
    try:
        dispatch(sys.argv[1:] if arguments is None else arguments)
    except (Exception, KeyboardInterrupt) as error:
        status, message = _verdict(error)
        print(without_passwords(message), file=sys.stderr)
        return status
    return 0


def _verdict(error: BaseException) -> tuple[int, str]:
    if was_interrupted(error):
        return INTERRUPTED, "polarspark: interrupted."
    if known := diagnose(error):
        return known[0], f"polarspark: {known[1]}"
    return FAILED, "".join(traceback.format_exception(error)).rstrip()


def launch(job: str) -> None:
    """Run one job with the script's arguments: all that a launcher for spark-submit does."""
    if status := main([job, *sys.argv[1:]]):
        raise SystemExit(status)


def wheel_task() -> None:
    """The entry point for a Databricks job, which fails on an exception and not on a status."""
    try:
        dispatch(sys.argv[1:])
    except Exception as error:
        if known := diagnose(error):
            error.add_note(f"polarspark: {without_passwords(known[1])}")
        raise


def dispatch(arguments: Sequence[str]) -> None:
    job, *flags = arguments or ["--help"]
    if job == "--version":
        print(polarspark.__version__)
    elif job in ("--help", "-h"):
        print(_overview())
    elif options := parse(job, flags):
        from polarspark.tasks.harness.runner import execute

        execute(job, options)


def parse(job: str, flags: Sequence[str]) -> Options | None:
    """A job's options from its flags and its config file, or None once --help is answered."""
    declared, flags = options_of(job), _with_negative_values_attached(flags)
    app = App(
        name=f"polarspark {job}",
        help=JOBS[job][1],
        help_format="plaintext",
        version_flags=(),
        default_parameter=Parameter(consume_multiple=True, negative_iterable=(), negative_none=()),
    )
    path = _config_path(flags)
    from_file = read_config(path, declared) if path else {}
    # What the file sets becomes the default, so a flag beats it.
    fields: dict[str, Any] = {
        name: (declared.model_fields[name].rebuild_annotation(), value)
        for name, value in from_file.items()
    }
    with_file = create_model(declared.__name__, __base__=declared, **fields)

    def given(
        *,
        options: Annotated[Any, Parameter(name="*")] = None,
        config: Annotated[
            str | None, Parameter(help="A TOML file of options. Flags beat it.")
        ] = None,
    ) -> dict[str, Any]:
        return (
            {name: getattr(options, name) for name in options.model_fields_set} if options else {}
        )

    given.__annotations__["options"] = Annotated[with_file, Parameter(name="*")]
    app.default(given)
    try:
        command, bound, _ = app.parse_args(flags, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        cause = error.__cause__
        text = declared.describe(cause) if isinstance(cause, ValidationError) else str(error)
        raise InputError(f"{text} See: polarspark {job} --help") from None
    result = command(*bound.args, **bound.kwargs)
    return declared.checked(from_file | result) if command is given else None


def _with_negative_values_attached(flags: Sequence[str]) -> list[str]:
    """The parser would take the value in `--missing -9,-8` or `--values -1=0` for a flag."""
    joined: list[str] = []
    for each in flags:
        if joined and re.fullmatch(r"--[a-z-]+", joined[-1]) and re.match(r"-[0-9.]+[,=]", each):
            joined[-1] += f"={each}"
        else:
            joined.append(each)
    return joined


def _config_path(flags: Sequence[str]) -> str | None:
    for flag, following in zip(flags, [*flags[1:], None], strict=False):
        name, equals, value = flag.partition("=")
        if name == "--config":
            return value if equals else following
    return None


def _overview() -> str:
    jobs = "\n".join(f"  {name:<19}{summary}" for name, (_, summary) in JOBS.items())
    return (
        "Usage: polarspark JOB --input PATH --output DIR [options]\n\n"
        f"Find what divides people, and recommend across the divide.\n\nJobs:\n{jobs}\n\n"
        "polarspark JOB --help lists a job's options."
    )


def _collect_less_garbage() -> None:
    """A small job is mostly imports, whose objects the collector would go through many times."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _silence_py4j() -> None:
    """It logs stack traces when a call is cut short, to its own logger and to the root."""
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
