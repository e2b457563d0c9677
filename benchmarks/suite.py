"""Time every job on both engines, through the library and under spark-submit: `make bench`."""

import os
import secrets
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal, get_args

import cyclopts

from benchmarks.measure import POLARSPARK, measure
from benchmarks.workloads import SIZES, as_flags, workloads, write_inputs

ROOT = Path(__file__).parents[1]
Interface = Literal["embedded", "spark", "library", "spark-submit"]


def main(
    *,
    size: tuple[Literal["small", "large"], ...] = ("small", "large"),
    interface: tuple[Interface, ...] = get_args(Interface),
    job: tuple[str, ...] = (),
    seed: int | None = None,
) -> None:
    """Print a table for each size. Inputs come from a new seed unless one is given.

    `embedded` and `spark` are the command on that engine. Library calls share one warm Spark
    session, so their times leave out its start, the report and the writing.
    """
    seed = secrets.randbelow(10**6) if seed is None else seed
    for name in size:
        print(f"\n{name}, seed {seed}: {SIZES[name]}\n")
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_inputs(folder, SIZES[name], seed)
            every = workloads(folder, SIZES[name])
            chosen = {each: options for each, options in every.items() if each in job or not job}
            calls = _library_calls(folder, name, list(chosen)) if "library" in interface else {}
            if "recommend" in chosen:
                chosen |= _jobs_on_its_model(folder)
            print(f"| job | {' | '.join(interface)} |\n|---|{'---|' * len(interface)}")
            for each, options in chosen.items():
                flags = [*as_flags(options), "--output", f"{folder}/{each}", "--overwrite"]
                row = [
                    calls.get(each, "") if way == "library" else _timed(way, each, flags)
                    for way in interface
                ]
                print(f"| `{each}` | {' | '.join(row)} |", flush=True)


def _jobs_on_its_model(folder: Path) -> dict[str, dict[str, Any]]:
    """They load what the job `recommend` wrote."""
    (folder / "leavers.csv").write_text("user_id\n1\n2\n3\n")
    model = {"load": folder / "recommend"}
    return {"export": model, "forget": model | {"users": folder / "leavers.csv"}}


def _library_calls(folder: Path, size: str, jobs: list[str]) -> dict[str, str]:
    run = measure([sys.executable, "-m", "benchmarks.library_calls", folder, size, *jobs])
    print(f"Peak memory of the library's session: {run.peak_gib:.1f} GiB\n")
    return {job: f"{seconds:.1f} s" for job, seconds in run.result.items()}


def _timed(interface: str, job: str, flags: list[str]) -> str:
    if interface != "spark-submit":
        return str(measure([*POLARSPARK, job, *flags, "--engine", interface]))
    submit = Path(sys.executable).with_name("spark-submit")
    launcher = ROOT / "jobs" / f"{job.replace('-', '_')}.py"
    command = [submit, "--properties-file", ROOT / "conf" / "spark-laptop.conf", launcher, *flags]
    return str(measure(command, os.environ | {"PYSPARK_PYTHON": sys.executable}))


if __name__ == "__main__":
    cyclopts.run(main)
