"""Bytes to lines. Spark's own readers know few encodings and replace bad bytes without a word."""

import codecs
import io
from collections.abc import Iterable, Iterator

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc

from polarspark.errors import InputError
from polarspark.options.reading import ENCODINGS

HEAD_BYTES = 2**20
MAX_LINE_BYTES = 64 * 2**20
BAD_BYTES = "\uffff"  # a noncharacter, so unlike U+FFFD it is in nobody's real text
UNDECODABLE = "bytes that do not decode"

codecs.register_error("polarspark", lambda error: (BAD_BYTES, error.end))


def detect_encoding(head: bytes) -> str:
    if b"\0" in head:  # an odd last byte is the line end that was put after a UTF-16 file
        head = head[: len(head) // 2 * 2]
    elif len(head) >= HEAD_BYTES:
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
        check_line(len(unfinished))
        if newline:
            yield pc.split_pattern(pa.array([text]), "\n").flatten()
    if unfinished:
        yield pa.array([unfinished])


def head_lines(head: bytes, encoding: str) -> list[str]:
    """The lines of a file's head, the last of them left out if the head cut it."""
    lines = [line for chunk in decode([head], encoding) for line in chunk.to_pylist()]
    return lines[:-1] or lines if len(head) >= HEAD_BYTES else lines


def check_line(length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise InputError(
            f"The input has a line of more than {MAX_LINE_BYTES // 2**20} MiB. "
            "Write one record on each line."
        )


def contains(strings: pa.Array, text: str) -> bool:
    """A quick look at the raw bytes: False means that no string holds `text`."""
    buffer, wanted = strings.buffers()[2], text.encode()
    data = buffer.to_pybytes() if buffer else b""
    return wanted[:1] in data and wanted in data  # looking for one byte is ten times as fast
