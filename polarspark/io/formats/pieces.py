"""Text files as pieces of decoded lines, whether the tasks or Spark read their bytes."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.formats import base, byte_ranges, decoding
from polarspark.io.formats.decoding import HEAD_BYTES
from polarspark.io.formats.files import CHUNK_BYTES, File
from polarspark.io.formats.sources import Source

Cut = Callable[[Any, int], int]
"""Given a file's bytes and an offset, where a record starts at or after it. Two tasks that ask
about one offset get one answer, and a later offset never gets an earlier one."""

_MAX_COUNTED_BYTES = 2**30  # further into a file, lines are counted from the piece's start
_STARTS_FILE, _WHOLE_FILE = 1, 2


def next_line(data: Any, offset: int) -> int:
    return data.find(b"\n", offset - 1) + 1 or len(data)


@dataclass(frozen=True)
class Piece:
    """The consecutive lines of one file that one task reads."""

    lines: Iterator[pa.Array]
    name: str = ""
    starts_file: bool = True
    is_whole_file: bool = True
    head: Callable[[], list[str]] | None = None  # the first lines of its file, if it can see them
    lines_before: int = 0
    counted_from: int = 0  # the byte at which lines are numbered from 1
    key: int = 0  # its `piece_key`, if Spark read it

    def places(self, indices: np.ndarray) -> pa.Array:
        """The `place` of each of the piece's lines with these indices."""
        start = f" from byte {self.counted_from}" if self.counted_from else ""
        return base.places(f"{self.name}{start}, line", indices + (self.lines_before + 1))


class Text(NamedTuple):
    """In a task, `pieces_in` turns batches of `frame` into pieces."""

    frame: DataFrame
    pieces_in: Callable[[Iterable[pa.RecordBatch]], Iterator[Piece]]
    notes: dict[str, Any]
    known_size: int | None


def is_split_by_spark(source: Source) -> bool:
    unpacks = all(file.spark_can_unpack for file in source.files)
    return unpacks and not (source.is_direct or source.to_csv or _has_wide_characters(source))


def _has_wide_characters(source: Source) -> bool:
    """In these encodings, the byte of a line end may be half of another character."""
    return source.encoding.startswith(("utf-16", "utf-32"))


def open_text(source: Source, cut: Cut | None, *, spark_may_split: bool = True) -> Text:
    """Tasks split a file where `cut` says, and Spark at any line. Without `cut`, nobody does."""
    files = source.files
    encoding = None if source.given_encoding is None and len(files) > 1 else source.encoding
    may_split = bool(cut) and not (source.to_csv or _has_wide_characters(source))
    if source.is_direct or source.to_csv or not all(file.spark_can_unpack for file in files):
        frame, ranges_in = byte_ranges.deal(source, may_split=may_split)
        read = partial(read_range, cut=cut or next_line, encoding=encoding, to_csv=source.to_csv)

        def pieces_in(batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
            return chain.from_iterable(map(read, ranges_in(batches)))

    else:
        frame = _lines_of_spark(source, whole_files=not (may_split and spark_may_split))
        name, first_encoding = files[0].name, source.encoding

        def pieces_in(batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
            return _pieces_of_spark(batches, name, first_encoding, detect=encoding is None)

    notes = {"encoding": source.encoding, "files": len(files), "first_file": files[0].name}
    return Text(frame, pieces_in, notes, sum(file.plain_size for file in files))


def read_range(
    where: byte_ranges.Range,
    cut: Cut,
    encoding: str | None,
    to_csv: Callable[[File], Iterator[bytes]] | None = None,
) -> Iterator[Piece]:
    """The piece that a range stands for, if any. Without `encoding`, the file tells its own."""
    file, start, stop = where
    is_whole = where.is_whole
    head = b"" if encoding and not start else b"".join(file.chunks(0, HEAD_BYTES))
    encoding = encoding or decoding.detect_encoding(head)
    if is_whole or encoding.startswith(("utf-16", "utf-32")):
        if start:  # the first task reads all of it
            return
        is_whole, chunks = True, to_csv(file) if to_csv else file.chunks()
    else:
        with (
            Path(file.path).open("rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            start, stop = cut(data, start) if start else 0, cut(data, stop)
        chunks = file.chunks(start, stop)
    is_counted = start <= _MAX_COUNTED_BYTES
    before = file.chunks(0, start if is_counted else 0)
    yield Piece(
        decoding.decode(_joined(chain(chunks, [b"\n"])), encoding),  # which flushes the decoder
        file.name,
        not start,
        is_whole,
        partial(decoding.head_lines, head, encoding) if start else None,
        sum(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == 10)) for chunk in before),
        0 if is_counted else start,
    )


def piece_key() -> Column:
    """One number for a file and offset; its two low bits say what part of the file this is."""
    start, file = F.col("_metadata.file_block_start"), F.col("_metadata.file_path")
    whole = F.col("_metadata.file_block_length") == F.col("_metadata.file_size")
    flags = (start == 0).cast("long") * _STARTS_FILE + whole.cast("long") * _WHOLE_FILE
    return F.shiftleft(F.xxhash64(file, start), 2).bitwiseOR(flags)


def spark_lines(source: Source) -> DataFrame:
    return source.spark.read.text(source.spark_paths(), lineSep="\n")


def _lines_of_spark(source: Source, whole_files: bool) -> DataFrame:
    """Columns: piece, line, start and, if there are several files, name."""
    columns = [
        F.concat(F.col("value").cast("binary"), F.lit(b"\n")).alias("line"),
        F.col("_metadata.file_block_start").alias("start"),
        *([F.col("_metadata.file_name").alias("name")] if len(source.files) > 1 else []),
    ]
    if not whole_files:
        return spark_lines(source).select(piece_key().alias("piece"), *columns)
    key = F.xxhash64("_metadata.file_path").bitwiseOR(F.lit(_STARTS_FILE | _WHOLE_FILE))
    order = F.monotonically_increasing_id()  # only orders lines within one split
    placed = spark_lines(source).select(key.alias("piece"), *columns, order.alias("order"))
    tasks = min(len(source.files), 4 * runtime.parallelism(source.spark))
    gathered = placed.repartition(tasks, "piece").sortWithinPartitions("piece", "start", "order")
    return gathered.drop("order")


def _pieces_of_spark(
    batches: Iterable[pa.RecordBatch], name: str, encoding: str, *, detect: bool
) -> Iterator[Piece]:
    """With `detect`, a file that is read whole may have its own encoding."""
    for key, runs in groupby(_runs(batches), key=lambda run: run[0]["piece"]):
        about, data = next(runs)
        chunks = _joined(chain([data], (data for _, data in runs)))  # noqa: B031
        first = next(chunks)
        is_whole = bool(key & _WHOLE_FILE)
        own = decoding.detect_encoding(first[:HEAD_BYTES]) if detect and is_whole else encoding
        yield Piece(
            decoding.decode(chain([first], chunks), own),
            about.get("name", name),
            bool(key & _STARTS_FILE),
            is_whole,
            lines_before=int(about["start"] > 0),  # Spark skips the line that a split starts in
            counted_from=about["start"],
            key=key,
        )


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[dict[str, Any], memoryview]]:
    """For each run of one piece's lines, its first row and all its bytes."""
    for batch in filter(len, batches):
        keys, lines = batch["piece"].to_numpy(), batch["line"].cast(pa.large_binary())
        offsets = np.frombuffer(lines.buffers()[1], np.int64)[lines.offset :][: len(lines) + 1]
        decoding.check_line(np.diff(offsets).max())
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        data = memoryview(lines.buffers()[2])
        for start, end in zip(starts, [*starts[1:], len(keys)], strict=True):
            yield batch.slice(start, 1).to_pylist()[0], data[offsets[start] : offsets[end]]


def _joined(parts: Iterable[memoryview | bytes]) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        held += part
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held)
