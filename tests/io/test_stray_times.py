"""One wrong time must not decide a result."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import polarspark
from polarspark.io.ratings.times import without_strays
from polarspark.io.table import cells
from polarspark.kernels.polarization.timeline import MICROS_A_DAY

START = datetime(2020, 1, 1, tzinfo=UTC)
YEAR = 365 * MICROS_A_DAY


@pytest.mark.parametrize(
    ("years", "counts", "usual"),
    [
        ([0, 50, 51, 91], [1, 500, 500, 1], (50, 51)),
        ([0, 50, 51], [400, 300, 300], (50, 51)),
        ([30, 50, 51], [100, 500, 500], (30, 51)),
        ([49, 50, 51], [1, 500, 1], (49, 51)),
        ([50, 91], [20, 1], (50, 91)),
        ([0], [9], (0, 0)),
    ],
)
def test_strays_are_rare_and_over_a_year_from_the_rest(years, counts, usual):
    times = np.array(years) * YEAR
    found = without_strays(np.array(counts), times, times)
    assert found == (sum(counts), usual[0] * YEAR, usual[1] * YEAR)


@pytest.mark.parametrize("text_type", [pa.string(), pa.large_string()])
def test_times_that_stand_for_none_are_empty(text_type):
    written = ["2020-01-01", "0001-01-01 00:00:00", "9999-12-31", "0000-00-00", "soon"]
    times, unreadable = cells.times(pa.array(written, text_type), cells.detect_time_format(written))
    assert times.to_pylist() == [START, None, None, None, None]
    assert unreadable.tolist() == [False, False, False, False, True]
    assert cells.times(pa.array([-62135596800.0, 0]), None)[0].null_count == 1
    assert cells.ids(pa.array(["", "a"], text_type))[0].to_pylist() == [None, "a"]


@pytest.fixture(scope="module")
def bombed(spark, tmp_path_factory):
    """Forty days of praise for two items, with a day of lowest ratings for one, and stray times."""
    rows = [(n, "ab"[n % 2], 5 - n % 3 // 2, START + timedelta(n // 20)) for n in range(800)]
    rows += [(800 + n, "a", 1, START + timedelta(30)) for n in range(60)]
    rows += [(900, "c", 5, datetime(year, 1, 1, tzinfo=UTC)) for year in (2061,)]
    rows += [(900 + year, "b", 5, datetime(year, 1, 1, tzinfo=UTC)) for year in (1, 1970)]
    path = tmp_path_factory.mktemp("times") / "ratings.parquet"
    pq.write_table(
        pa.table(list(zip(*rows, strict=True)), ["user", "item", "rating", "time"]), path
    )
    return polarspark.read_ratings(spark, path), rows


def test_stray_times_hide_no_review_bomb(bombed):
    timeline = polarspark.polarization_over_time(bombed[0]).collect()
    assert [(row.item_id, row.period) for row in timeline if row.jumped] == [
        ("a", date(2020, 1, 31))
    ]
    assert sum(row.n_ratings for row in timeline) == len(bombed[1]) - 1  # but for the year 1


def test_a_stray_time_does_not_age_the_hotlist(bombed):
    ratings, rows = bombed
    likes = dict.fromkeys("abc", 0.0)
    for _, item, rating, time in (row for row in rows if row[3].year == 2020):
        likes[item] += max(rating - 3, 0) / 2 * 0.5 ** ((39 - (time - START).days) / 2)
    hotlist = polarspark.fit(ratings, "popular", half_life=2).recommend(3, users=[-1]).collect()
    assert {row.item_id: row.score * len(rows) for row in hotlist} == pytest.approx(likes)


@pytest.mark.parametrize(
    ("setting", "value", "column"),
    [
        ("spark.sql.session.timeZone", "Europe/Berlin", "DATE '2020-01-01'"),
        ("spark.sql.execution.arrow.useLargeVarTypes", "true", "'2020-01-01'"),
    ],
)
@pytest.mark.jvm
def test_no_setting_of_the_session_moves_a_date(spark, setting, value, column):
    if "Large" in setting and spark.version < "4":
        pytest.skip("the Arrow of Spark 3.5 cannot read large types back")
    before = spark.conf.get(setting)
    spark.conf.set(setting, value)
    try:
        frame = spark.sql(f"SELECT 'u' user_id, 'i' item_id, 4 rating, {column} time")
        read = polarspark.read_ratings(spark, frame).selectExpr("unix_seconds(timestamp)")
        assert read.collect()[0][0] == START.timestamp()
    finally:
        spark.conf.set(setting, before)
