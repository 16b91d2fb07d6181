"""How far a SQLite archive can still grow, and the reserve that it keeps for a full disk.

The reserve is free pages inside the database's own file, and a write-ahead log that has already
been as long as it needs to be. Unlike a file that is deleted in an emergency, which frees room for
whatever is filling the disk, no other program can take these.
"""

import resource
import shutil
from dataclasses import dataclass
from enum import IntEnum

from cutwatch.store.sql.database import Database

MB = 1 << 20
RESERVE_BYTES = 24 * MB
# SQLite begins its log again at 4 MB, or somewhat later if there are readers.
LOG_BYTES = 6 * MB
# For each shortage, the room at which it begins: a share of the disk, up to a size.
LOW = (0.15, 10_000 * MB)
NO_SAMPLES = (0.02, 200 * MB)
FILLER = "reserve_being_laid"


class Shortage(IntEnum):
    NONE = 0
    LOW = 1
    # Good cuts are archived without their raw samples.
    NO_SAMPLES = 2
    # What is left is for alarms.
    NO_CUTS = 3


@dataclass(frozen=True)
class Room:
    disk_bytes: int
    # On the disk, and in the file's own free pages.
    free_bytes: int
    spare_bytes: int

    @property
    def bytes(self) -> int:
        return self.free_bytes + self.spare_bytes

    @property
    def reserve_bytes(self) -> int:
        """The file holds from once to twice this in free pages."""
        return min(RESERVE_BYTES, self.disk_bytes // 10)

    def threshold(self, shortage: Shortage) -> int:
        """The room below which it begins."""
        if shortage == Shortage.NO_CUTS:
            return self.reserve_bytes // 2
        share, most = LOW if shortage == Shortage.LOW else NO_SAMPLES
        return 2 * self.reserve_bytes + min(round(share * self.disk_bytes), most)

    @property
    def shortage(self) -> Shortage:
        begun = (each for each in Shortage if each and self.bytes < self.threshold(each))
        return max(begun, default=Shortage.NONE)


def measure(database: Database) -> Room | None:
    """None for a database that is no file of this host's."""
    if database.file is None:
        return None
    with database.read() as connection:
        page, pages, spare = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_size", "page_count", "freelist_count")
        )
    disk, _, free = shutil.disk_usage(database.file)
    if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
        disk, free = min(disk, limit), min(free, max(limit - pages * page, 0))
    return Room(disk, free, spare * page)


def lay_reserve(database: Database, room: Room, *, log_too: bool = False) -> None:
    """Bring the reserve back to its size, if it is used up and the disk has room to spare.

    `log_too` is for a start, as SQLite deletes the log when the last connection closes.
    """
    log = min(LOG_BYTES, 2 * room.reserve_bytes) if log_too else 0
    wanted = 2 * room.reserve_bytes
    if room.spare_bytes >= room.reserve_bytes or room.bytes < wanted + max(log, 2 * MB):
        wanted = log if room.free_bytes > 2 * log else 0
    if not (wanted or log_too):
        return
    try:
        # In short transactions, so that no alarm waits for it.
        for size in filter(None, [log and min(log, wanted), *[MB] * ((wanted - log) // MB)]):
            with database.write() as connection:
                connection.exec_driver_sql(f"CREATE TABLE IF NOT EXISTS {FILLER} (zeros BLOB)")
                connection.exec_driver_sql(f"INSERT INTO {FILLER} VALUES (zeroblob({size}))")
            empty_log(database)
    finally:
        with database.write() as connection:
            # Some builds overwrite what is deleted, which would take as much room in the log.
            connection.exec_driver_sql("PRAGMA secure_delete = FAST")
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {FILLER}")


def empty_log(database: Database) -> None:
    """Copy the log into the file, so that it is used again from its start and need not grow."""
    with database.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
