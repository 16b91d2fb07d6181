"""A machine's rework switch. It goes off by itself, so that none is forgotten overnight."""

from datetime import UTC, datetime, timedelta

from cutwatch.errors import InputError, NotFoundError
from cutwatch.jobs.recompute.publish import tell_monitors
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.choices import LONGEST_REWORK_MINUTES
from cutwatch.model.names import check_name
from cutwatch.settings import Settings
from cutwatch.store.sql.archive import changes, machines
from cutwatch.store.sql.database import Database


def switch_rework(
    settings: Settings, database: Database, machine: str, minutes: float, author: Author
) -> datetime | None:
    """On for so many minutes from now, or off with 0. Returns when it goes off, if it is on."""
    if not 0 <= minutes <= LONGEST_REWORK_MINUTES:
        raise InputError(f"rework may last {LONGEST_REWORK_MINUTES} minutes at most")
    until = author.time.astimezone(UTC) + timedelta(minutes=minutes) if minutes else None
    with database.write() as connection:
        if not (known := machines.lock(connection, check_name("machine", machine))):
            raise NotFoundError(f"the plant has no machine {machine[:40]!r}")
        if until or known.reworks_at(author.time):
            machines.change(connection, known.name, rework_until=until)
            kind = ChangeKind.REWORK_ON if until else ChangeKind.REWORK_OFF
            changes.record(connection, author, kind, known.name, minutes=minutes)
    tell_monitors(settings, database)
    return until
