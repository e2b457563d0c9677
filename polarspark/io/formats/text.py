"""Text files as decoded lines. Spark deals out the bytes; Python decodes them.

Spark's own readers know few encodings and replace bad bytes without a word.
"""

import codecs
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.formats import byte_ranges
from polarspark.io.formats.sources import HEAD_BYTES, Source
from polarspark.options.reading import ENCODINGS

MAX_LINE_BYTES = 64 * 2**20
CHUNK_BYTES = 4 * 2**20
BAD_BYTES = "\uffff"  # a noncharacter, so unlike U+FFFD it is in nobody's real text
UNDECODABLE = "bytes that do not decode"

_STARTS_FILE, _WHOLE_FILE = 1, 2

codecs.register_error("polarspark", lambda error: (BAD_BYTES, error.end))


def detect_encoding(head: bytes) -> str:
    if len(head) >= HEAD_BYTES and b"\0" not in head:
        head = head[: head.rfind(b"\n") + 1] or head  # do not end inside a character
    match = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=1.0).best()
    return codecs.lookup(match.encoding if match else "utf-8").name


def decode(chunks: Iterable[bytes], encoding: str) -> Iterator[pa.Array]:
    """Arrays of lines, without their line ends. What does not decode becomes BAD_BYTES."""
    codec = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)
    decoder = io.IncrementalNewlineDecoder(codec("polarspark"), translate=True)
    unfinished = ""
    for chunk in chunks:
        try:
            text, newline, unfinished = (unfinished + decoder.decode(chunk)).rpartition("\n")
        except UnicodeError as error:
            raise InputError(f"The input is not {encoding} ({error}). Check --encoding.") from None
        _check_line(len(unfinished))
        if newline:
            yield pc.split_pattern(pa.array([text]), "\n").flatten()
    if unfinished:
        yield pa.array([unfinished])


def head_lines(source: Source, encoding: str) -> list[str]:
    """The first lines of a source, the last of them left out if the head cut it."""
    lines = [line for chunk in decode([source.head], encoding) for line in chunk.to_pylist()]
    return lines[:-1] or lines if len(source.head) >= HEAD_BYTES else lines


@dataclass(frozen=True)
class Piece:
    """The consecutive lines of one file that one task reads."""

    key: int
    lines: Iterator[pa.Array]

    @property
    def starts_file(self) -> bool:
        return bool(self.key & _STARTS_FILE)

    @property
    def is_whole_file(self) -> bool:
        return bool(self.key & _WHOLE_FILE)


def piece_key() -> Column:
    """One number for a file and offset; its two low bits say what part of the file this is."""
    start, file = F.col("_metadata.file_block_start"), F.col("_metadata.file_path")
    whole = F.col("_metadata.file_block_length") == F.col("_metadata.file_size")
    flags = (start == 0).cast("long") * _STARTS_FILE + whole.cast("long") * _WHOLE_FILE
    return F.shiftleft(F.xxhash64(file, start), 2).bitwiseOR(flags)


def spark_lines(source: Source) -> DataFrame:
    return source.spark.read.text(list(source.files), lineSep="\n")


def raw_lines(
    source: Source, *, whole_files: bool, boundary: str = byte_ranges.ANY_LINE
) -> DataFrame:
    """The input of `pieces`. With `whole_files`, one task reads all of a file.

    Local files are split only at `boundary` (see `byte_ranges.plan`); others at any line.
    """
    if source.local:
        return byte_ranges.plan(source.spark, source.local, None if whole_files else boundary)
    line = F.concat(F.col("value").cast("binary"), F.lit(b"\n")).alias("line")
    lines = spark_lines(source)
    if not whole_files:
        return lines.select(piece_key().alias("piece"), line)
    key = F.xxhash64("_metadata.file_path").bitwiseOR(F.lit(_STARTS_FILE | _WHOLE_FILE))
    placed = lines.select(
        key.alias("piece"),
        F.col("_metadata.file_block_start").alias("start"),
        F.monotonically_increasing_id().alias("place"),  # only orders lines within one split
        line,
    )
    tasks = min(len(source.files), 4 * runtime.parallelism(source.spark))
    gathered = placed.repartition(tasks, "piece").sortWithinPartitions("piece", "start", "place")
    return gathered.select("piece", "line")


def pieces(batches: Iterable[pa.RecordBatch], encoding: str, *, detect: bool) -> Iterator[Piece]:
    """Decode `raw_lines`. With `detect`, a file that is read whole may have its own encoding."""
    for key, chunks in _bytes_of_pieces(iter(batches)):
        first = next(chunks, b"")
        own = encoding
        if detect and key & _WHOLE_FILE:
            # An odd last byte is the line end that `raw_lines` put after a UTF-16 file.
            head = first[:HEAD_BYTES]
            own = detect_encoding(head[: len(head) // 2 * 2] if b"\0" in head else head)
        yield Piece(key, decode(chain([first], chunks), own))


def _bytes_of_pieces(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Iterator[bytes]]]:
    first = next(batches, None)
    if first is None:
        return
    batches = chain([first], batches)
    if first.schema.names != ["ranges"]:
        for key, runs in groupby(_runs(batches), key=lambda run: run[0]):
            yield key, _joined(data for _, data in runs)
        return
    for ranges in (row for batch in batches for row in batch["ranges"].to_pylist()):
        for starts_file, is_whole, chunks in byte_ranges.read(ranges, CHUNK_BYTES):
            # Like Spark's lines, these end in a line end, which flushes the decoder.
            yield (
                starts_file * _STARTS_FILE + is_whole * _WHOLE_FILE,
                _joined(chain(chunks, [b"\n"])),
            )


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, memoryview]]:
    for batch in batches:
        if not batch.num_rows:
            continue
        keys, lines = batch.column(0).to_numpy(), batch.column(1).cast(pa.large_binary())
        offsets = np.frombuffer(lines.buffers()[1], np.int64)[lines.offset :][: len(lines) + 1]
        _check_line(np.diff(offsets).max())
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        data = memoryview(lines.buffers()[2])
        for start, end in zip(starts, [*starts[1:], len(keys)], strict=True):
            yield int(keys[start]), data[offsets[start] : offsets[end]]


def _check_line(length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise InputError(
            f"The input has a line of more than {MAX_LINE_BYTES // 2**20} MiB. "
            "Write one record on each line."
        )


def _joined(parts: Iterable[memoryview | bytes]) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        held += part
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held)


def contains(strings: pa.Array, text: str) -> bool:
    """A quick look at the raw bytes: False means that no string holds `text`."""
    buffer, wanted = strings.buffers()[2], text.encode()
    data = buffer.to_pybytes() if buffer else b""
    return wanted[:1] in data and wanted in data  # looking for one byte is ten times as fast
