import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from polarspark.errors import InputError
from polarspark.scale import Scale
from polarspark.storage.label_store import LabelStore, Vote

SCALE = Scale(0, 1, 2)
ITEMS = [("sure", [50, 50], 0.99), ("unsure", [84, 16], 0.52)]


@pytest.fixture
def store(tmp_path):
    store = LabelStore(tmp_path / "new folder" / "labels?.db", create=True)
    store.offer(ITEMS, SCALE)
    return store


def answer(store, rater, label):
    card = store.next_card(rater, raters=3)
    store.vote(card.key, rater, label)
    return card


def test_least_certain_first_until_three_have_voted(store):
    shown = [answer(store, rater, True).histogram for rater in "abcd"]
    assert shown == [[84, 16]] * 3 + [[50, 50]]
    assert store.next_card("d", raters=3) is None
    assert store.progress("a", raters=3) == (1, 1)


def test_a_tie_goes_to_one_more_rater(store):
    card = answer(store, "a", True)
    for rater, label in zip("bcd", (True, False, False), strict=True):
        store.vote(card.key, rater, label)
    assert store.next_card("e", raters=3) == card


def test_undo_takes_back_only_ones_own_latest_vote(store):
    answer(store, "a", True)
    latest = answer(store, "a", False)
    answer(store, "b", False)
    assert store.undo("a") == latest
    assert store.undo("c") is None
    assert store.votes() == [Vote("unsure", "a", True), Vote("unsure", "b", False)]


def test_a_new_queue_keeps_votes_and_reuses_no_key(store):
    answer(store, "a", True)
    on_an_open_page = store.next_card("a", raters=3)
    store.offer([("other", [1, 99], 0.1)], SCALE)
    assert not store.vote(on_an_open_page.key, "a", True)
    assert store.votes() == [Vote("unsure", "a", True)]
    with pytest.raises(InputError, match="1 to 5"):
        store.offer([], Scale(1, 5, 5))
    assert store.next_card("a", raters=3).histogram == [1, 99]


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 2", "Upgrade"), ("application_id = 0", "not a label")]
)
def test_other_databases_are_refused(store, change, message):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(f"PRAGMA {change}")
    with pytest.raises(InputError, match=message):
        LabelStore(store.path, create=True)


def test_another_kind_of_file_is_left_alone(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("item_id,label\n1,yes\n")
    with pytest.raises(InputError, match=r"labels\.csv"):
        LabelStore(path, create=True)
    assert path.read_text() == "item_id,label\n1,yes\n"


def test_format_1_still_opens():
    store = LabelStore(Path(__file__).parents[1] / "fixtures" / "labels-v1.db")
    assert store.scale() == Scale(1, 5, 5)
    assert store.votes() == [Vote("007", "a", True), Vote("007", "b", True), Vote("7", "a", False)]
    assert store.next_card("b", raters=3).histogram == [2, 8, 30, 45, 15]
