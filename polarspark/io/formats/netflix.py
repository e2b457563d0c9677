"""The format `netflix`: a line `123:`, then that film's `user,rating,date` lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.formats import csv_records, pieces
from polarspark.io.formats.base import RawTable, Request
from polarspark.io.formats.csv_layout import Layout
from polarspark.io.formats.pieces import Piece
from polarspark.io.formats.sources import Source
from polarspark.io.table import cells

_FIELDS = ("user_id", "rating", "timestamp")
_LAYOUT = Layout(",", _FIELDS, None, 0, {name: at for at, name in enumerate(_FIELDS)})
_FILM_LINE = re.compile(rb"\n[^\n:,]*:[ \t\r,]*\n")
_PADDING = " \t\r,"  # a spreadsheet pads the film's line to three cells
_BLANK = "," + "".join(filter(str.isspace, map(chr, range(0x3001))))


def is_netflix(source: Source, request: Request) -> bool:
    first = next((line for line in source.head_lines if line.strip(_PADDING)), "")
    return "rating" in request.spec.positions and bool(re.fullmatch(r"\d+:", first.strip(_PADDING)))


def open_netflix(source: Source, request: Request) -> RawTable:
    if "rating" not in request.spec.positions:
        raise InputError(
            f"`--format netflix` holds ratings, not {request.spec.what}. Leave it out."
        )
    carried = _films_carried_in(source) if pieces.is_split_by_spark(source) else {}
    text = pieces.open_text(source, next_film)
    pieces_in, names = text.pieces_in, ("item_id", *_FIELDS)

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for piece in pieces_in(batches):
            if piece.key and not piece.starts_file and piece.key not in carried:
                raise InputError(
                    "The input, or the size of the cluster, changed while it was read. Retry."
                )
            yield from ratings_in(piece, carried.get(piece.key))

    head = next(ratings_in(Piece(iter([pa.array(source.head_lines)])), None)).select(names)
    return RawTable(
        source.name,
        text.frame,
        parse,
        {name: name for name in names},
        names,
        lambda name: head[name].to_pylist(),
        lambda: [list(row.values()) for row in head.to_pylist()],
        notes=text.notes,
        known_size=text.known_size,
    )


def next_film(data: Any, offset: int) -> int:
    """A `Cut` that leaves every rating with its film."""
    match = _FILM_LINE.search(data, offset - 1)
    return match.start() + 1 if match else len(data)


def _films_carried_in(source: Source) -> dict[int, str | None]:
    """For each piece of a split file, the film that its first lines belong to."""
    line = F.btrim("value", F.lit(_PADDING))
    film = F.when(F.col("value").contains(":") & line.endswith(":"), line)
    placed = pieces.spark_lines(source).where("_metadata.file_block_length < _metadata.file_size")
    placed = placed.select(
        pieces.piece_key().alias("piece"),
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("start"),
        film.alias("film"),
        F.monotonically_increasing_id().alias("place"),  # only orders lines within one split
    )
    last_films = placed.where(F.col("film").isNotNull()).groupBy("file", "start", "piece")
    found = last_films.agg(F.max_by("film", "place").alias("film"))
    every = placed.select("file", "start", "piece", F.lit(None).cast("string").alias("film"))
    rows = found.unionByName(every.distinct()).collect()
    carried: dict[int, str | None] = {}
    for _, of_file in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row.file):
        current = None
        for row in of_file:
            carried.setdefault(row.piece, current)
            current = row.film[:-1].strip() if row.film else current
    return carried


def ratings_in(piece: Piece, film: str | None) -> Iterator[pa.Table]:
    """Tables of the fields, `reason` and `place`; `film` is the one that is open at the start."""
    done = 0
    for lines in piece.lines:
        trimmed = pc.ascii_trim(lines, _PADDING)
        opens_film = cells.mask(pc.ends_with(trimmed, ":"))
        named = pc.utf8_slice_codeunits(trimmed.filter(pa.array(opens_film)), 0, -1)
        films = pa.concat_arrays([pa.array([film], pa.string()), pc.utf8_trim_whitespace(named)])
        film = films[-1].as_py()
        is_rating = ~opens_film & cells.mask(pc.not_equal(pc.utf8_trim(trimmed, _BLANK), ""))
        rows = lines.filter(pa.array(is_rating))
        indices = np.flatnonzero(is_rating) + done
        records = csv_records.Records(rows, indices)
        table = csv_records.select(records, piece, _LAYOUT, set())
        yield table.append_column("item_id", films.take(np.cumsum(opens_film)[is_rating]))
        done += len(lines)
