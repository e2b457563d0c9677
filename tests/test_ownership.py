"""The library as the README uses it, outside any workspace: a DataFrame means its rows."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest
from pyarrow import parquet
from pyspark.sql import functions as F

import polarspark
from polarspark import InputError
from polarspark.engine import array_sums, holding, runtime
from tests.planted import by_user
from tests.platforms.servers import ROOT

SMALL = {"rank": 4, "iterations": 2, "solver": "arrow"}
COLUMNS = "user_id long, item_id long, rating double"


def made_up(seed):
    random = np.random.default_rng(seed)
    rated = np.argwhere(random.random((40, 30)) < 0.4).tolist()
    return [(user, item, float(random.integers(1, 6))) for user, item in rated]


def write_csv(path, rows):
    path.write_text("user_id,item_id,rating\n" + "".join(f"{u},{i},{r}\n" for u, i, r in rows))


def rates_nothing_twice(lists, rows):
    return {(int(u), int(i)) for u, its in lists.items() for i in its}.isdisjoint(
        row[:2] for row in rows
    )


@pytest.fixture(scope="module")
def ratings(spark):
    return polarspark.read_ratings(spark, spark.createDataFrame(made_up(0), COLUMNS))


@pytest.fixture(scope="module")
def model(ratings):
    return polarspark.fit_als(ratings, **SMALL)


@pytest.mark.parametrize("in_workspace", [False, True])
def test_the_readmes_flow_reads_its_input_once(spark, tmp_path, in_workspace):
    log = tmp_path / "reads"

    def counting(batches):
        with log.open("a") as file:
            file.write("x")
        yield from batches

    source = spark.createDataFrame(made_up(0), COLUMNS).coalesce(1).mapInArrow(counting, COLUMNS)
    with polarspark.workspace() if in_workspace else nullcontext():
        ratings = source if in_workspace else polarspark.read_ratings(spark, source)
        items = polarspark.detect_polarization(ratings)
        model = polarspark.fit_als(polarspark.depolarize(ratings, items), **SMALL)
    assert model.recommend(k=3).count() == 120
    model.save(tmp_path / "model")
    assert log.read_text() == "x"


@pytest.mark.smoke
@pytest.mark.parametrize("on_a_cluster", [False, True])
def test_a_model_survives_the_loss_of_its_input(spark, tmp_path, monkeypatch, on_a_cluster):
    if on_a_cluster:
        monkeypatch.setattr(holding, "_can_checkpoint_locally", lambda _: False)
    path, scratch = tmp_path / "ratings.csv", str(tmp_path / "scratch")
    write_csv(path, made_up(0))
    model = polarspark.fit_als(spark.read.csv(str(path), header=True), scratch_dir=scratch, **SMALL)
    write_csv(path, made_up(1))
    lists = by_user(model.recommend(k=5))
    assert len(lists) == 40
    assert rates_nothing_twice(lists, made_up(0))
    path.unlink()
    model.save(tmp_path / "model")
    with polarspark.workspace(scratch):
        loaded = polarspark.load_model(spark, tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    assert by_user(loaded.recommend(k=5)) == lists


@pytest.mark.jvm
def test_with_no_place_for_a_copy_a_changed_input_is_refused(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(holding, "_can_checkpoint_locally", lambda _: False)
    write_csv(tmp_path / "ratings.csv", [(1, 1, 5), (1, 2, 1), (2, 1, 3)])
    ratings = polarspark.read_ratings(spark, tmp_path / "ratings.csv")
    ratings.release()  # as when an executor is lost
    assert ratings.count() == 3
    write_csv(tmp_path / "ratings.csv", [(1, 1, 1), (1, 2, 5), (2, 1, 3)])
    with pytest.raises(InputError, match="have changed since they were read"):
        polarspark.fit(ratings, "popular")


def test_a_union_is_checked_like_any_other_dataframe(spark, ratings):
    repeats = spark.createDataFrame([(77, 3, 1.0)] * 30 + [(78, 3, 99.0)], COLUMNS)
    with pytest.raises(InputError, match=r'99.*scale="1:5"'):
        polarspark.detect_polarization(ratings.union(repeats))
    item = polarspark.detect_polarization(ratings.union(repeats), scale="1:5").where("item_id = 3")
    expected = [rating for _, item_id, rating in made_up(0) if item_id == 3] + [1]
    assert item.select("n_ratings", "mean").first() == pytest.approx(
        (len(expected), np.mean(expected))
    )


def test_a_stated_scale_goes_with_the_ratings_and_not_with_what_is_derived(ratings):
    wide = polarspark.read_ratings(ratings.sparkSession, ratings, scale=(0, 10))
    assert polarspark.detect_polarization(wide).scale == polarspark.Scale(0, 10, 11)
    derived = wide.where("user_id > 0")
    assert not isinstance(derived, polarspark.Ratings)
    assert polarspark.fit(derived, "popular").histories.scale.high == 5
    assert polarspark.fit(derived, "popular", scale=wide.scale).histories.scale.high == 10


@pytest.mark.smoke
def test_folding_in_keeps_everyone(spark, model, tmp_path):
    before = by_user(model.recommend(k=5))
    rows = [(900, 1, 5.0), (900, 2, 4.0), (0, before[0][0], 1.0)]
    model.fold_in(spark.createDataFrame(rows, COLUMNS)).save(tmp_path / "model")
    loaded = polarspark.load_model(spark, tmp_path / "model")
    after = by_user(loaded.recommend(k=5))
    assert after.keys() == {900, *before}
    assert rates_nothing_twice(after, made_up(0) + rows)
    assert all(after[user] == before[user] for user in range(1, 40))
    numbered = loaded.histories.frame.orderBy("number").select("number", "key").collect()
    assert [row.number for row in numbered] == list(range(41))
    assert (np.diff(np.array([row.key % 2**64 for row in numbered], float)) > 0).all()


@pytest.mark.parametrize("is_of_the_first_release", [False, True])
def test_one_flipped_bit_in_the_histories_is_refused(
    spark, model, tmp_path, is_of_the_first_release
):
    saved = ROOT / "tests/fixtures/recommenders-v1/als"
    if not is_of_the_first_release:
        model.save(saved := tmp_path / "saved")
    copy = shutil.copytree(saved, tmp_path / "copy", ignore=shutil.ignore_patterns("*.crc"))
    part = max(copy.glob("histories/*.parquet"), key=lambda file: file.stat().st_size)
    data = bytearray(part.read_bytes())
    ratings = parquet.read_metadata(part).row_group(0).column(4)
    start = ratings.dictionary_page_offset or ratings.data_page_offset
    data[start + ratings.total_compressed_size // 2] ^= 1
    part.write_bytes(data)
    with pytest.raises(InputError, match="is damaged"):
        polarspark.load_model(spark, copy)


def test_k_and_top_k_are_one_keyword(model):
    assert polarspark.recommend_for_group(model, [1], k=2).count() == 2
    assert model.recommend(top_k=2, users=[1]).count() == 2
    with pytest.raises(InputError, match="Pass one of them"):
        model.recommend(2, top_k=3)


def test_the_executors_add_up_arrays_when_there_are_many_cores(spark, monkeypatch):
    monkeypatch.setattr(runtime, "parallelism", lambda _: array_sums.MAX_COPIES + 1)
    ones = np.arange(150_000.0).reshape(3, -1)
    numbers = spark.range(0, 10, 1, 3).select(F.col("id").alias("n"))
    total = array_sums.sum_of_arrays(
        numbers, lambda batches: (ones * batch["n"].to_numpy().sum() for batch in batches)
    )
    np.testing.assert_array_equal(total, 45 * ones)
