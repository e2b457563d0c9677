"""Runs that complete the dissertation's figures, whatever the grid holds."""

from dataclasses import replace

from polarspark.options.simulation import SimulationOptions
from polarspark.simulate.records import Setting

SWEPT_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def companion_settings(options: SimulationOptions) -> dict[str, Setting]:
    """Plain NMF in G and in G-prime, and PrCP with a chance that starts at 1, by title."""
    plain = Setting("G", "a", "none", 0.0, 0, options)
    mostly_polarized = options.model_copy(update={"polarized_share": 0.8})
    unlimited = options.model_copy(update={"probability": 1.0, "schedule": "decaying"})
    return {
        "G": plain,
        "mostly polarized": replace(plain, world="G-prime", options=mostly_polarized),
        "G-prime": replace(plain, world="G-prime"),
        "unlimited": Setting("G", "a", "prcp", max(options.discovery), 0, unlimited),
    }


def sweep_settings(options: SimulationOptions) -> dict[float, Setting]:
    """A single fit in worlds that are more and more polarized."""
    varied = {
        s: options.model_copy(update={"polarized_share": s, "rounds": 1}) for s in SWEPT_SHARES
    }
    return {share: Setting("G-prime", "a", "none", 0.0, 0, own) for share, own in varied.items()}
