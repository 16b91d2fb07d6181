"""Archive each alarm from the alarm topic, which begins its life or escalates it."""

from collections.abc import Callable

from cutwatch.method.records import Alarm, check_name
from cutwatch.store import alarms
from cutwatch.store.database import Database


def archive_alarm(
    database: Database, alarm: Alarm, on_stored: Callable[[], None] = lambda: None
) -> None:
    """One that a job stored before it was published, or that comes again, changes nothing."""
    check_name("machine", alarm.machine)
    check_name("alarm id", alarm.id)
    with database.write() as connection:
        alarms.add(connection, alarm)
    on_stored()
