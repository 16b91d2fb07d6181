"""Archive each alarm from the alarm topic, which begins its life or escalates it."""

from collections.abc import Callable

from cutwatch.model.alarm import Alarm
from cutwatch.model.names import check_name
from cutwatch.processors.agents.turns import in_turns
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.database import Database


def archive_alarm(
    database: Database, *arrived: Alarm, on_stored: Callable[[], None] = lambda: None
) -> None:
    """One that a job stored before it was published, or that comes again, changes nothing."""
    for alarm in arrived:
        check_name("machine", alarm.machine)
        check_name("alarm id", alarm.id)
    for turn in in_turns(arrived):
        with database.write() as connection:
            alarms.add_all(connection, turn)
        on_stored()
