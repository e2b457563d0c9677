"""What a workspace keeps, and for how long."""

import threading
from pathlib import Path

import pytest

import polarspark
from polarspark.engine import runtime
from polarspark.io.ratings.reader import as_ratings
from polarspark.io.scaled import scale_of
from polarspark.scale import Scale


def test_a_dataframe_is_read_once_in_a_workspace(spark):
    rows = [(1, 1, 1.0), (1, 2, 5.0), (2, 1, 3.0)]
    given = spark.createDataFrame(rows, "user_id int, item_id int, rating double")
    with runtime.temporary():
        first = as_ratings(given)
        with polarspark.workspace():
            assert as_ratings(given) is first
        assert as_ratings(given, scale_of(first)) is first
        assert scale_of(as_ratings(given, Scale(0, 10))).high == 10
    assert as_ratings(given) is not first


@pytest.mark.jvm
def test_where_caching_is_refused_any_folder_serves_as_scratch(spark, tmp_path, monkeypatch):
    frame = spark.range(3)
    monkeypatch.setattr(type(frame), "persist", lambda *_: 1 / 0)
    with polarspark.workspace(str(tmp_path / "run [1]")):
        assert sorted(row.id for row in runtime.materialize(frame).collect()) == [0, 1, 2]
    assert list((tmp_path / "run [1]").iterdir())


@pytest.mark.jvm
def test_a_fit_that_ends_does_not_take_the_checkpoints_of_another(spark):
    has_started, first_has_ended, seen = threading.Event(), threading.Event(), []

    def second():
        with runtime.checkpoints(spark):
            has_started.set()
            first_has_ended.wait(60)
            seen.append(Path(spark.sparkContext.getCheckpointDir().removeprefix("file:")).is_dir())

    with runtime.checkpoints(spark):
        (thread := threading.Thread(target=second)).start()
        has_started.wait(0.3)
    first_has_ended.set()
    thread.join()
    assert seen == [True]
    assert spark.sparkContext.getCheckpointDir() is None
