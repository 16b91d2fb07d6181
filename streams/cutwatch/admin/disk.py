"""Watch the disk under a SQLite archive: keep its reserve, and tell when room runs short."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from cutwatch.admin.doctor.diagnosis import Diagnosis
from cutwatch.errors import ServerError
from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.room import LOG_BYTES, MB, Room, Shortage, empty_log, lay_reserve, measure
from cutwatch.telemetry import clock, metrics

log = logging.getLogger(__name__)

# Often, as another program can fill a disk in seconds.
WATCH_S = 0.5
# What an event about the plant as a whole gives as its machine.
PLANT = "cutwatch"
# A shortage is over only with this much more room than it began at, so that it cannot flap.
RECOVERY = 1.2
KINDS = {Shortage.NONE: "disk_ok", Shortage.LOW: "disk_low", Shortage.NO_SAMPLES: "disk_full"}
MEANINGS = {
    Shortage.NONE: "",
    Shortage.LOW: ": the disk will soon be full",
    Shortage.NO_SAMPLES: ": the disk is full, so good cuts are archived without their samples, "
    "and soon no cuts will be",
    Shortage.NO_CUTS: ": the disk is full, so no cuts are archived, and what is left is for alarms",
}
ADVICE = "Free some room on it, or keep less: see [retention] in cutwatch.toml."


def describe(room: Room) -> str:
    return f"the archive has room for {room.bytes / MB:,.0f} MB more{MEANINGS[room.shortage]}"


def disk_findings(database: Database) -> Iterator[Diagnosis]:
    if not (room := measure(database)):
        return
    if room.shortage >= Shortage.NO_SAMPLES:
        yield Diagnosis("problem", "disk", describe(room), ADVICE)
    elif room.shortage:
        yield Diagnosis("warning", "disk", describe(room), ADVICE)
    else:
        yield Diagnosis("ok", "disk", describe(room))


class DiskWatch:
    """Raises one event when a shortage begins or grows, and one when it is over."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._told = _last_told(database)
        self._log_laid = False
        self.room = measure(database)

    def review(self) -> None:
        if not (room := measure(self._database)):
            return
        self.room = room
        if room.free_bytes < LOG_BYTES:
            empty_log(self._database)
        shortage = min(room.shortage, Shortage.NO_SAMPLES)
        eased = self._told and room.bytes > RECOVERY * room.threshold(self._told)
        if shortage > self._told or eased:
            self._tell(shortage, room)
        lay_reserve(self._database, room, log_too=not self._log_laid)
        self._log_laid = True

    def _tell(self, shortage: Shortage, room: Room) -> None:
        now, kind = clock.now(), KINDS[shortage]
        event = Alarm(
            id=derive_id(PLANT, kind, now),
            machine=PLANT,
            category="link",
            kind=kind,
            severity="warning" if shortage else "info",
            message=describe(room),
            time=now,
            detected=now,
            value=float(room.bytes),
        )
        with self._database.write() as connection:
            alarms.add(connection, event, unsent=True)
        log.warning("%s", event.message)
        self._told = shortage


@contextmanager
def watching_disk(database: Database) -> Iterator[None]:
    """For the length of the block, which begins with the reserve laid."""
    watch, stop, reported = DiskWatch(database), threading.Event(), None

    def review() -> None:
        nonlocal reported
        try:
            watch.review()
            reported = None
        except (ServerError, OSError) as error:
            if str(error) != reported:
                log.warning("the archive's disk cannot be looked after: %s", error)
            reported = str(error)

    def keep_reviewing() -> None:
        while not stop.wait(WATCH_S):
            review()

    if not (first := watch.room):
        yield
        return
    review()
    thread = threading.Thread(target=keep_reviewing, name="disk", daemon=True)
    thread.start()
    readings: dict[metrics.Reading, Callable[[], metrics.Values]] = {
        metrics.DISK_ROOM: lambda: (watch.room or first).bytes,
        metrics.DISK_SHORTAGE: lambda: (watch.room or first).shortage,
    }
    try:
        with metrics.reading(readings):
            yield
    finally:
        stop.set()
        thread.join()


def _last_told(database: Database) -> Shortage:
    """So that a restart neither repeats a warning nor leaves it open."""
    row = tables.alarms.c
    query = sa.select(row.kind).where(row.machine == PLANT, row.kind.in_(KINDS.values()))
    with database.read() as connection:
        kind = connection.scalar(query.order_by(row.number.desc()).limit(1))
    return next((each for each in KINDS if KINDS[each] == kind), Shortage.NONE)
