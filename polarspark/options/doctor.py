"""The doctor job takes no options."""

from polarspark.options.base import Options


class DoctorJob(Options):
    pass
