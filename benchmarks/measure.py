"""Time a command and watch its memory."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

DATA = Path(__file__).parent / "data"  # generated inputs and results; ignored by git
POLARSPARK = (sys.executable, "-m", "polarspark")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gib: float  # resident memory of the driver, the JVM and the Python workers together
    output: str

    @property
    def result(self) -> dict[str, Any]:
        """The last JSON object that the command printed on a line of its own."""
        return json.loads([line for line in self.output.splitlines() if line.startswith("{")][-1])

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gib:.1f} GiB"


def measure(
    command: Sequence[object], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Measurement:
    """Run a command to its end. It must succeed."""
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log, env=env, cwd=cwd)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return Measurement(seconds, peak / 2**30, output)
