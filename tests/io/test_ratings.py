import bz2
import gzip
import json
import random
import uuid
from datetime import datetime

import pytest

import polarspark
from polarspark import InputError, Scale
from polarspark.io.ratings.reader import as_ratings, load_ratings
from polarspark.io.scaled import scale_of
from polarspark.options.ratings import RatingsOptions

CLEAN = [("1", "10", 4.5), ("1", "é7", 1.0), ("2", "10", 3.0), ("3", "007", 5.0), ("3", "7", 0.5)]


def rows(frame):
    return sorted(map(tuple, frame.select("user_id", "item_id", "rating").collect()))


def lines(template, header=None, end="\n"):
    body = [template.format(u=u, i=i, r=r, c=str(r).replace(".", ",")) for u, i, r in CLEAN]
    return end.join([header, *body] if header else body) + end


@pytest.fixture
def load(spark, tmp_path):
    def read(content, name="ratings.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_ratings(spark, path, RatingsOptions.checked(options))

    with polarspark.workspace():
        yield read


MOVIELENS = lines("{u},{i},{r},964982703", "userId,movieId,rating,timestamp")
SPREADSHEET = lines("{u};{i};{c};\r\n;;;", "My ratings;;;\r\n\r\nUser ID;Item-ID;Rating;", "\r\n")
LAYOUTS = {
    "ratings [1].csv": MOVIELENS,
    "u.data": lines("{u}\t{i}\t{r}\t881250949"),
    "ratings.dat": lines("{u}::{i}::{r}::978300760"),
    "ratings.csv.gz": gzip.compress(MOVIELENS.encode()),
    "ratings.csv.bz2": bz2.compress(MOVIELENS.encode()),
    "anime.csv": lines("{r}, {i}, {u}", "Feedback, Anime_ID, User_ID"),
    "bom.csv": SPREADSHEET.encode("utf-8-sig"),
    "utf16.csv": SPREADSHEET.encode("utf-16"),
    "latin.csv": lines('"{u}";"{i}";"{r}"', '"User-ID";"ISBN";"Book-Rating"').encode("cp1252"),
    "amazon.json": lines('{{"reviewerID": "{u}", "asin": "{i}", "overall": {r}}}'),
    "array.json": json.dumps([{"user": u, "item": i, "stars": r} for u, i, r in CLEAN], indent=1),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_ratings(load, name):
    loaded = load(LAYOUTS[name], name)
    assert rows(loaded.frame) == sorted(CLEAN)
    assert loaded.counts.read == len(CLEAN)
    assert scale_of(loaded.frame) == Scale(0.5, 5, 10)


def test_columns_by_position_swap_a_headerless_file(load):
    loaded = load(lines("{i},{u},{r},1"), columns="user=2,item=1")
    assert rows(loaded.frame) == sorted(CLEAN)
    assert loaded.counts.notes["header"] is False


def test_files_of_one_folder_may_differ_in_order_and_encoding(load, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/a.csv").write_text("user,item,rating\n1,é,5\n")
    (tmp_path / "parts/b.csv").write_bytes("rating;item;user\r\n2;é;2\r\n".encode("utf-16"))
    (tmp_path / "parts/README.txt").write_text("About these files")
    assert rows(load(None, "parts").frame) == [("1", "é", 5.0), ("2", "é", 2.0)]
    (tmp_path / "parts/movies.csv").write_text("movieId,title\n1,Jaws\n")
    with pytest.raises(InputError, match="belong together"):
        load(None, "parts/*.csv")


@pytest.fixture(params=["read by the tasks", pytest.param("read by Spark", marks=pytest.mark.jvm)])
def small_splits(request, spark, monkeypatch):
    if request.param == "read by Spark":  # as on any file system but the local one
        monkeypatch.setattr("polarspark.io.formats.sources.local_path", lambda *_: None)
    monkeypatch.setattr("polarspark.io.formats.byte_ranges.MIN_SPLIT_BYTES", 1)
    monkeypatch.setattr("polarspark.io.formats.byte_ranges.MAX_SPLIT_BYTES", 2500)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "2500")
    yield
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.smoke
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_splits_lose_and_repeat_no_line(load, small_splits, encoding):
    text = "user,item,rating\r\n" + "".join(f"{n},ਊ{n},4\r\n" for n in range(500))
    loaded = load(text.encode(encoding))
    assert rows(loaded.frame) == sorted((str(n), f"ਊ{n}", 4) for n in range(500))
    assert loaded.counts.read == 500


@pytest.mark.smoke
def test_netflix_ratings_keep_their_film_across_splits(load, small_splits):
    draw, text, expected = random.Random(1), "", []
    for film, count in enumerate([3, 400, 0, 1, 150], 1):
        rated = [(str(user), str(film), float(draw.randint(1, 5))) for user in range(count)]
        text += f"{film}:\r\n" + "".join(f"{u},{r:.0f},2005-09-06\r\n" for u, _, r in rated)
        expected += rated
    assert rows(load(text, "combined_data_1.txt").frame) == sorted(expected)


def test_netflix_with_one_film_a_file(load, tmp_path):
    for film in (1, 2, 3):
        (tmp_path / f"mv_{film}.txt").write_text(f"{film}:\n7,{film},2005-09-06")
    assert rows(load(None, "mv_*.txt").frame) == [("7", str(n), float(n)) for n in (1, 2, 3)]


def test_line_breaks_in_quotes_survive_splits(load, small_splits):
    body = "".join(f'{user},1,4,"good,\n9,9,1,fake\nfilm"\n' for user in range(300))
    loaded = load("user,item,rating,review\n" + body)
    assert rows(loaded.frame) == sorted((str(user), "1", 4.0) for user in range(300))


def test_zeros_that_dominate_a_ten_point_file_need_a_decision(load):
    text = "user,isbn,rating\n" + "".join(f"{n},034545104X,{max(n - 15, 0)}\n" for n in range(26))
    with pytest.raises(InputError, match="missing=0"):
        load(text)
    loaded = load(text, missing=0)
    assert (loaded.counts.used, loaded.counts.rejected) == (10, {"marked as missing": 16})


def test_wide_tables(load):
    loaded = load("id,a,b,c\nx,1,99,5\ny,,2,3\n", format="wide", missing=99)
    assert rows(loaded.frame) == [("x", "a", 1), ("x", "c", 5), ("y", "b", 2), ("y", "c", 3)]
    numbered = load("a,b\n1,5\n,2\n", "numbered.csv", format="wide")
    assert rows(numbered.frame) == [("1", "a", 1), ("1", "b", 5), ("2", "b", 2)]


def test_the_latest_repeat_counts(load):
    votes = "timestamp,comment-id,voter-id,vote\n9,0,0,1\n3,0,0,-1\n5,0,1,0\n5,1,1,-1\n,1,1,1\n"
    loaded = load(votes)
    assert rows(loaded.frame) == [("0", "0", 1), ("1", "0", 0), ("1", "1", -1)]
    assert loaded.counts.rejected == {"repeated": 2}
    assert scale_of(loaded.frame) == Scale(-1, 1, 3)


def test_repeats_without_a_time_are_averaged(load):
    loaded = load("user,item,rating\n1,1,5\n1,1,2\n1,1,2\n2,1,1\n")
    assert rows(loaded.frame) == [("1", "1", 3), ("2", "1", 1)]


def test_every_bad_row_is_counted_and_kept(load):
    good = "".join(f"{n},1,{n % 5 + 1}\n" for n in range(400))
    bad = {
        "a,1,NaN": "empty rating",
        "b,1,": "empty rating",
        "c,1,inf": "infinite",
        "d,1,6": "outside the scale",
        ",1,3": "empty user_id",
        "e,1,four": "rating is not a number",
        "f,1,4,5": "more fields than the header",
        "g,9.78E+12,4": "item_id was rounded by a spreadsheet",
        "\ufffd,1,4": "bytes that do not decode",
    }
    text = ("user,item,rating\n" + good + "\n".join(bad)).encode().replace(b"\xef\xbf\xbd", b"\x81")
    account = load(text, scale="1:5", encoding="utf-8").counts
    assert (account.read, account.used) == (409, 400)
    places = (f"ratings.csv, line {n}" for n in range(402, 411))
    expected = [
        (why, place if "fields" in why else f"{place}: {line}")
        for place, (line, why) in zip(places, bad.items(), strict=True)
    ]
    assert sorted(map(tuple, account.rejects.collect())) == sorted(expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "does not exist"),
        ("", {}, "is empty"),
        ("user,item,rating\n", {}, "has no rows"),
        ("who,what,rating\na,b,1\n", {}, "no item column.*columns=.item=NAME"),
        ("user,item,opinion\na,b,1\na,c,5\n", {}, "columns=.rating=opinion"),
        ("user,item,rating\n1,1,4\n", {"columns": "user=uid"}, "names 'uid'"),
        ("user,item,rating,rating\n1,1,4,5\n", {}, "two columns named rating"),
        ("user,item,rating\n1,1,4\n2,1,x\n", {}, "(?s)1 of the 2 rows.*line 3: 2,1,x"),
        ("user,item,rating\n1,1,4\n2,1,9\n", {"scale": "1:5"}, "outside scale="),
        ("user,item,rating,date\n1,1,4,01/02/2024\n", {}, "day first or month first"),
        ("u,item,rating\n" + "1,1,1\n2,1,3\n3,1,5\n" * 99 + "4,1,99\n", {}, r"\(99\)"),
        (b"PK\x03\x04....", {}, "Excel"),
        (b"x" * 2**21, {}, "over 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 26 else "",
)
def test_bad_input_names_its_cause(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


def test_a_cut_archive_is_named(load):
    whole = gzip.compress(("user,item,rating\n" + "1,1,4\n" * 500_000).encode())
    with pytest.raises(InputError, match=r"ratings\.csv\.gz"):
        load(whole[:-300], "ratings.csv.gz")


def test_inputs_without_users_or_without_ratings(load):
    assert load("item,rating\n1,4\n1,4\n").frame.count() == 2
    clicks = load("user,item,plays,event\n1,4,1,a\n1,4,2,b\n1,5,9,c\n", "clicks.csv").frame
    assert (clicks.columns, clicks.count()) == (["user_id", "item_id"], 2)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "kind", ["parquet", pytest.param("orc", marks=pytest.mark.jvm), "json", "table"]
)
def test_ids_keep_their_value_and_type(spark, tmp_path, kind):
    given = [(2**62 + n, str(uuid.UUID(int=n)), float(n)) for n in (1, 3, 5)]
    frame = spark.createDataFrame(given, "user_id long, item_id string, rating float")
    path = "table:some_ratings" if kind == "table" else str(tmp_path / "stored")
    if kind == "table":
        frame.createOrReplaceTempView("some_ratings")
    else:
        frame.write.format(kind).save(path)
    assert rows(polarspark.read_ratings(spark, path)) == given


def test_any_dataframe_is_cleaned_once(spark):
    early, late = datetime(2020, 1, 1), datetime(2021, 1, 1)
    given = [(1, 1, 2, late), (1, 1, 5, early), (2, 1, None, early), (2, 2, 4, None)]
    with polarspark.workspace():
        frame = as_ratings(
            spark.createDataFrame(
                given, "userId int, movieId int, stars int, t timestamp"
            ).withColumnRenamed("t", "time")
        )
        assert rows(frame) == [(1, 1, 2.0), (2, 2, 4.0)]
        assert as_ratings(frame) is frame
