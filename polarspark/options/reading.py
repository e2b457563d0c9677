"""Options of the readers."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator

from polarspark.options.base import Job, Options, PathText, Share

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those that are recognized without being named


def _as_pairs(value: Any) -> Any:
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, Mapping) else value


Pairs = Annotated[str | None, BeforeValidator(_as_pairs)]
"""As in a=1,b=2; the library also takes a dict."""


class ReadOptions(Options):
    format: Literal[
        "auto",
        "csv",
        "json",
        "parquet",
        "orc",
        "delta",
        "table",
        "excel",
        "spss",
        "stata",
        "netflix",
        "wide",
        "histograms",
    ] = "auto"
    """What the input is. Only table, wide and histograms cannot be told from the file itself."""
    encoding: str | None = None
    """Encoding of text input. UTF-8, UTF-16 and cp1252 are recognized without it."""
    columns: Pairs = None
    """Columns by name or by position from 1, as in user=uid,item=2. time=none ignores one."""
    time_format: str | None = None
    """How dates are written, as in %d/%m/%Y, where the file leaves that open."""
    max_unreadable: Share = 0.01
    """Stop when a greater share of the rows cannot be parsed."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("no such encoding; try utf-8, utf-16 or cp1252") from None
        return name and codecs.lookup(name).name


class _Input(Options):
    input: PathText
    """A file, folder or glob, compressed or not; or table:NAME for a catalog table."""


class ReadingJob(ReadOptions, Job, _Input):
    """A job that reads an input."""
