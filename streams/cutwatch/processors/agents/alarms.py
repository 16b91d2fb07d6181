"""Archive each alarm from the alarm topic, which begins its life or escalates it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from cutwatch.model.alarm import Alarm
from cutwatch.model.names import check_name
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.database import Database


def archive_alarm(
    database: Database, *arrived: Alarm, on_stored: Callable[[], None] = lambda: None
) -> None:
    """One that a job stored before it was published, or that comes again, changes nothing."""
    for alarm in arrived:
        check_name("machine", alarm.machine)
        check_name("alarm id", alarm.id)
    for turn in _in_turns(arrived):
        with database.write() as connection:
            alarms.add_all(connection, turn)
        on_stored()


def _in_turns(arrived: Iterable[Alarm]) -> Iterable[list[Alarm]]:
    """Every machine's first, then every machine's second: none depends on another machine's."""
    turns: defaultdict[int, list[Alarm]] = defaultdict(list)
    taken: Counter[str] = Counter()
    for alarm in arrived:
        turns[taken[alarm.machine]].append(alarm)
        taken[alarm.machine] += 1
    return turns.values()
