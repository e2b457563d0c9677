import pytest

import polarspark
from polarspark.errors import InputError
from polarspark.io.ratings.histograms import load_histograms
from polarspark.io.scaled import scale_of
from polarspark.options.ratings import RatingsOptions
from polarspark.scale import Scale


@pytest.fixture
def load(spark, tmp_path):
    def load(text, encoding="utf-8", **options):
        path = tmp_path / "counts.csv"
        path.write_text(text, encoding)
        return load_histograms(spark, path, RatingsOptions(**options))

    with polarspark.workspace():
        yield load


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item_id,1,2,3,4,5\n007,1000,0,2,0,3\n7,0,0,0,4,0\nTotal,1000,0,2,4,3\n", {}),
        (
            "Star counts\r\nBook ID;5 (best);4 stars;3 - fair;2,0;1E+00;Title\r\n"
            "007;3;;2;;1.000;Café\r\n;;;;;;\r\n7;;4;;;;\r\n",
            {"encoding": "utf-16"},
        ),
        (
            "id,ratings_1,ratings_2,ratings_3,ratings_4,ratings_5,99\n"
            "007,400,0,2,0,0,5\n7,0,0,0,4,0,5\n007,600,0,0,0,3,5\n",
            {"missing": 99},
        ),
    ],
)
def test_counts_as_people_save_them(load, text, options):
    frame = load(text, **options).frame
    assert scale_of(frame) == Scale(1, 5, 5)
    assert sorted(row[:5] for row in frame.collect()) == [
        ("007", 1005, pytest.approx(1021 / 1005), [1000, 0, 2, 0, 3], 1),
        ("7", 4, 4, [0, 0, 0, 4, 0], 0),
    ]


def test_bad_rows_are_counted(load):
    loaded = load(
        "item,-1,0,1\na,1,2,3\nb,0,0,0\nc,-1,2,3\nd,0.5,0.2,0.3\ne,x,1,1\n", max_unreadable=1
    )
    assert (loaded.counts.read, loaded.counts.used) == (5, 1)
    assert loaded.counts.rejected["a count is negative, fractional or too large"] == 2
    assert loaded.counts.rejected["empty histogram"] == 1


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("item_id,low,high", {}, "named by its value"),
        ("item_id,1,1.0,2", {}, "one column of counts for each level"),
        ("item_id,1,2,3,4,5,99", {}, "missing=99"),
        ("item_id,#REF!,2,3,4,5", {}, "also the columns #REF!"),
        ("item_id,0,1,2", {"scale": "1:5"}, "missing=0"),
        ("item_id," + ",".join(map(str, range(1002))), {}, "limit is 1,001"),
    ],
    ids=["names", "twice", "stray", "damaged", "outside", "limit"],
)
def test_unusable_headers(load, header, options, message):
    with pytest.raises(InputError, match=message):
        load(f"{header}\na{',1' * header.count(',')}\n", **options)


def test_levels_named_by_words_take_values(load):
    text = "item,Yea,Aye,Nay,Absent\nbill,3,4,5,9\n"
    with pytest.raises(InputError, match="values="):
        load(text)
    frame = load(text, values="yea=1,aye=1,nay=0").frame
    assert (scale_of(frame), frame.first().histogram) == (Scale(0, 1, 2), [5, 7])
