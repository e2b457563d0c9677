from pathlib import Path

import pytest

import polarspark
from polarspark.errors import InputError
from polarspark.polarization.labels import load_labels, store_at

VOTES = [("007", True), ("007", True), ("7", False)]


def votes_in(spark, path):
    with polarspark.workspace():
        return sorted(map(tuple, load_labels(spark, path).frame.collect()))


@pytest.mark.parametrize(
    "text",
    [
        "007,1\n007,1.0\n7,0E+00\n8,n/a\n",
        "Item ID;Label;Rater\n007;Yes;a\n007;TRUE;a\n007; y ;b\n7;no;\n8;;a\n",
        '{"item_id": "007", "label": true}\n' * 2 + '{"item_id": "7", "label": false}\n',
    ],
)
def test_labels_as_people_write_them(spark, tmp_path, text):
    (tmp_path / "labels").write_text(text)
    assert votes_in(spark, tmp_path / "labels") == VOTES


def test_a_store_is_told_from_its_contents(spark, tmp_path):
    (tmp_path / "labels.db").write_text("007,yes\n")
    assert store_at(spark, tmp_path / "labels.db") is None
    assert (
        len(store_at(spark, Path(__file__).parents[1] / "fixtures" / "labels-v1.db").votes()) == 3
    )


def test_other_words_are_named(spark, tmp_path):
    (tmp_path / "labels.csv").write_text("item_id,label\n1,yes\n2,maybe\n")
    with pytest.raises(InputError, match=r"maybe.*yes/no"):
        votes_in(spark, tmp_path / "labels.csv")
