"""Flat records from JSON lines, or from one JSON array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from polarspark.errors import InputError

NOT_JSON = "not a JSON object"
MAX_ARRAY_BYTES = 256 * 2**20


def is_json(lines: Sequence[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', "\n".join(lines[:20])))


def is_array(lines: Sequence[str]) -> bool:
    return "".join(lines[:20]).lstrip().startswith("[")


def head_records(lines: Sequence[str]) -> list[dict[str, Any]]:
    """The records that the head of a file holds whole."""
    if not is_array(lines):
        return [record for record in map(_record, lines[:1000]) if record is not None]
    text, decoder, at = "\n".join(lines), json.JSONDecoder(), 0
    records: list[dict[str, Any]] = []
    while (at := text.find("{", at)) >= 0 and len(records) < 1000:
        try:
            record, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            break
        records.append(record)
    return records


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def is_long(value: Any) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63


def cell_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return str(int(value))
    text = "|".join(map(str, value)) if isinstance(value, list) else str(value)
    return text.encode(errors="replace").decode()  # JSON can spell a lone surrogate


def array_as_lines(chunks: Iterable[pa.Array]) -> Iterator[pa.Array]:
    lines, size = [], 0
    for chunk in chunks:
        lines += chunk.to_pylist()
        size += chunk.nbytes
        if size > MAX_ARRAY_BYTES:
            raise InputError(
                f"A JSON array may take {MAX_ARRAY_BYTES // 2**20} MiB. Write a record a line."
            )
    try:
        records = list(json.loads("\n".join(lines)))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The JSON array is broken ({error}). Export it again.") from None
    yield pa.array([json.dumps(record) for record in records], pa.string())


def parse(chunks: Iterable[pa.Array], keys: dict[str, str], longs: set[str]) -> Iterator[pa.Table]:
    """Tables of the fields in `keys`, `reason` and `row`; `longs` are ids written as numbers."""
    for chunk in chunks:
        rows = [line for line in chunk.to_pylist() if line.strip()]
        records = list(map(_record, rows))
        reasons = [NOT_JSON if record is None else None for record in records]
        columns = {}
        for name, key in keys.items():
            values = [record.get(key) if record else None for record in records]
            if name not in longs:
                columns[name] = pa.array(map(cell_text, values), pa.string())
                continue
            for i, value in enumerate(values):
                if value is not None and not is_long(value):
                    values[i], reasons[i] = None, f"{name} is not a whole number like the others"
            columns[name] = pa.array(values, pa.int64())
        extra = {"reason": pa.array(reasons, pa.string()), "row": pa.array(rows, pa.string())}
        yield pa.table(columns | extra)
