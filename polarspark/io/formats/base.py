"""What every format is asked for, and what it answers with."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from polarspark.engine import runtime
from polarspark.io.table.columns import TableSpec
from polarspark.options.reading import ReadOptions

Parser = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.Table]]
Record = Mapping[str, Any]
HEAD_ROWS = 5000

_CHUNK_ROWS = 250_000


class RecordShape(NamedTuple):
    """`rows_in` gives the flat rows of a record, and `keys` the key of each field in them."""

    keys: dict[str, str]
    rows_in: Callable[[Record], Iterable[Record]]


class Nesting(NamedTuple):
    """For a table whose records may be nested. `columns` are the names that give that away."""

    columns: frozenset[str]
    find_shape: Callable[[list[Record], "Request"], RecordShape]


@dataclass(frozen=True)
class Request:
    name: str
    spec: TableSpec
    choices: dict[str, str]  # from --columns
    options: ReadOptions
    nesting: Nesting | None = None

    def kind_of(self, column: str) -> str:
        kinds = (each.kind for each in self.spec.fields if each.name == column)
        return next(kinds, self.spec.others_kind)


@dataclass(frozen=True)
class RawTable:
    """In a task, `parse` turns batches of `frame` into tables of `columns` and `reason`.

    Inputs whose rows have a number add `place`.
    """

    name: str
    frame: DataFrame
    parse: Parser
    columns: dict[str, str]  # each field that was found, and its name in the input
    names: tuple[str, ...]  # all the input's columns
    sample: Callable[[str], list[str | None]]  # the first cells of a field
    head: Callable[[], list[list[str | None]]]  # the first rows, with a cell for each of `names`
    id_types: dict[str, T.DataType] = field(default_factory=dict)  # where they are not text
    notes: dict[str, Any] = field(default_factory=dict)
    wordings: dict[str, str] = field(default_factory=dict)  # what the file says that `names` mean
    known_size: int | None = None

    def size_bytes(self) -> int | None:
        """Roughly what it would take as plain text, if that can be told."""
        if self.known_size:
            return self.known_size
        size = 4 * runtime.estimated_bytes(self.frame)
        return size if size > 2**28 else None  # a small estimate may be of a small part


def places(prefix: str, numbers: np.ndarray) -> pa.Array:
    """Where rows are, as in "ratings.csv, line" and 12. Only a rejected row's is spelled out."""
    prefixes = pa.DictionaryArray.from_arrays(np.zeros(len(numbers), np.int32), [prefix])
    return pa.StructArray.from_arrays([prefixes, pa.array(numbers)], ["prefix", "number"])


def as_tables(batches: Iterable[pa.RecordBatch], rows: int = _CHUNK_ROWS) -> Iterator[pa.Table]:
    return rechunk((pa.Table.from_batches([batch]) for batch in batches), rows)


def rechunk(tables: Iterable[pa.Table], rows: int = _CHUNK_ROWS) -> Iterator[pa.Table]:
    """Join small tables, so that the work on each is worth its overhead."""
    held: list[pa.Table] = []
    count = size = 0
    for table in tables:
        held.append(table)
        count, size = count + len(table), size + table.nbytes
        if count >= rows or size >= 2**27:
            yield pa.concat_tables(held).combine_chunks()
            held, count, size = [], 0, 0
    if count:
        yield pa.concat_tables(held).combine_chunks()
