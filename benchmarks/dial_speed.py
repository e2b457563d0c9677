"""What the dial adds to the main job on 20 million rows: `python -m benchmarks.dial_speed`."""

import cyclopts

from benchmarks.main_job import run
from benchmarks.ratings import ratings_file

CASES = {
    "camps": (True, ()),
    "taste": (False, ()),
    "clicks": (False, ("--columns", "rating=none")),
}


def main(
    cases: tuple[str, ...] = tuple(CASES), against: str = "prcp", engine: str = "auto"
) -> None:
    """Each case beside the same job under the strategy `against`."""
    for name in cases:
        has_camps, columns = CASES[name]
        source, flags = ratings_file(camps=has_camps), ("--engine", engine, *columns)
        plain, _ = run("recommend", source, *flags, "--strategy", against)
        dialled, record = run("recommend", source, *flags, "--strategy", "bridge")
        print(f"{name}: {dialled.seconds / plain.seconds - 1:+.0%}", record["bridge"])


if __name__ == "__main__":
    cyclopts.run(main)
