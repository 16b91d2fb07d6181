"""Which files of a watched folder have been taken. It outlives the adapter."""

import sqlite3
from dataclasses import astuple, dataclass
from pathlib import Path

FILE = Path("adapters/taken.sqlite")


@dataclass(frozen=True)
class Taken:
    size: int
    modified_ns: int
    digest: str
    rows: int


class Ledger:
    """Each entry is on disk when `add` returns. For one thread at a time."""

    def __init__(self, home: Path, machine: str) -> None:
        (home / FILE).parent.mkdir(parents=True, exist_ok=True)
        self._machine = machine
        self._sql = sqlite3.connect(home / FILE, isolation_level=None, check_same_thread=False)
        self._sql.executescript(
            """
            CREATE TABLE IF NOT EXISTS taken (
                machine TEXT, name BLOB,
                size INTEGER, modified_ns INTEGER, digest TEXT, rows INTEGER
            );
            CREATE INDEX IF NOT EXISTS by_name ON taken (machine, name);
            CREATE INDEX IF NOT EXISTS by_digest ON taken (machine, digest);
            """
        )

    def latest(self, name: bytes) -> Taken | None:
        """The last version of that file that was published."""
        row = self._sql.execute(
            "SELECT size, modified_ns, digest, rows FROM taken "
            "WHERE machine = ? AND name = ? ORDER BY rowid DESC",
            (self._machine, name),
        ).fetchone()
        return Taken(*row) if row else None

    def rows_of(self, digest: str) -> int | None:
        """If this content was published, under whatever name."""
        query = "SELECT max(rows) FROM taken WHERE machine = ? AND digest = ?"
        rows: int | None = self._sql.execute(query, (self._machine, digest)).fetchone()[0]
        return rows

    def add(self, name: bytes, taken: Taken) -> None:
        self._sql.execute(
            "INSERT INTO taken VALUES (?, ?, ?, ?, ?, ?)", (self._machine, name, *astuple(taken))
        )

    def close(self) -> None:
        self._sql.close()
