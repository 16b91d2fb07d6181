"""Which files of a watched folder have been taken. It outlives the adapter."""

import logging
import sqlite3
from contextlib import closing, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from cutwatch.model.names import derive_id

log = logging.getLogger(__name__)

FILE = Path("adapters/taken.sqlite")
TABLE = """
CREATE TABLE IF NOT EXISTS taken (
    machine TEXT, name BLOB, size INTEGER, modified_ns INTEGER, digest TEXT, rows INTEGER
);
CREATE INDEX IF NOT EXISTS by_name ON taken (machine, name);
CREATE INDEX IF NOT EXISTS by_digest ON taken (machine, digest);
"""


@dataclass(frozen=True)
class Taken:
    size: int
    modified_ns: int
    digest: str
    rows: int


class TakenFiles:
    """What `add` cannot put on disk, as that is full, it keeps in memory. For one thread at a time.

    A restart then takes those files again, which gives the same ids.
    """

    def __init__(self, home: Path, machine: str) -> None:
        self._path, self._machine = home / FILE, machine
        self._unsaved: list[tuple[bytes, Taken]] = []

    def latest(self, name: bytes) -> Taken | None:
        """The last version of that file that was published."""
        if own := [taken for each, taken in self._unsaved if each == name]:
            return own[-1]
        query = "SELECT size, modified_ns, digest, rows FROM taken WHERE machine = ? AND name = ?"
        row = self._first(f"{query} ORDER BY rowid DESC", name)
        return Taken(*row) if row else None

    def rows_of(self, digest: str) -> int | None:
        """If this content was published, under whatever name."""
        row = self._first("SELECT max(rows) FROM taken WHERE machine = ? AND digest = ?", digest)
        counts = [taken.rows for _, taken in self._unsaved if taken.digest == digest]
        return max([*counts, *(each for each in row or () if each is not None)], default=None)

    def add(self, name: bytes, taken: Taken) -> None:
        self._unsaved.append((name, taken))
        rows = [(self._machine, each, *astuple(version)) for each, version in self._unsaved]
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path)) as sql, sql:
                sql.executescript(TABLE)
                sql.executemany("INSERT INTO taken VALUES (?, ?, ?, ?, ?, ?)", rows)
        except (OSError, sqlite3.OperationalError) as error:
            if len(rows) == 1:
                log.warning("%s: %s; a restart would take some files again", self._path, error)
        else:
            self._unsaved.clear()

    @property
    def folder_is_lost(self) -> bool:
        """Whether the last event about the folder was `signal_lost`."""
        return self._mark.exists()

    def note_folder(self, *, lost: bool) -> None:
        # An empty file, as a full disk still has room for one.
        with suppress(OSError):
            if lost:
                self._mark.parent.mkdir(parents=True, exist_ok=True)
                self._mark.touch()
            else:
                self._mark.unlink()

    @property
    def _mark(self) -> Path:
        return self._path.with_name(f"{derive_id(self._machine)}.lost")

    def _first(self, query: str, value: object) -> Any:
        if not self._path.exists():
            return None
        with closing(sqlite3.connect(self._path)) as sql:
            if not sql.execute("PRAGMA table_info(taken)").fetchone():
                return None
            return sql.execute(query, (self._machine, value)).fetchone()
