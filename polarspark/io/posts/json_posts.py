"""Posts from JSON: a record a line, an array, a pretty-printed page, or an account's archive."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.errors import InputError
from polarspark.io.formats import text
from polarspark.io.formats.json_records import MAX_ARRAY_BYTES, NOT_JSON, cell_text, is_long
from polarspark.io.formats.sources import Source
from polarspark.io.posts.records import NO_TEXT, Post, posts_in
from polarspark.io.table import cells
from polarspark.io.table.columns import TableSpec, find_columns
from polarspark.io.table.typed_table import TypedTable

NESTED_COLUMNS = {
    *("extended_tweet", "retweeted_status", "referenced_tweets", "note_tweet"),
    *("record", "reblog", "data", "tweet"),
}
_JSON = re.compile(r'\s*(window\.[\w.]+\s*=|(\[\s*)?\{\s*["}])')
_DOCUMENT = re.compile(r"\s*(window\.[\w.]+\s*=|\[\s*[{\]]|\{[ \t]*\n)")
_BETWEEN_RECORDS = re.compile(r"(?:[\s,;\[\]]++|window\.[\w.]+\s*=)*+")
_TWITTER_TIME = "%a %b %d %H:%M:%S %z %Y"
_RECORDS_PER_TABLE = 20_000

Parsed = tuple[Any, str]  # a record, or None if it is broken; and its text


def is_json(head: Sequence[str]) -> bool:
    """A stream's first line may be cut, so the second one counts too."""
    lines = [line for line in head[:20] if line.strip()]
    whole = [line for line in lines[1:3] if line.startswith('{"') and line.rstrip().endswith("}")]
    return bool(_JSON.match("\n".join(lines)) or whole)


def from_files(
    source: Source, head: list[str], encoding: str, spec: TableSpec, *, detect: bool
) -> TypedTable:
    sample = [record for record, _ in islice(_records(iter([pa.array(head)])), 1000)]
    keys, id_type = _layout(sample, spec)

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for piece in text.pieces(batches, encoding, detect=detect):
            yield from _tables(_records(piece.lines, piece.is_whole_file), keys, id_type)

    whole_files = _is_document(head) or encoding.startswith(("utf-16", "utf-32"))
    notes = {"format": "json", "encoding": encoding, "files": len(source.files)}
    lines = text.raw_lines(source, whole_files=whole_files)
    return TypedTable(source.name, lines, parse, _schema(id_type), notes)


def from_nested(frame: DataFrame, name: str, spec: TableSpec) -> TypedTable:
    """A table that still has an API's nested columns, such as `spark.read.json` gives."""
    lines = frame.select(F.to_json(F.struct("*")))
    keys, id_type = _layout([json.loads(row[0]) for row in lines.head(100)], spec)

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        return _tables(_lines(batch.column(0) for batch in batches), keys, id_type)

    return TypedTable(name, lines, parse, _schema(id_type), {"format": "nested"})


def _layout(sample: list[Any], spec: TableSpec) -> tuple[dict[str, str], T.DataType]:
    records = [record for record in sample if isinstance(record, dict)]
    names = list(dict.fromkeys(name for record in records for name in record))
    keys = {field: names[at] for field, at in find_columns(spec, names, {}).items()}
    ids = [post.post_id for record in records for post in posts_in(record, keys)]
    ids = [each for each in ids if each is not None]
    return keys, T.LongType() if ids and all(map(is_long, ids)) else T.StringType()


def _schema(id_type: T.DataType) -> T.StructType:
    types = id_type, T.StringType(), T.TimestampType(), T.StringType(), T.BooleanType()
    return T.StructType([T.StructField(*field) for field in zip(Post._fields, types, strict=False)])


def _is_document(lines: Sequence[str]) -> bool:
    return bool(_DOCUMENT.match("\n".join(line[:200] for line in lines[:20])))


def _records(chunks: Iterator[pa.Array], is_whole_file: bool = True) -> Iterator[Parsed]:
    first = next(chunks, pa.array([], pa.string()))
    is_document = is_whole_file and _is_document(first[:20].to_pylist())
    return (_document if is_document else _lines)(chain([first], chunks))


def _lines(chunks: Iterable[pa.Array]) -> Iterator[Parsed]:
    for chunk in chunks:
        for line in chunk.to_pylist():
            if bare := line.strip("\ufeff\0, \t"):
                try:
                    yield json.loads(bare, strict=False), line
                except (ValueError, RecursionError):
                    yield None, line


def _document(chunks: Iterable[pa.Array]) -> Iterator[Parsed]:
    """After a broken record, reading goes on at the next one that starts as the first did."""
    parts, size = [], 0
    for chunk in chunks:
        parts.append("\n".join(chunk.to_pylist()))
        if (size := size + chunk.nbytes) > MAX_ARRAY_BYTES:
            limit = MAX_ARRAY_BYTES // 2**20
            raise InputError(f"A JSON document may take {limit} MiB. Write a record a line.")
    whole, decoder, at = "\n".join(parts), json.JSONDecoder(strict=False), 0
    opening = re.search(r'\{\s*"[^"]*"', whole)
    while (at := _BETWEEN_RECORDS.match(whole, at).end()) < len(whole):  # type: ignore[union-attr]
        try:
            record, end = decoder.raw_decode(whole, at)
        except (ValueError, RecursionError):
            resume = whole.find(opening[0], at + 1) if opening else -1
            record, end = None, resume if resume > 0 else len(whole)
        yield record, whole[at:end]
        at = end


def _tables(
    records: Iterator[Parsed], keys: Mapping[str, str], id_type: T.DataType
) -> Iterator[pa.Table]:
    posts: list[Post] = []
    rows: list[str | None] = []
    for record, line in records:
        found: Iterable[Post] = posts_in(record, keys)
        if text.BAD_BYTES in line or not isinstance(record, dict):
            found = [Post(reason=text.UNDECODABLE if text.BAD_BYTES in line else NOT_JSON)]
        for post in found:
            posts.append(post)
            rows.append(line if post.reason in (text.UNDECODABLE, NOT_JSON, NO_TEXT) else None)
        if len(posts) >= _RECORDS_PER_TABLE:
            yield _table(posts, rows, id_type)
            posts, rows = [], []
    if posts:
        yield _table(posts, rows, id_type)


def _table(posts: list[Post], rows: list[str | None], id_type: T.DataType) -> pa.Table:
    ids, texts, times, languages, retweets, reasons = zip(*posts, strict=True)
    if isinstance(id_type, T.LongType):
        numbers = [int(each) if re.fullmatch(r"[1-9]\d{0,18}", str(each)) else each for each in ids]
        post_id = pa.array([each if is_long(each) else None for each in numbers], pa.int64())
    else:
        post_id = _strings(ids)
    columns = post_id, _strings(texts), _times(_strings(times)), _strings(languages)
    rest = pa.array(retweets), _strings(reasons), _strings(rows)
    return pa.table([*columns, *rest], [*Post._fields, "row"])


def _strings(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (TypeError, UnicodeError):  # a number, or a lone surrogate
        return pa.array(map(cell_text, values), pa.string())


def _times(written: pa.Array) -> pa.Array:
    """ISO 8601, Twitter's own format or a count since 1970; anything else is no time."""
    readings = []
    for pattern, style in (
        (r"^\d{4}-", "ISO8601"),
        (r"^\w{3} \w{3} ", _TWITTER_TIME),
        (r"^\d", None),
    ):
        fitting = pc.if_else(pc.match_substring_regex(written, pattern), written, None)
        readings.append(cells.times(fitting, style)[0])
    return pc.coalesce(*readings)
