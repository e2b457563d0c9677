"""Time every job through the command, the library and spark-submit: `make bench`."""

import os
import secrets
import sys
import tempfile
from pathlib import Path
from typing import Literal

import cyclopts

from benchmarks.measure import POLARSPARK, measure
from benchmarks.workloads import SIZES, as_flags, workloads, write_inputs

ROOT = Path(__file__).parents[1]
Interface = Literal["command", "library", "spark-submit"]


def main(
    *,
    size: tuple[Literal["small", "large"], ...] = ("small", "large"),
    interface: tuple[Interface, ...] = ("command", "library", "spark-submit"),
    job: tuple[str, ...] = (),
    seed: int | None = None,
) -> None:
    """Print a table for each size. Inputs come from a new seed unless one is given.

    Library calls share one warm session, so their times leave out Spark's start, the report and
    the writing, and their memory is that session's peak.
    """
    seed = secrets.randbelow(10**6) if seed is None else seed
    for name in size:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_inputs(folder, SIZES[name], seed)
            chosen = {
                j: o for j, o in workloads(folder, SIZES[name]).items() if j in job or not job
            }
            print(f"\n{name}, seed {seed}: {SIZES[name]}\n")
            cells = {}
            if "library" in interface:
                run = measure(
                    [sys.executable, "-m", "benchmarks.library_calls", folder, name, *chosen]
                )
                cells = {each: f"{took:.1f} s" for each, took in run.result.items()}
                print(f"Peak memory of the library's session: {run.peak_gib:.1f} GiB\n")
            print(f"| job | {' | '.join(interface)} |\n|---|{'---|' * len(interface)}")
            for each, options in chosen.items():
                flags = [*as_flags(options), "--output", f"{folder}/out", "--overwrite"]
                row = [
                    cells[each] if way == "library" else _timed(way, each, flags)
                    for way in interface
                ]
                print(f"| `{each}` | {' | '.join(row)} |", flush=True)


def _timed(interface: str, job: str, flags: list[str]) -> str:
    if interface == "command":
        return str(measure([*POLARSPARK, job, *flags]))
    submit = Path(sys.executable).with_name("spark-submit")
    launcher = ROOT / "jobs" / f"{job.replace('-', '_')}.py"
    command = [submit, "--properties-file", ROOT / "conf" / "spark-laptop.conf", launcher, *flags]
    return str(measure(command, os.environ | {"PYSPARK_PYTHON": sys.executable}))


if __name__ == "__main__":
    cyclopts.run(main)
