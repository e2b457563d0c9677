"""The parsers that we wrote, on generated and on hostile text. No Spark is needed."""

import csv
import io
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polarspark import InputError
from polarspark.engine import packed_tables
from polarspark.io.formats import csv_layout, csv_records, decoding, json_records, netflix, pieces
from polarspark.io.formats.base import RecordShape
from polarspark.io.formats.byte_ranges import Range
from polarspark.io.formats.files import File
from polarspark.io.formats.pieces import Piece
from polarspark.io.ratings.rating_columns import RATINGS
from polarspark.io.ratings.repeats import merge_repeats
from polarspark.io.table import cells
from polarspark.io.table.columns import USER, TableSpec

fuzz = settings(max_examples=200, deadline=None, derandomize=True, database=None)
NOISE = st.text(st.sampled_from([*'12a:,;"\\ \t\n\n\r\xa0é{}[]', "\x1f", "\u2028"]), max_size=80)


def lines_of(data, chunk, encoding="utf-8"):
    data = data.encode(encoding) if isinstance(data, str) else data
    return decoding.decode((data[at : at + chunk] for at in range(0, len(data), chunk)), encoding)


def rows_of(tables):
    return [row for table in tables for row in table.to_pylist()]


@fuzz
@given(NOISE, st.integers(1, 30))
def test_netflix_gives_each_line_the_film_above_it(noise, chunk):
    film, expected = None, []
    for number, line in enumerate(noise.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip(" \t,").endswith(":"):
            film = line.strip(" \t,")[:-1].strip()
        elif line.replace(",", "").strip():
            expected.append((film, number))
    rows = rows_of(netflix.ratings_in(Piece(lines_of(noise + "\n", chunk)), None))
    assert [(row["item_id"], row["place"]["number"]) for row in rows] == expected


def cut_anywhere(path, content, data, cut):
    """The pieces that tasks would read, had the file been split at some drawn offsets."""
    path.write_bytes(content)
    file = File(str(path), len(content))
    cuts = sorted(data.draw(st.sets(st.integers(1, len(content) - 1), max_size=4)))
    ranges = [Range(file, *ends) for ends in pairwise([0, *cuts, len(content)])]
    return [piece for each in ranges for piece in pieces.read_range(each, cut, "utf-8")]


@fuzz
@given(
    st.lists(st.sampled_from(["1:", "22:\r", "7,5,2005-01-01", "", "x"]), min_size=1, max_size=12),
    st.data(),
)
def test_byte_ranges_leave_each_rating_with_its_film(tmp_path_factory, lines, data):
    content = "\n".join([*lines, "end"])
    path = tmp_path_factory.getbasetemp() / "ranges.txt"
    found = cut_anywhere(path, content.encode(), data, netflix.next_film)
    whole = Piece(lines_of(content, 999), path.name)
    rows = [row for piece in found for row in rows_of(netflix.ratings_in(piece, None))]
    assert rows == rows_of(netflix.ratings_in(whole, None))


RECORDS = st.lists(
    st.tuples(*[st.text('ab,;"\n é', min_size=1, max_size=6)] * 3), min_size=1, max_size=8
)
ABC = {"a": 0, "b": 1, "c": 2}


def as_csv(records, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(records)
    return file.getvalue()


@fuzz
@given(
    RECORDS,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    st.integers(1, 40),
)
def test_what_the_csv_module_writes_is_read_back(records, separator, quoting, encoding, chunk):
    records = [("x" + a + "x", "y" + b + "y", "z" + c + "z") for a, b, c in records]
    written = as_csv(records, delimiter=separator, quoting=quoting)
    layout = csv_layout.Layout(separator, tuple("abc"), None, 0, ABC)
    rows = rows_of(csv_records.split(Piece(lines_of(written, chunk, encoding)), layout, set()))
    assert [(row["a"], row["b"], row["c"]) for row in rows] == records


@fuzz
@given(RECORDS, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.data())
def test_byte_ranges_never_cut_a_quoted_cell(tmp_path_factory, records, quoting, data):
    records = [("x" + a, b, c) for a, b, c in records]
    content = as_csv(records, quoting=quoting).encode()
    path = tmp_path_factory.getbasetemp() / "ranges.csv"
    layout = csv_layout.Layout(",", tuple("abc"), None, 0, ABC)
    found = cut_anywhere(path, content, data, csv_records.next_record)
    rows = [row for piece in found for row in rows_of(csv_records.split(piece, layout, set()))]
    assert [(row["a"], row["b"], row["c"]) for row in rows] == [
        tuple(map(str.strip, record)) for record in records
    ]
    starts = np.cumsum([1, *("".join(record).count("\n") + 1 for record in records)])
    assert [row["place"]["number"] for row in rows] == starts[:-1].tolist()


@fuzz
@given(NOISE, st.integers(1, 30))
def test_any_text_is_split_or_refused_and_no_line_vanishes(noise, chunk):
    lines = [line for each in lines_of(noise + "\n", 999) for line in each.to_pylist()]
    try:
        layout = csv_layout.sniff(lines, RATINGS, {}, "input")
    except InputError:
        return
    found = list(csv_records.records_in(lines_of(noise + "\n", chunk), layout, 0))
    kept = "".join(line for records in found for line in records.written.to_pylist())
    assert kept.count("1") == noise.count("1")
    for records in found:
        assert len(csv_records.select(records, Piece(iter([])), layout, set())) <= len(
            records.written
        )


@fuzz
@given(
    st.lists(st.lists(st.text("ab", max_size=2), min_size=2, max_size=4), min_size=1, max_size=4)
)
def test_rows_without_quotes_are_picked_or_rejected_or_blank(records):
    layout = csv_layout.Layout(",", tuple("abc"), None, 0, {"c": 2, "a": 0})
    piece = Piece(iter([pa.array([",".join(record) for record in records])]))
    rows = rows_of(csv_records.split(piece, layout, set()))
    assert [row["reason"] or (row["a"], row["c"]) for row in rows] == [
        csv_records.WRONG_WIDTH if any(record[3:]) else (record[0], [*record, None][2])
        for record in records
        if any(record)
    ]


def test_an_answer_that_names_a_field_is_no_header():
    spec = TableSpec("wide", (replace(USER, required=False),), others=bool, others_kind="text")
    lines = ["role,q1,q2", "Guest,1,2", "Member,3,4"]
    assert csv_layout.sniff(lines, spec, {}, "input").names == ("role", "q1", "q2")


@fuzz
@given(st.binary(max_size=60), NOISE)
def test_any_bytes_become_json_rows_or_rejects(data, noise):
    chunks = list(lines_of(data + noise.encode() + b"\n", 7))
    shape = RecordShape({"user_id": "u"}, lambda record: [record])
    rows = rows_of(json_records.tables((json_records.of_lines(chunks), None), shape, {"user_id"}))
    lines = [line.strip() for chunk in chunks for line in chunk.to_pylist()]
    assert len(rows) == sum(bool(line.strip("\ufeff\0,")) for line in lines)


@fuzz
@given(st.lists(st.text("0123456789.,-+eE inf", max_size=6), min_size=1, max_size=5))
def test_numbers_agree_with_python(texts):
    values, unreadable = cells.numbers(pa.array(texts))
    for written, value, is_bad in zip(texts, values.to_pylist(), unreadable, strict=True):
        try:
            assert value == float(written.replace(",", "."))
        except ValueError:
            assert value is None
            assert is_bad or written.strip() in ("", "-", ".")


@pytest.mark.parametrize(
    "written",
    [
        "1707825600",
        "1707825600000",
        "45335.5",
        "2024-02-13T13:00:00+01:00",
        "13/02/2024 12:00",
        "2/13/2024 12:00 PM",
        "13.02.2024 12:00:00",
        "13 Feb 2024 12:00",
    ],
)
def test_times_as_people_write_them(written):
    values, _ = cells.times(pa.array([written]), cells.detect_time_format([written]))
    assert values.to_pylist() == [datetime(2024, 2, 13, 12, tzinfo=UTC)]


@pytest.mark.parametrize("seed", range(10))
def test_repeats_match_pandas_in_any_order(seed):
    columns = np.random.default_rng(seed).integers(0, [9, 9, 5, 3], (200, 4)).T
    table = pa.table(list(columns * 1.0), ["user_id", "item_id", "rating", "timestamp"])
    kept, dropped = merge_repeats(
        packed_tables.joined([packed_tables.encoded(table[80:]), packed_tables.encoded(table[:80])])
    )
    rows, pair = table.to_pandas(), ["user_id", "item_id"]
    latest = rows[rows["timestamp"] == rows.groupby(pair)["timestamp"].transform("max")]
    settled = packed_tables.decoded(kept).to_pandas().set_index(pair)["rating"]
    assert settled.to_dict() == pytest.approx(latest.groupby(pair)["rating"].mean().to_dict())
    assert len(kept) + len(dropped) == 200
