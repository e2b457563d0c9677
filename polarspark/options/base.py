"""Options that every job shares, and how any options are checked."""

import difflib
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from polarspark.errors import InputError

T = TypeVar("T")


def _as_many(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(
        part
        for each in values
        for part in (map(str.strip, each.split(",")) if isinstance(each, str) else [each])
    )


def _as_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Several = Annotated[tuple[T, ...], BeforeValidator(_as_many)]
"""One value or more: `--flag a b`, `--flag a,b`, the flag repeated, or a list."""
PathText = Annotated[str, BeforeValidator(_as_path), Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=2**31 - 1)]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Options(BaseModel):
    """Frozen and typed; unknown keys are refused. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        protected_namespaces=(),
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_value(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError("it takes a value, and is no switch")  # or true would pass for 1
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """These options from keywords, or an InputError that says what is wrong with them."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(cls.describe(error)) from None

    @classmethod
    def defaults(cls) -> Self:
        """For a function's signature, so that each default stands once: here."""
        return cls.model_construct()

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """These options, checked, out of a function's arguments: `among(locals())`."""
        return cls.checked({name: arguments[name] for name in arguments.keys() & cls.model_fields})

    @classmethod
    def describe(cls, error: ValidationError) -> str:
        problems = []
        for problem in error.errors():
            name = str(problem["loc"][0]) if problem["loc"] else ""
            cause = problem.get("ctx", {}).get("error")
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if isinstance(cause, InputError):
                message = cause.args[0].rstrip(".")
            if problem["type"] == "extra_forbidden":
                problems.append(cls.describe_unknown(name))
            elif problem["type"] == "missing":
                problems.append(f"{flag(name)} is required.")
            elif name:
                problems.append(f"{flag(name)} cannot be {problem['input']!r}: {message}.")
            else:
                problems.append(f"{message}.")
        return " ".join(problems)

    @classmethod
    def describe_unknown(cls, name: str) -> str:
        close = difflib.get_close_matches(name, cls.model_fields, n=1)
        cure = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(cls.model_fields)}."
        return f"There is no option {name}. {cure}"

    def pick(self, part: type["Options"]) -> dict[str, Any]:
        """The values that `part` declares too, as keywords for a library call."""
        own = type(self).model_fields
        return {name: getattr(self, name) for name in part.model_fields if name in own}


class Seeded(Options):
    seed: Annotated[int, Field(ge=0, le=2**31 - 1)] = 0
    """The same seed gives the same result."""


class Job(Seeded):
    """A job that writes a result folder."""

    output: PathText
    """The folder to write."""
    overwrite: bool = False
    """Replace an earlier result, once the new one is complete."""
    output_format: Literal["parquet", "csv"] = "parquet"
    """Format of the tables."""
    output_tables: str | None = None
    """Also save each table in the catalog under this prefix, as in main.reco.daily_."""
    scratch_dir: PathText | None = None
    """A folder for checkpoints that all executors reach. Default: beside the output."""
    engine: Literal["auto", "spark", "embedded"] = "auto"
    """What runs the job. The embedded engine needs no Java; auto takes it for small input."""

    def paths_read(self) -> list[str]:
        """Every path that the job reads, none of which may lie inside its output."""
        names = type(self).model_fields.keys() & _INPUT_OPTIONS
        return [str(path) for name in sorted(names) if (path := getattr(self, name))]


_INPUT_OPTIONS = {
    *("input", "items", "discovery_table", "groups", "labels", "classifier", "load", "train"),
    *("users", "queries", "affect_lexicon", "user_labels", "item_labels", "replay"),
    *("allow", "block", "candidates"),
}
