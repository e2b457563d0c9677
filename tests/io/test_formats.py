"""The files that people download, on local disk and on another file system."""

import json
import lzma
import uuid
import zipfile
from datetime import UTC, date, datetime
from typing import get_args

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import polarspark
from polarspark import InputError
from polarspark.engine import runtime
from polarspark.io.formats import byte_ranges, registry
from polarspark.io.ratings.rating_columns import RATINGS
from polarspark.io.small_tables import ITEMS, load_items
from polarspark.io.table.columns import USER, Field, TableSpec
from polarspark.io.table.raw_table import open_table
from polarspark.io.table.typed_table import table_rows, typed
from polarspark.options.reading import ReadOptions

CSV = "userId,movieId,rating\n1,10,4.5\n2,11,1\n"
ROWS = [("1", "10", 4.5), ("2", "11", 1.0)]
NEW_YEAR = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def read(spark):
    """The good rows of an input, in one query; its rejects are left in `read.rejects`."""

    def read(data, spec=RATINGS, **options):
        how = ReadOptions(**options)
        with polarspark.workspace():
            table = table_rows(typed(open_table(spark, data, spec, how), spec, how))
            rows = [tuple(row.values()) for row in runtime.collect(table).to_pylist()]
        read.rejects = sorted(row[-2:] for row in rows if row[-2])
        return sorted(row[:-2] for row in rows if not row[-2])

    return read


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def write_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_the_choices_of_the_option_are_the_registered_formats():
    choices = get_args(ReadOptions.model_fields["format"].annotation)
    assert sorted(choices) == sorted([*registry.FORMATS, *registry.NOT_FORMATS])


def test_a_download_gives_each_table_its_own_file(read, tmp_path):
    members = {
        "ml/README.txt": "Summary",
        "ml/links.csv": "movieId,imdbId\n10,7\n",
        "ml/movies.csv": "movieId,title,genres\n10,Jaws,Horror\n",
        "ml/ratings.csv": CSV,
        "ml/tags.csv": "userId,movieId,tag\n3,12,shark\n",
        "__MACOSX/ml/._ratings.csv": "\0\5",
    }
    path = write_zip(tmp_path / "ml.zip", members)
    assert read(path) == ROWS
    assert read(path, ITEMS) == [("10", "Jaws", "Horror")]
    assert read(path / "tags.csv") == [("3", "12")]
    with pytest.raises(InputError, match=r"holds no votes\.csv.*ml/links\.csv"):
        read(path / "votes.csv")


def test_any_other_archive_is_read_like_a_folder(read, tmp_path):
    parts = {"ratings.csv": CSV, "later.csv": "userId,movieId,rating\n3,10,2\n", "notes.pdf": "%"}
    assert read(write_zip(tmp_path / "parts.zip", parts)) == [*ROWS, ("3", "10", 2.0)]
    with pytest.raises(InputError, match=r"one of cast\.csv, ratings\.csv alone.*mixed\.zip/NAME"):
        read(write_zip(tmp_path / "mixed.zip", {"ratings.csv": CSV, "cast.csv": "a,b\n1,2\n"}))


def test_packed_files_that_are_cut_short_are_named(read, tmp_path):
    whole = write_zip(tmp_path / "ratings.zip", {"ratings.csv": CSV}).read_bytes()
    for name, content in {"cut.zip": whole, "cut.csv.xz": lzma.compress(CSV.encode())}.items():
        (tmp_path / name).write_bytes(content[:-30])
        with pytest.raises(InputError, match=f"{name}.*whole"):
            read(tmp_path / name)


def test_a_workbook_with_a_title_dates_and_a_sheet_of_notes(read, tmp_path):
    rows = [
        [],
        ["Spring survey"],
        ["User", "Item", "Rating", "Date"],
        [123456789012, "007", 4.5, date(2020, 1, 1)],
        [2, 7, 1, datetime(2020, 1, 1, 12, 30)],
        [3, 7, "good", None],
        [1234567890123456789, 7, 2, None],
        ["Total", None, 7.5],
    ]
    path = write_workbook(tmp_path / "book.xlsx", Notes=[["About"]], Data=rows)
    assert read(path) == [
        ("123456789012", "007", 4.5, NEW_YEAR),
        ("2", "7", 1.0, NEW_YEAR.replace(hour=12, minute=30)),
    ]
    assert read.rejects == [
        ("rating is not a number", "book.xlsx, line 6: 3,7,good,"),
        ("skipped row of totals", "book.xlsx, line 8: Total,,7.5,"),
        ("user_id was rounded by a spreadsheet", "book.xlsx, line 7: 1.23456789012346E+18,7,2,"),
    ]


def test_of_two_sheets_of_ratings_one_must_be_named(read, tmp_path):
    header = ["user", "item", "rating"]
    path = write_workbook(tmp_path / "book.xlsx", A=[header, [1, 1, 1]], B=[header, [2, 2, 2]])
    with pytest.raises(InputError, match=r"sheets A, B.*book\.xlsx/A"):
        read(path)
    assert read(path / "B") == [("2", "2", 2.0)]


ANSWERS = {1: "Disagree", 2: "Neither", 3: "Agree", 8: "Don't know", 9: "Broke off"}
SURVEY = TableSpec(
    "survey",
    (USER, Field("party", "party", "text"), Field("q1", "q1", "number", may_be_empty=True)),
)


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_labelled_codes(spark, read, tmp_path, suffix):
    path, n = tmp_path / f"survey{suffix}", 2500
    missing = 9 if suffix == ".sav" else "a"
    frame = pd.DataFrame(
        {
            "respondent": np.arange(n) + 1e11,
            "party": np.arange(n) % 2 + 1,
            "q1": [1, 3, 8, missing, 2] * (n // 5),
        }
    )
    about = {
        "variable_value_labels": {"party": {1: "Left", 2: "Right"}, "q1": ANSWERS},
        "column_labels": {"q1": "Taxes are too high"},
    }
    if suffix == ".sav":
        pyreadstat.write_sav(frame, path, missing_ranges={"q1": [9]}, **about)
    else:
        pyreadstat.write_dta(frame, path, missing_user_values={"q1": ["a"]}, **about)
    assert read(path, SURVEY) == [
        (str(10**11 + at), ["Left", "Right"][at % 2], [1, 3, None, None, 2][at % 5])
        for at in range(n)
    ]
    assert open_table(spark, path, SURVEY, ReadOptions()).wordings == {"q1": "Taxes are too high"}


def test_a_survey_in_spss_by_its_codes_or_by_its_labels(spark, tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3], "q1": [1, 3, 8], "q2": [3, 2, 1]})
    labels = dict.fromkeys(["q1", "q2"], ANSWERS)
    pyreadstat.write_sav(frame, tmp_path / "survey.sav", variable_value_labels=labels)

    def ratings(**options):
        found = polarspark.read_ratings(spark, tmp_path / "survey.sav", format="wide", **options)
        return [row.rating for row in sorted(found.collect())]

    assert ratings(scale="1:3") == [1, 3, 3, 2, 1]
    assert ratings(values="agree=1,disagree=0") == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "1|Toy Story (1995)|01-Jan-1995||http://x.example/1|0|1\n"
            "2|Heat (1995)|01-Feb-1995||http://x.example/2|1|0\n",
            [("1", "Toy Story (1995)"), ("2", "Heat (1995)")],
        ),
        (
            "1,2003,Dinosaur Planet\n2,NULL,Sex, Lies, and Videotape\n3,1997,1941\n4,2009,Up\n",
            [
                ("1", "Dinosaur Planet"),
                ("2", "Sex, Lies, and Videotape"),
                ("3", "1941"),
                ("4", "Up"),
            ],
        ),
        (
            "1,1975,Jaws,Horror\n2,2009,Up,Family\n",
            [("1", "Jaws", "Horror"), ("2", "Up", "Family")],
        ),
    ],
    ids=["u.item", "movie_titles.csv", "year first"],
)
def test_years_dates_and_links_are_no_titles_or_genres(read, tmp_path, content, expected):
    (tmp_path / "items").write_text(content)
    assert read(tmp_path / "items", ITEMS) == expected


def test_columns_correct_an_items_table(spark, tmp_path):
    (tmp_path / "items").write_text("Jaws|Spielberg|7\nHeat|Mann|8\n")
    items = load_items(spark, tmp_path / "items", ReadOptions(columns="item=3,title=1,genres=none"))
    assert sorted(row[:3] for row in items.frame.collect()) == [
        ("7", "Jaws", None),
        ("8", "Heat", None),
    ]
    with pytest.raises(InputError, match="item_columns"):
        load_items(spark, tmp_path / "items", ReadOptions(columns="title=name"))


def test_a_header_with_recboles_types(read, tmp_path):
    header = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
    (tmp_path / "ml.inter").write_text(f"{header}0\t24\t1\t1577836800\n")
    assert read(tmp_path / "ml.inter") == [("0", "24", 1.0, NEW_YEAR)]


def test_json_ids_above_what_a_double_holds_stay_distinct(read, tmp_path):
    given = [(2**60, 2**53 + n, 3.0) for n in range(3)]
    lines = (json.dumps({"user": u, "item": i, "rating": r}) for u, i, r in given)
    (tmp_path / "long.jsonl").write_text("\n".join(lines))
    assert read(tmp_path / "long.jsonl") == given


def test_rejects_hold_no_cell_that_was_not_asked_for(read, tmp_path):
    lines = ["name,user,item,rating,mail", "Ann,1,7,bad,a@x.example", "Bo,Jr,Bo,2,7,b@x.example"]
    (tmp_path / "a.csv").write_text("\n".join([*lines, "Cy,3,7,4,c@x.example"]))
    read(tmp_path / "a.csv")
    assert read.rejects == [
        ("more fields than the header", "a.csv, line 3"),
        ("rating is not a number", "a.csv, line 2: 1,7,bad"),
    ]
    (tmp_path / "b.json").write_text('{"item": "7", "rating": "bad", "name": "Ann"}\n{"name": "Bo')
    read(tmp_path / "b.json")
    assert read.rejects == [
        ("not a JSON object", "b.json, line 2"),
        ("rating is not a number", "b.json, line 1: 7,bad"),
    ]


def test_a_date_is_the_same_in_every_time_zone(spark, read, tmp_path):
    write_parquet(tmp_path / "a.parquet", item=[1], rating=[4], date=[date(2020, 1, 1)])
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    try:
        for data in (tmp_path / "a.parquet", spark.read.parquet(str(tmp_path / "a.parquet"))):
            assert read(data) == [(1, 4.0, NEW_YEAR)]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def test_tasks_share_the_rows_of_a_parquet_file_whatever_its_types(
    spark, read, tmp_path, monkeypatch
):
    monkeypatch.setattr(byte_ranges, "MIN_SPLIT_BYTES", 1)
    monkeypatch.setattr(byte_ranges, "MAX_SPLIT_BYTES", 1000)
    table = pa.table(
        {
            "user": pa.array(range(500), pa.uint32()),
            "item": pa.array(["a", "b"] * 250, pa.large_string()).dictionary_encode(),
            "rating": [*[4] * 499, None],
        }
    )
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=170)
    assert read(tmp_path / "a.parquet") == [(n, "ab"[n % 2], 4.0) for n in range(499)]
    place = "a.parquet, row 500: " if runtime.tasks_see_local_files(spark) else ""
    assert read.rejects == [("empty rating", f"{place}499,b,")]


@pytest.fixture(params=["local", pytest.param("viewfs", marks=pytest.mark.jvm)])
def named(request, spark, tmp_path):
    """The name of a path under tmp_path: as it is, or on a file system that Python cannot open."""
    if request.param == "local":
        yield lambda path: f"{tmp_path}/{path}"
        return
    table = uuid.uuid4().hex
    spark.conf.set(setting := f"fs.viewfs.mounttable.{table}.link./data", f"file://{tmp_path}")
    yield lambda path: f"viewfs://{table}/data/{path}"
    spark.conf.unset(setting)


def test_parquet_beside_a_readme_in_subfolders_and_in_partitions(read, named, tmp_path):
    write_parquet(tmp_path / "flat/a.parquet", user=[1], item=[10])
    write_parquet(tmp_path / "flat/later/b.parquet", user=[2], item=[11])
    write_parquet(tmp_path / "parts/item=a%3Ab/a.parquet", user=[1])
    write_parquet(tmp_path / "parts/item=c/a.parquet", user=[2])
    for folder in ("flat", "parts"):
        (tmp_path / folder / "README.md").write_text("About")
    assert read(named("flat")) == [(1, 10), (2, 11)]
    assert read(named("parts")) == [(1, "a:b"), (2, "c")]


def test_the_nanoseconds_that_pandas_writes(read, named, tmp_path):
    times = pa.array([1_577_836_800_000_000_001], pa.timestamp("ns"))
    write_parquet(tmp_path / "ns/item=7/a.parquet", user=[1], timestamp=times)
    assert read(named("ns")) == [(1, 7, NEW_YEAR)]


def test_text_that_is_packed_or_in_a_folder_with_an_odd_name(read, named, tmp_path):
    (tmp_path / "day/10%3A00 [a]").mkdir(parents=True)
    (tmp_path / "day/10%3A00 [a]/a.csv").write_text(CSV)
    (tmp_path / "day/README").write_text("About")
    (tmp_path / "a.csv.xz").write_bytes(lzma.compress(CSV.encode()))
    write_zip(tmp_path / "a.zip", {"a/ratings.csv": CSV, "a/movies.csv": "movieId,title\n"})
    write_workbook(tmp_path / "a.xlsx", A=[line.split(",") for line in CSV.split()])
    for name in ("day", "a.csv.xz", "a.zip", "a.xlsx"):
        assert read(named(name)) == ROWS


def test_a_delta_tables_deleted_rows_are_never_read(read, named, tmp_path):
    write_parquet(tmp_path / "delta/old.parquet", user=[1], item=[10])
    write_parquet(tmp_path / "delta/new.parquet", user=[2], item=[11])
    fields = [
        {"name": n, "type": "long", "nullable": True, "metadata": {}} for n in ("user", "item")
    ]
    size = (tmp_path / "delta/new.parquet").stat().st_size
    added = {"size": size, "partitionValues": {}, "modificationTime": 0, "dataChange": True}
    commit = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {
            "metaData": {
                "id": str(uuid.UUID(int=1)),
                "format": {"provider": "parquet", "options": {}},
                "schemaString": json.dumps({"type": "struct", "fields": fields}),
                "partitionColumns": [],
                "configuration": {},
            }
        },
        {"add": {"path": "new.parquet", **added}},
    ]
    (tmp_path / "delta/_delta_log").mkdir()
    (tmp_path / f"delta/_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, commit)))
    try:
        rows = read(named("delta"))
    except InputError as error:  # plain Spark
        assert "lacks Delta Lake's jar" in str(error)
    else:
        assert rows == [(2, 11)]
