"""Take an alarm's last answer back, in the caller's `Database.write` transaction."""

from datetime import datetime

import sqlalchemy as sa

from cutwatch.alarms import life_cycle
from cutwatch.alarms.life_cycle import ANSWERS, ENDS, SYSTEM, AlarmEvent, Standing, StateError
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.alarms import alarm_actions, alarm_events, alarm_list, feedback


def undo(
    connection: sa.Connection, alarm_id: str, *, who: str, why: str | None = None, now: datetime
) -> Standing:
    """Put the alarm and its flood back as they stood. Undoing it again changes nothing.

    Raises StateError unless `refusal` is None.
    """
    alarm_events.lock(connection)
    lead = _lead(connection, alarm_id)
    steps = _steps(connection, lead)
    if steps and steps[-1].change == "undone":
        return lead
    if refused := refusal(connection, alarm_id):
        raise StateError(refused)
    return alarm_actions.act(
        connection,
        lead.alarm.id,
        "undone",
        lambda status: life_cycle.restore(status, steps[-2].status, now),
        who,
        why,
        now,
        alarm_actions.whole_flood,
    )


def refusal(connection: sa.Connection, alarm_id: str) -> str | None:
    """Why its last step cannot be undone, if it cannot."""
    lead = _lead(connection, alarm_id)
    steps, subject = _steps(connection, lead), feedback.subject_of(lead.alarm)
    if len(steps) < 2 or steps[-1].change not in ANSWERS or steps[-1].who == SYSTEM:
        return "the last that happened to this alarm was no person's answer"
    call = feedback.of(connection, [subject]).get(subject)
    if call and call.time >= steps[-1].time:
        return "it has been called true or false: call it the other way instead"
    if lead.status.state == "cleared" and _has_ended(connection, lead.alarm):
        return "its cause has gone since, so it stays cleared"
    return None


def _lead(connection: sa.Connection, alarm_id: str) -> Standing:
    own = alarm_list.get(connection, alarm_id)
    return alarm_list.get(connection, own.status.folded_into) if own.status.folded_into else own


def _steps(connection: sa.Connection, lead: Standing) -> list[AlarmEvent]:
    steps = alarm_events.concerning(connection, lead.alarm.id)
    return [each for each in steps if each.change not in ("commented", "unfolded")]


def _has_ended(connection: sa.Connection, alarm: Alarm) -> bool:
    kinds = [kind for kind, ended in ENDS.items() if alarm.kind in ended]
    later = alarm_list.AlarmFilter(machines=[alarm.machine], kinds=kinds, since=alarm.time)
    return bool(kinds and alarm_list.page(connection, later, limit=1).alarms)
