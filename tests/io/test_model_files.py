import json
import shutil

import numpy as np
import pytest

import polarspark
from polarspark import InputError
from polarspark.storage import model_files
from tests.planted import by_user
from tests.platforms.servers import ROOT

STORED = ROOT / "tests/fixtures/recommenders-v1"


@pytest.fixture
def saved(tmp_path):
    model_files.save_model(None, tmp_path / "m", "test", {"rank": 2}, {"x": np.arange(900)})
    return tmp_path / "m"


def edit(saved, **changes):
    description = saved / "model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | changes))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda m: edit(m, format_version=2), "from a newer polarspark"),
        (lambda m: edit(m, kind="other"), "holds a other model"),
        (lambda m: edit(m, settings={"rank": 3}), "is damaged"),
        (lambda m: (m / "model.json").write_text("[]"), "is damaged"),
        (lambda m: (m / "arrays.npz").write_bytes(b"PK"), "is damaged"),
        (lambda m: (m / "arrays.npz").unlink(), "is damaged"),
        (shutil.rmtree, "no model at"),
    ],
)
def test_a_harmed_model_is_refused_by_name(saved, harm, message):
    harm(saved)
    with pytest.raises(InputError, match=message) as refusal:
        model_files.load_model(None, saved, "test")
    assert str(saved) in str(refusal.value)


def test_saving_replaces_nothing(saved):
    with pytest.raises(InputError, match="already exists"):
        model_files.save_model(None, saved, "test", {}, {})


@pytest.mark.parametrize("name", ["als", "popular", "item-knn", "user-knn", "content", "ease"])
def test_recommenders_of_format_version_1_still_open(spark, name):
    expected = json.loads((STORED / "lists.json").read_text())[name]
    assert by_user(polarspark.load_model(spark, STORED / name).recommend(3)) == expected


@pytest.mark.parametrize("name", ["softened-with-camps", "counts-with-taste"])
def test_recommenders_of_format_version_2_still_open(spark, name):
    folder = STORED.with_name("recommenders-v2")
    expected = json.loads((folder / "lists.json").read_text())[name]
    lists = polarspark.bridge(polarspark.load_model(spark, folder / name), 4, discovery=0.5)
    found = by_user(lists, "item_id", "opposite")
    assert {user: list(map(list, found[user])) for user in expected} == expected


def test_a_recommender_without_its_ratings_is_refused(spark, tmp_path):
    shutil.copytree(STORED / "als", tmp_path / "m")
    max(tmp_path.glob("m/histories/*.parquet"), key=lambda file: file.stat().st_size).unlink()
    with pytest.raises(InputError, match="is damaged"):
        polarspark.load_model(spark, tmp_path / "m")


def test_a_model_is_private_and_a_failed_save_leaves_nothing(saved, tmp_path):
    def fail(folder):
        assert not (folder / "model.json").exists()
        (folder / "half").write_bytes(b"")
        raise OSError("No space left")

    with pytest.raises(OSError, match="No space left"):
        model_files.save_model(None, tmp_path / "failed", "test", {}, {}, write_tables=fail)
    assert list(tmp_path.iterdir()) == [saved]
    assert saved.stat().st_mode & 0o077 == 0
