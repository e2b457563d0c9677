"""The SQLite file in which the labelling page keeps its items and votes."""

from __future__ import annotations

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from polarspark.errors import InputError
from polarspark.scale import Scale

FORMAT_VERSION = 2
SQLITE_HEADER = b"SQLite format 3\0"
_APPLICATION_ID = 0x506F4C62

# An item is an id and a histogram together, since the histogram is all that a rater sees.
_ITEM_COLUMNS = """(
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    item_id TEXT NOT NULL,
    histogram TEXT NOT NULL,
    certainty REAL NOT NULL,
    UNIQUE (item_id, histogram)
)"""
_ITEM_INDEX = "CREATE INDEX items_in_order ON items (certainty, item_id)"

_SCHEMA = f"""
BEGIN;
CREATE TABLE scale (low REAL NOT NULL, high REAL NOT NULL, levels INTEGER);
CREATE TABLE items {_ITEM_COLUMNS};
{_ITEM_INDEX};
CREATE TABLE votes (
    sequence INTEGER PRIMARY KEY,
    key INTEGER NOT NULL REFERENCES items,
    rater TEXT NOT NULL,
    label INTEGER NOT NULL CHECK (label IN (0, 1)),
    UNIQUE (key, rater)
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# Format 1 allowed one histogram an id, and told two spellings of one name apart. If both spellings
# voted on an item, one keeps its old name, so that no vote is lost.
_FROM_FORMAT_1 = f"""
BEGIN IMMEDIATE;
CREATE TABLE new_items {_ITEM_COLUMNS};
UPDATE sqlite_sequence SET name = 'new_items' WHERE name = 'items';
INSERT INTO new_items SELECT key, item_id, rewritten(histogram), certainty FROM items;
DROP TABLE items;
ALTER TABLE new_items RENAME TO items;
{_ITEM_INDEX};
UPDATE OR IGNORE votes SET rater = rater_key(rater);
PRAGMA user_version = 2;
COMMIT;
"""

# Items that this rater has not seen, and that lack votes or are tied.
_OPEN_ITEMS = """
FROM items WHERE (
    SELECT total(rater = :rater) = 0 AND (count(*) < :raters OR 2 * total(label) = count(*))
    FROM votes WHERE votes.key = items.key
)
"""


class Card(NamedTuple):
    """All that a rater gets of an item."""

    key: int
    histogram: list[float]


class SeenItem(NamedTuple):
    """An item as it was when it was voted on."""

    item_id: str
    histogram: tuple[float, ...]


class Vote(NamedTuple):
    item: SeenItem
    rater: str
    label: bool


def rater_key(name: str) -> str:
    """One name, whatever its case and spacing, and however its accents were typed."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).lower()


class LabelStore:
    """Each call is one transaction, on disk before it returns, and safe from any thread.

    A store of an earlier format is read as it is. Call `upgrade` before voting in one.
    """

    def __init__(self, path: str | Path, create: bool = False) -> None:
        self.path = Path(path)
        if create and not (self.path.exists() and self.path.stat().st_size):
            self._create()
        with self._transaction() as db:
            application, version = db.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if application != _APPLICATION_ID:
            raise InputError(f"{path} is not a label store. Give --labels the name of a new file.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is a label store of format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade polarspark."
            )

    def upgrade(self) -> None:
        """Bring the file to today's format, wholly or not at all."""
        with self._transaction() as db:
            if db.execute("PRAGMA user_version").fetchone() == (1,):
                db.create_function("rater_key", 1, rater_key)
                db.create_function("rewritten", 1, lambda text: _as_json(json.loads(text)))
                db.executescript(_FROM_FORMAT_1)

    def offer(self, items: Iterable[tuple[str, Sequence[float], float]], scale: Scale) -> None:
        """Queue (item_id, histogram, polarization) rows. Items with votes stay as they were."""
        self.upgrade()
        rows = [(item, _as_json(counts), abs(score - 0.5)) for item, counts, score in items]
        with self._transaction() as db:
            db.execute("DELETE FROM items WHERE key NOT IN (SELECT key FROM votes)")
            earlier = db.execute(
                "SELECT * FROM scale WHERE EXISTS (SELECT 1 FROM votes)"
            ).fetchone()
            if earlier and Scale(*earlier) != scale:
                raise InputError(
                    f"{self.path} holds votes on ratings from {Scale(*earlier)}, but this input is "
                    f"{scale}. Give --labels the name of a new file."
                )
            db.execute("DELETE FROM scale")
            db.execute("INSERT INTO scale VALUES (:low, :high, :levels)", scale.to_dict())
            db.executemany("INSERT OR IGNORE INTO items VALUES (NULL, ?, ?, ?)", rows)

    def scale(self) -> Scale:
        with self._transaction() as db:
            row = db.execute("SELECT * FROM scale").fetchone()
        if row is None:
            raise InputError(f"{self.path} holds no items yet. Name some ratings with --input.")
        return Scale(*row)

    def next_card(self, rater: str, raters: int) -> Card | None:
        """The least certain item that still needs this rater's vote."""
        query = f"SELECT key, histogram {_OPEN_ITEMS} ORDER BY certainty, item_id LIMIT 1"
        with self._transaction() as db:
            return _card(db.execute(query, {"rater": rater, "raters": raters}).fetchone())

    def progress(self, rater: str, raters: int) -> tuple[int, int]:
        """How many items this rater has labelled, and how many are left for them."""
        query = f"SELECT (SELECT count(*) FROM votes WHERE rater = :rater), count(*) {_OPEN_ITEMS}"
        with self._transaction() as db:
            return db.execute(query, {"rater": rater, "raters": raters}).fetchone()

    def vote(self, key: int, rater: str, label: bool) -> bool:
        """Record a vote in place of this rater's earlier one. False if there is no such item."""
        query = "INSERT OR REPLACE INTO votes SELECT NULL, key, ?, ? FROM items WHERE key = ?"
        with self._transaction() as db:
            return db.execute(query, (rater, label, key)).rowcount > 0

    def latest(self, rater: str) -> int | None:
        """The key of the item on which this rater voted last."""
        query = "SELECT key FROM votes WHERE rater = ? ORDER BY sequence DESC LIMIT 1"
        with self._transaction() as db:
            row = db.execute(query, (rater,)).fetchone()
        return row and row[0]

    def undo(self, key: int, rater: str) -> Card | None:
        """Take back this rater's vote on an item, and return it. A repeat takes nothing more."""
        with self._transaction() as db:
            db.execute("DELETE FROM votes WHERE key = ? AND rater = ?", (key, rater))
            query = "SELECT key, histogram FROM items WHERE key = ?"
            return _card(db.execute(query, (key,)).fetchone())

    def votes(self) -> list[Vote]:
        query = """
            SELECT item_id, histogram, rater, label FROM votes JOIN items USING (key)
            ORDER BY sequence
        """
        with self._transaction() as db:
            return [
                Vote(SeenItem(item_id, tuple(json.loads(histogram))), rater, bool(label))
                for item_id, histogram, rater, label in db.execute(query)
            ]

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
        except OSError as error:
            raise InputError(
                f"Cannot create {self.path} ({error.strerror}). Give --labels another path."
            ) from None
        with self._transaction() as db:
            db.executescript(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=30)) as db, db:
                db.execute("PRAGMA synchronous = EXTRA")
                yield db
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use {self.path} as a label store: {error}. Check that the label job "
                "made it and that its disk has room, or give --labels the name of a new file."
            ) from None


def _as_json(counts: Iterable[float]) -> str:
    """Equal counts give equal text."""
    return json.dumps([float(count) for count in counts])


def _card(row: tuple[int, str] | None) -> Card | None:
    return Card(row[0], json.loads(row[1])) if row else None
