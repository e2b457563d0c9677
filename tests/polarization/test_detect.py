import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

import polarspark
from polarspark.errors import InputError
from polarspark.io.scaled import scale_of
from polarspark.kernels.polarization.features import DEFAULT_FEATURES, default_features
from polarspark.kernels.polarization.measures import rival_measures
from polarspark.kernels.polarization.timeline import first_days
from polarspark.polarization.classifier import load_classifier
from polarspark.scale import Scale

COLUMNS = ["item_id", "n_ratings", "mean", "histogram", "gap", "polarization", "polarized"]


def by_item(frame):
    return pd.DataFrame(frame.collect(), columns=frame.columns).set_index("item_id").sort_index()


def random_ratings(scale, seed=0):
    rng = np.random.default_rng(seed)
    item = rng.geometric(0.2, 1500).clip(max=20)
    unit = rng.beta(*rng.uniform(0.2, 2, (2, 21))[:, item])
    steps = (scale.levels or 2001) - 1
    rating = scale.from_unit(np.round(unit * steps) / steps)
    return pd.DataFrame({"item_id": item, "rating": rating})


@pytest.mark.parametrize(
    "scale", [Scale(0, 1, 2), Scale(0.5, 5, 10), Scale(0, 100, 101), Scale(-0.3, 0.9)], ids=str
)
def test_equals_a_loop_over_items(spark, scale):
    ratings = random_ratings(scale)
    items = polarspark.detect_polarization(
        spark.createDataFrame(ratings), scale=(scale.low, scale.high)
    )
    assert items.columns == COLUMNS
    assert scale_of(items) == scale
    found = by_item(items)
    for item, values in ratings.groupby("item_id").rating:
        row, side = found.loc[item], (values - scale.midpoint).round(9)
        gap = (values[side > 0].mean() - values[side < 0].mean()) / scale.span
        assert row.histogram == scale.histogram(values).tolist()
        expected = len(values), values.mean(), np.nan_to_num(gap)
        assert (row.n_ratings, row["mean"], row.gap) == pytest.approx(expected, abs=1e-8)
        assert row.polarization == load_classifier().score(row.histogram)[0]
        assert row.polarized == (row.polarization >= 0.5 and len(values) >= 50)


def test_order_partitions_and_id_type_change_nothing(spark):
    ratings = random_ratings(Scale(-10, 10))
    shuffled = spark.createDataFrame(
        ratings.sample(frac=1, random_state=0).astype({"item_id": str})
    )
    first, second = (
        by_item(polarspark.detect_polarization(frame, resamples=10))
        for frame in (spark.createDataFrame(ratings), shuffled.repartition(3))
    )
    second.index = second.index.astype("int64")
    pd.testing.assert_frame_equal(first, second.sort_index(), check_exact=True)


def test_optional_columns_equal_the_kernels(spark):
    counts = np.random.default_rng(0).poisson(1.5, (30, 7)) ** 3.0
    counts[0] = [0, 9, 0, 0, 0, 0, 0]
    table = pd.DataFrame(counts, columns=list("1234567")).assign(item_id=range(30))
    with polarspark.workspace():
        options = {"measures": "all", "feature_columns": True, "min_ratings": 0}
        items = by_item(polarspark.score_histograms(spark.createDataFrame(table), **options))
    for name, measure in rival_measures(Scale(1, 7, 7)).items():
        np.testing.assert_allclose(items[name].astype(float), measure(counts), atol=1e-6)
    np.testing.assert_allclose(items[list(DEFAULT_FEATURES)], default_features(counts), atol=1e-12)
    assert items.polarized.equals(items.polarization >= 0.5)


def test_clicks_are_refused(spark):
    with pytest.raises(InputError, match="needs ratings"):
        polarspark.detect_polarization(spark.createDataFrame([(1, 2)], "user_id int, item_id int"))


def test_running_measures_equal_their_definitions(spark):
    rng = np.random.default_rng(0)
    seconds = 1_577_836_800 + rng.integers(0, 90, 200) * 86_400  # many share an instant
    ratings = pd.DataFrame(
        {"item_id": rng.integers(0, 2, 200), "rating": rng.integers(1, 6, 200), "time": seconds}
    )
    with polarspark.workspace():
        rows = polarspark.polarization_over_time(spark.createDataFrame(ratings), period="month")
        rows = rows.collect()
    assert sorted(str(row.period) for row in rows) == sorted([f"2020-0{m}-01" for m in "123"] * 2)
    ratings["month"] = pd.to_datetime(ratings.time, unit="s").dt.month
    for row in rows:
        so_far = ratings[(ratings.item_id == row.item_id) & (ratings.month <= row.period.month)]
        values = so_far.rating
        earlier_means = [values[so_far.time < time].mean() for time in so_far.time]
        deviation = (values - earlier_means).abs().sum() / len(values)
        found = row.running_mean, row.running_variance, row.running_deviation, row.running_kurtosis
        expected = values.mean(), values.var(ddof=0), deviation, kurtosis(values)
        assert found == pytest.approx(expected, abs=1e-6)
        own = values[so_far.month == row.period.month]
        scores = load_classifier().score([Scale(1, 5, 5).histogram(v) for v in (own, values)])
        assert [row.polarization, row.running_polarization] == scores.tolist()


@pytest.mark.parametrize("period", ["day", "week", "month", "quarter", "year"])
def test_periods_begin_where_pandas_says(period):
    days = np.random.default_rng(0).integers(-30_000, 30_000, 2000)
    expected = pd.to_datetime(days, unit="D").to_period(period[0].upper()).start_time
    assert (pd.to_datetime(first_days(days, period), unit="D") == expected).all()


@pytest.mark.smoke
def test_a_timeline_is_the_same_from_packed_ratings_and_from_rows(spark):
    rng = np.random.default_rng(1)
    times = [None if n % 9 == 0 else int(rng.integers(-(10**8), 10**9)) for n in range(900)]
    rows = [(f"i{n % 7}", float(rng.uniform(-10, 10)), time) for n, time in enumerate(times)]
    with polarspark.workspace():
        given = spark.createDataFrame(rows, "item_id string, rating double, time long")
        ratings = polarspark.read_ratings(spark, given)
        own, shuffled, untimed = (
            sorted(polarspark.polarization_over_time(each).collect())
            for each in (ratings, ratings.repartition(3), ratings.where("timestamp IS NULL"))
        )
    assert own == shuffled
    assert sum(row.n_ratings for row in own) == 800
    assert {(row.period.month, row.period.day) for row in own} == {(1, 1)}
    assert untimed == []
