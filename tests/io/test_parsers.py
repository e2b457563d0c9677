"""The parsers that we wrote, on generated and on hostile text. No Spark is needed."""

import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polarspark import InputError
from polarspark.engine import packed_tables
from polarspark.io.formats import byte_ranges, delimited, json_records, netflix, text
from polarspark.io.ratings.reader import RATINGS
from polarspark.io.ratings.repeats import drop_repeats
from polarspark.io.table import cells

fuzz = settings(max_examples=200, deadline=None, derandomize=True, database=None)
NOISE = st.text(st.sampled_from([*'12a:,;"\\ \t\n\n\r\xa0é{}[]', "\x1f", "\u2028"]), max_size=80)


def lines_of(data, chunk, encoding="utf-8"):
    data = data.encode(encoding) if isinstance(data, str) else data
    return text.decode((data[at : at + chunk] for at in range(0, len(data), chunk)), encoding)


def rows_of(tables):
    return [row for table in tables for row in table.to_pylist()]


@fuzz
@given(NOISE, st.integers(1, 30))
def test_netflix_gives_each_line_the_film_above_it(noise, chunk):
    film, expected = None, []
    for line in noise.replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        if line.strip(" \t,").endswith(":"):
            film = line.strip(" \t,")[:-1].strip()
        elif line.replace(",", "").strip():
            expected.append((film, line))
    rows = rows_of(netflix.parse(lines_of(noise + "\n", chunk), None))
    assert [(row["item_id"], row["row"]) for row in rows] == expected


@fuzz
@given(
    st.lists(st.sampled_from(["1:", "22:\r", "7,5,2005-01-01", "", "x"]), min_size=1, max_size=12),
    st.data(),
)
def test_byte_ranges_cut_only_before_a_film(tmp_path_factory, lines, data):
    path, content = (
        tmp_path_factory.getbasetemp() / "ranges.txt",
        "\n".join([*lines, "end"]).encode(),
    )
    path.write_bytes(content)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(content) - 1), max_size=4)))
    ranges = [
        [str(path), *ends, len(content), netflix.FILM_LINE]
        for ends in zip([0, *cuts], [*cuts, len(content)], strict=True)
    ]
    pieces = [b"".join(chunks) for *_, chunks in byte_ranges.read(json.dumps(ranges), 5)]
    assert b"".join(pieces) == content
    assert all(piece.split(b"\n")[0].strip().endswith(b":") for piece in pieces[1:] if piece)


@fuzz
@given(
    st.lists(
        st.tuples(*[st.text('ab,;"\n é', min_size=1, max_size=6)] * 3), min_size=1, max_size=8
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    st.integers(1, 40),
)
def test_what_the_csv_module_writes_is_read_back(records, separator, quoting, encoding, chunk):
    records = [("x" + a + "x", "y" + b + "y", "z" + c + "z") for a, b, c in records]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(records)
    layout = delimited.Layout(separator, tuple("abc"), None, 0, {"a": 0, "b": 1, "c": 2})
    rows = rows_of(delimited.split(lines_of(file.getvalue(), chunk, encoding), layout, set()))
    assert [(row["a"], row["b"], row["c"]) for row in rows] == records


@fuzz
@given(NOISE, st.integers(1, 30))
def test_any_text_is_split_or_refused_and_no_line_vanishes(noise, chunk):
    lines = [line for each in lines_of(noise + "\n", 999) for line in each.to_pylist()]
    try:
        layout = delimited.sniff(lines, RATINGS, {}, "input")
    except InputError:
        return
    kept = "".join(
        row["row"] for row in rows_of(delimited.split(lines_of(noise + "\n", chunk), layout, set()))
    )
    assert kept.count("1") == noise.count("1") or layout.header


@fuzz
@given(st.binary(max_size=60), NOISE)
def test_any_bytes_become_json_rows_or_rejects(data, noise):
    chunks = list(lines_of(data + noise.encode() + b"\n", 7))
    rows = rows_of(json_records.parse(chunks, {"user_id": "u"}, {"user_id"}))
    assert len(rows) == sum(bool(line.strip()) for chunk in chunks for line in chunk.to_pylist())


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
    kept, dropped = drop_repeats(
        packed_tables.joined([packed_tables.encoded(table[80:]), packed_tables.encoded(table[:80])])
    )
    rows, pair = table.to_pandas(), ["user_id", "item_id"]
    latest = rows[rows["timestamp"] == rows.groupby(pair)["timestamp"].transform("max")]
    settled = packed_tables.decoded(kept).to_pandas().set_index(pair)["rating"]
    assert settled.to_dict() == pytest.approx(latest.groupby(pair)["rating"].mean().to_dict())
    assert len(kept) + len(dropped) == 200
