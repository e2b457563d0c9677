"""The Netflix Prize layout: a line `123:`, then that film's `user,rating,date` lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.formats import delimited
from polarspark.io.formats.sources import Source
from polarspark.io.formats.text import Piece, piece_key, spark_lines
from polarspark.io.table import cells

FIELDS = ("user_id", "rating", "timestamp")
FILM_LINE = r"\n[^\n:,]*:[ \t\r,]*\n"

_LAYOUT = delimited.Layout(",", FIELDS, None, 0, {name: i for i, name in enumerate(FIELDS)})
_PADDING = " \t\r,"  # a spreadsheet pads the film's line to three cells


def is_netflix(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip(_PADDING)), "")
    return bool(re.fullmatch(r"\d+:", first.strip(_PADDING)))


def films_carried_in(source: Source) -> dict[int, str | None]:
    """For each piece of a split file, the film that its first lines belong to."""
    line = F.btrim("value", F.lit(_PADDING))
    film = F.when(F.col("value").contains(":") & line.endswith(":"), line)
    placed = spark_lines(source).where("_metadata.file_block_length < _metadata.file_size")
    placed = placed.select(
        piece_key().alias("piece"),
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


def parse_piece(piece: Piece, carried: dict[int, str | None] | None) -> Iterator[pa.Table]:
    """`carried` is None where every piece starts at a FILM_LINE."""
    if carried is None:
        return parse(piece.lines, None)
    if not piece.starts_file and piece.key not in carried:
        raise InputError("The input, or the size of the cluster, changed while it was read. Retry.")
    return parse(piece.lines, carried.get(piece.key))


def parse(chunks: Iterable[pa.Array], film: str | None) -> Iterator[pa.Table]:
    """Tables of item_id, FIELDS, `reason` and `row`; `film` is the one open at the start."""
    for lines in chunks:
        trimmed = pc.ascii_trim(lines, _PADDING)
        opens_film = cells.mask(pc.ends_with(trimmed, ":"))
        named = pc.utf8_slice_codeunits(trimmed.filter(pa.array(opens_film)), 0, -1)
        films = pa.concat_arrays([pa.array([film], pa.string()), pc.utf8_trim_whitespace(named)])
        film = films[-1].as_py()
        is_rating = ~opens_film & cells.mask(
            pc.binary_length(pc.utf8_trim(trimmed, _BLANK)).cast("bool")
        )
        rows = lines.filter(pa.array(is_rating))
        table = delimited.select(pc.split_pattern(rows, ","), rows, _LAYOUT, set())
        yield table.append_column("item_id", films.take(np.cumsum(opens_film)[is_rating]))


_BLANK = "," + "".join(filter(str.isspace, map(chr, range(0x3001))))
