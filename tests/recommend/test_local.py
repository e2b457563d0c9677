"""Single lists without Spark, against the batch's."""

import shutil
import subprocess
import sys

import pytest

import polarspark
from polarspark import InputError
from tests.planted import by_user
from tests.platforms.servers import ROOT
from tests.recommend.test_conformance import VARIANTS


@pytest.fixture(scope="module")
def ratings_of(world):
    given = {}
    for user, item, rating in world[0].collect():
        given.setdefault(user, {})[item] = rating
    return given


def assert_same_lists(local, lists, ratings_of, **options):
    """A score's last bits depend on the size of the block, so items that tie may swap."""
    swapped = 0
    for user, rows in by_user(lists, "item_id", "score", *{"opposite"} & {*lists.columns}).items():
        listed = local.recommend(ratings_of[user], 5, user_id=user, **options)
        assert [each.score for each in listed] == pytest.approx([row[1] for row in rows], abs=1e-5)
        assert [each.opposite for each in listed] == [row[2:] == (True,) for row in rows]
        swapped += [each.item_id for each in listed] != [row[0] for row in rows]
    assert swapped <= 1


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_model_gives_the_batchs_lists(fitted, ratings_of, variant):
    name, options = VARIANTS[variant]
    model = fitted(name, **options)
    assert_same_lists(model.to_local(), model.recommend(5), ratings_of)


@pytest.mark.parametrize("outside", ["camps", "taste", "genres"])
def test_so_does_the_dial_from_two_files(fitted, ratings_of, outside, tmp_path):
    model = polarspark.add_dial(fitted("als"), outside=outside, discovery=0.35)
    model.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "model/histories")
    local = polarspark.load_local_model(tmp_path / "model")
    assert_same_lists(local, polarspark.bridge(model, 5, discovery=0.35), ratings_of)
    options = {"discovery": 0.6, "block": [1, 2], "allow": range(60), "diversify": "attributes"}
    assert_same_lists(local, polarspark.bridge(model, 5, **options), ratings_of, **options)


def test_it_softens_as_the_batch_does(spark, world, ratings_of, caplog):
    table = spark.createDataFrame([(3, 1.0)], ["user_id", "discovery"])
    items = polarspark.detect_polarization(world[0])
    softened = polarspark.depolarize(world[0], items, discovery=0.7, discovery_table=table)
    model = polarspark.fit_als(softened, rank=4, iterations=1)
    local = model.to_local()
    assert_same_lists(local, model.recommend(5), ratings_of)
    own, turned = (local.recommend(ratings_of[3], user_id=3, discovery=d) for d in (None, 0.1))
    assert own != turned
    assert "has no dial" in caplog.text


def test_a_label_sets_the_side(spark, fitted):
    labels = spark.createDataFrame([(1, "L"), (2, "R")], ["item_id", "label"])
    local = polarspark.add_dial(fitted("als"), item_labels=labels, discovery=1).to_local()
    opposite = {side: local.recommend({}, 1, label=side)[0].item_id for side in "LR"}
    assert opposite == {"L": 2, "R": 1}


def test_explanations_and_ids_of_any_form(fitted, ratings_of):
    model, local = fitted("als"), fitted("als").to_local()
    [[reasons]] = by_user(model.recommend(1, users=[1], explain=True), "explanation")[1]
    as_text = {f"{item}.0": rating for item, rating in ratings_of[1].items()} | {"unknown": 5}
    [listed] = local.recommend(as_text, 1, explain=True, allow=local.item_set(range(99)))
    assert listed.explanation == [(item, pytest.approx(part, abs=1e-5)) for item, part in reasons]
    assert [each.item_id for each in local.recommend({}, 5)] == by_user(
        model.recommend(5, users=[-1])
    )[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ratings": {1: 6}}, "not on the model's scale"),
        ({"ratings": {1: float("nan")}}, "not on the model's scale"),
        ({"ratings": [1, 2]}, "must map each item to a number"),
        ({"ratings": {}, "discovery": 30}, "discovery="),
        ({"ratings": {}, "discovery": 0.3}, "has no dial"),
        ({"ratings": {}, "k": 0}, "top_k="),
    ],
)
def test_a_bad_request_is_refused(fitted, arguments, message):
    with pytest.raises(InputError, match=message):
        fitted("als").to_local().recommend(**arguments)


def test_it_needs_no_pyspark(fitted, tmp_path):
    polarspark.add_dial(fitted("als")).to_local().save(tmp_path / "model")
    script = (
        "import sys; sys.modules['pyspark'] = None; import polarspark; "
        "model = polarspark.load_local_model(sys.argv[1]); "
        "listed = model.recommend(ratings={1: 5, 3: 1, 4: 5, 6: 1}, k=10, discovery=0.3); "
        "print(len(listed), sum(each.opposite for each in listed))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).split() == ["10", "3"]
    with pytest.raises(InputError, match="saved without its users' ratings"):
        polarspark.load_model(fitted("als").spark, tmp_path / "model")
