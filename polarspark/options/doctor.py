"""The options of the doctor job."""

from typing import Literal

from polarspark.options.base import Options


class DoctorJob(Options):
    engine: Literal["auto", "spark", "embedded"] = "auto"
    """The engine to check. With auto, those that this machine has."""
