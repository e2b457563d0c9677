"""The options reference, from the options themselves: `make docs` writes docs/options.md."""

import re
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from polarspark.options.base import Job, flag
from polarspark.options.jobs import JOBS, options_of
from polarspark.options.ratings import RatingsJob

_INTRODUCTION = """# Options

<!-- Written by `make docs` from polarspark/options. -->

Each option is a flag (`--top-k 5`), a key in the TOML file given with `--config` (`top-k = 5`),
and a keyword of the library (`top_k=5`). Flags beat the file, and unknown keys are refused. Where
several values are allowed, write `--strategy none bridge` or `--strategy none,bridge`.
"""


def reference() -> str:
    shared = RatingsJob.model_fields
    parts = [_INTRODUCTION, "## Shared by the jobs\n", _table(shared)]
    for job, (_, summary) in JOBS.items():
        fields = options_of(job).model_fields
        own = {
            n: f for n, f in fields.items() if n not in shared or _row(n, f) != _row(n, shared[n])
        }
        common = ", ".join(
            f"`{flag(n)}`" for n in fields if n not in own and n not in Job.model_fields
        )
        parts += [f"## {job}\n", summary + (f" It also takes {common}." if common else "") + "\n"]
        parts += [_table(own)] if own else []
    return "\n".join(parts)


def _table(fields: dict[str, FieldInfo]) -> str:
    rows = "".join(_row(name, field) for name, field in fields.items())
    return f"| flag | default | meaning |\n|---|---|---|\n{rows}"


def _row(name: str, field: FieldInfo) -> str:
    default = field.default
    if field.is_required():
        shown = "required"
    elif isinstance(default, bool):
        shown = "on" if default else "off"
    else:
        shown = (
            " ".join(map(str, default))
            if isinstance(default, tuple)
            else ""
            if default is None
            else str(default)
        )
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    meaning = re.sub(r"\s+", " ", field.description or "").replace("|", "\\|")
    return f"| `{flag(name)}` | {shown} | {meaning}{f' Choices: {choices}.' if choices else ''} |\n"


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


if __name__ == "__main__":
    print(reference(), end="")
