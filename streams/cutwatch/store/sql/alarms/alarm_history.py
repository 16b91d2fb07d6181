"""One alarm's history: its own steps, the answers to floods that it was in, and feedback."""

import heapq
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import AlarmEvent, Standing
from cutwatch.model.names import derive_id
from cutwatch.store.sql.alarms import alarm_events, alarm_list, feedback
from cutwatch.store.sql.alarms.feedback import Feedback


def history(connection: sa.Connection, alarm_id: str) -> list[AlarmEvent]:
    """Oldest first. Raises NoSuchAlarmError."""
    standing = alarm_list.get(connection, alarm_id)
    steps = alarm_events.concerning(connection, alarm_id)
    given = feedback.all_of(connection, feedback.subject_of(standing.alarm))
    # Feedback comes before the step that it caused, which has the same time.
    return list(_as_events(standing, heapq.merge(given, steps, key=lambda each: each.time)))


def _as_events(
    standing: Standing, entries: Iterable[Feedback | AlarmEvent]
) -> Iterator[AlarmEvent]:
    status = standing.status
    for entry in entries:
        if isinstance(entry, AlarmEvent):
            status = entry.status
            yield entry
        else:
            yield AlarmEvent(
                id=derive_id(standing.alarm.id, entry.good, entry.who, entry.time.timestamp()),
                change="called_false" if entry.good else "called_true",
                time=entry.time,
                who=entry.who,
                why=entry.comment,
                status=status,
                alarm=standing.alarm,
            )
