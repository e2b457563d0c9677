"""Time the simulator: `python -m benchmarks.simulation [--job]`."""

import time

import cyclopts
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, POLARSPARK, measure
from polarspark.options.simulation import SimulationOptions
from polarspark.polarization.classifier import load_classifier
from polarspark.simulate.records import Setting, record_run


def main(*, job: bool = False) -> None:
    """One run of 100 rounds for each strategy, on one core; with --job, the default job too."""
    options, classifier = SimulationOptions(), load_classifier()
    for strategy in options.strategy:
        with threadpool_limits(1):
            started = time.perf_counter()
            record_run(Setting("G", "a", strategy, 0.5, 0, options), classifier)
        print(f"{strategy}: {time.perf_counter() - started:.2f} s")
    if job:
        command = [*POLARSPARK, "simulate", "--output", DATA / "simulate", "--overwrite"]
        print(f"the default job: {measure(command)}")


if __name__ == "__main__":
    cyclopts.run(main)
