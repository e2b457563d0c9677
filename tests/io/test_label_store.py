import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from polarspark.errors import InputError
from polarspark.scale import Scale
from polarspark.storage.label_store import LabelStore, SeenItem, Vote, rater_key

SCALE = Scale(0, 1, 2)
ITEMS = [("sure", [50, 50], 0.99), ("unsure", [84, 16], 0.52)]
UNSURE = SeenItem("unsure", (84, 16))
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "labels-v1.db"
DIVIDED, LIKED = SeenItem("007", (40, 8, 4, 8, 40)), SeenItem("7", (2, 8, 30, 45, 15))
OLD_VOTES = [Vote(DIVIDED, "a", True), Vote(DIVIDED, "b", True), Vote(LIKED, "a", False)]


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
    assert (store.latest("a"), store.latest("c")) == (latest.key, None)
    assert [store.undo(latest.key, "a") for _ in range(2)] == [latest, latest]
    assert store.votes() == [Vote(UNSURE, "a", True), Vote(UNSURE, "b", False)]


def test_a_new_queue_keeps_votes_and_reuses_no_key(store):
    answer(store, "a", True)
    on_an_open_page = store.next_card("a", raters=3)
    store.offer([("other", [1, 99], 0.1)], SCALE)
    assert not store.vote(on_an_open_page.key, "a", True)
    assert store.votes() == [Vote(UNSURE, "a", True)]
    with pytest.raises(InputError, match="1 to 5"):
        store.offer([], Scale(1, 5, 5))
    assert store.next_card("a", raters=3).histogram == [1, 99]


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 3", "Upgrade"), ("application_id = 0", "not a label")]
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


def test_votes_stay_with_the_histogram_that_was_seen(store):
    answer(store, "a", True)
    store.offer([("unsure", [84.0, 16.0], 0.52), ("unsure", [3, 97], 0.1)], SCALE)
    assert store.progress("a", raters=3) == (1, 1)
    answer(store, "a", False)
    assert store.votes() == [Vote(UNSURE, "a", True), Vote(SeenItem("unsure", (3, 97)), "a", False)]


def test_a_name_is_one_however_it_was_typed():
    assert rater_key(" ZOE\u0308  b") == rater_key("Zo\u00eb B") != rater_key("Zoe B")


def test_format_1_is_read_without_being_changed():
    before, store = FORMAT_1.read_bytes(), LabelStore(FORMAT_1)
    assert store.scale() == Scale(1, 5, 5)
    assert store.votes() == OLD_VOTES
    assert store.next_card("b", raters=3).histogram == [2, 8, 30, 45, 15]
    assert FORMAT_1.read_bytes() == before


def test_format_1_is_upgraded_whole(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        spellings = [(1, "e\u0301"), (2, "e\u0301"), (2, "\u00e9")]
        db.executemany("INSERT INTO votes VALUES (NULL, ?, ?, 1)", spellings)
        db.execute("UPDATE sqlite_sequence SET seq = 40")  # as after a queue was replaced
    store = LabelStore(path)
    store.offer([(*DIVIDED, 0.9), ("007", [1, 1, 1, 9, 9], 0.5)], Scale(1, 5, 5))
    merged = [
        Vote(DIVIDED, "\u00e9", True),
        Vote(LIKED, "e\u0301", True),
        Vote(LIKED, "\u00e9", True),
    ]
    assert LabelStore(path).votes() == [*OLD_VOTES, *merged]
    assert store.progress("a", raters=9) == (2, 1)
    card = store.next_card("a", raters=9)
    assert card.histogram == [1, 1, 1, 9, 9]
    assert card.key > 40


def test_a_failed_upgrade_leaves_the_old_store(tmp_path, monkeypatch):
    store = LabelStore(shutil.copy(FORMAT_1, tmp_path))
    monkeypatch.setattr("polarspark.storage.label_store.rater_key", lambda name: 1 / 0)
    with pytest.raises(InputError):
        store.upgrade()
    assert store.path.read_bytes() == FORMAT_1.read_bytes()
