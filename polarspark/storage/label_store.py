"""The SQLite file in which the labelling page keeps its items and votes."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from polarspark.errors import InputError
from polarspark.scale import Scale

FORMAT_VERSION = 1
SQLITE_HEADER = b"SQLite format 3\0"
_APPLICATION_ID = 0x506F4C62

_SCHEMA = f"""
BEGIN;
CREATE TABLE scale (low REAL NOT NULL, high REAL NOT NULL, levels INTEGER);
CREATE TABLE items (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    item_id TEXT NOT NULL UNIQUE,
    histogram TEXT NOT NULL,
    certainty REAL NOT NULL
);
CREATE INDEX items_in_order ON items (certainty, item_id);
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


class Vote(NamedTuple):
    item_id: str
    rater: str
    label: bool


class LabelStore:
    """Each call is one transaction, on disk before it returns, and safe from any thread."""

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

    def offer(self, items: Iterable[tuple[str, Sequence[float], float]], scale: Scale) -> None:
        """Queue (item_id, histogram, polarization) rows. Items with votes stay as they were."""
        rows = [(item, json.dumps(list(counts)), abs(score - 0.5)) for item, counts, score in items]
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

    def undo(self, rater: str) -> Card | None:
        """Take back this rater's latest vote, and return its item."""
        with self._transaction() as db:
            latest = db.execute(
                "SELECT key, histogram FROM votes JOIN items USING (key) WHERE rater = ? "
                "ORDER BY sequence DESC LIMIT 1",
                (rater,),
            ).fetchone()
            if latest:
                db.execute("DELETE FROM votes WHERE key = ? AND rater = ?", (latest[0], rater))
        return _card(latest)

    def votes(self) -> list[Vote]:
        query = "SELECT item_id, rater, label FROM votes JOIN items USING (key) ORDER BY sequence"
        with self._transaction() as db:
            return [Vote(item, rater, bool(label)) for item, rater, label in db.execute(query)]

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


def _card(row: tuple[int, str] | None) -> Card | None:
    return Card(row[0], json.loads(row[1])) if row else None
