"""Take operator feedback that an alarm was true or false."""

import sqlalchemy as sa

from cutwatch.alarms.floods import repeats
from cutwatch.alarms.life_cycle import BLIND, StateError, acknowledge, check_author, clear
from cutwatch.jobs.cut_feedback import FeedbackOutcome, call_cut
from cutwatch.model.alarm import Alarm
from cutwatch.model.kinds import Change
from cutwatch.store.sql.alarms import alarm_list, feedback, floods
from cutwatch.store.sql.alarms.alarm_actions import act, no_other
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import cut_list

# After one of these, the end of a cut that was open may never be seen.
BREAKS = (*BLIND, "adapter_stopped", "monitor_lost", "not_watched")


def broke_off(connection: sa.Connection, alarm: Alarm) -> bool:
    """Whether the watch on its machine has been broken since. If not, its cut is still to come."""
    since = alarm_list.AlarmFilter(machines=[alarm.machine], kinds=BREAKS, since=alarm.time)
    return bool(alarm_list.page(connection, since, limit=1).alarms)


def call_alarm(connection: sa.Connection, alarm_id: str, call: Feedback) -> FeedbackOutcome:
    """A false alarm is cleared and a true one acknowledged, unless repeats are folded into it.

    Feedback is about this alarm alone. So a folded one leaves its flood, and a false one releases
    the alarms folded into it that would otherwise be hidden.
    """
    check_author(call.who, call.comment)
    alarm = alarm_list.get(connection, alarm_id).alarm
    if alarm.category != "cut":
        raise StateError(
            f"a {alarm.category} event is no verdict on a cut: acknowledge or clear it"
        )
    if not alarm.cut:
        feedback.record(connection, alarm.id, call)
        outcome = FeedbackOutcome("Noted. It arose outside a cut, so no references change.")
    elif cut_list.find(connection, alarm.cut):
        outcome = call_cut(connection, alarm.cut, call)
    elif broke_off(connection, alarm):
        feedback.record(connection, alarm.cut, call)
        outcome = FeedbackOutcome("Noted. Its cut was not seen to end, so no references change.")
    else:
        raise StateError("its cut is still running, or not archived yet; try again when it is")
    called = alarm_list.get(connection, alarm_id)
    if call.good and called.status.count > 1:
        called = floods.set_apart(connection, called, lambda each: repeats(each, alarm), call.time)
    status = called.status
    change: Change = "cleared" if call.good else "acknowledged"
    step = clear if call.good else acknowledge
    if status.count == 1 and step(status) != status:
        why = call.comment or ("a false alarm" if call.good else "a true alarm")
        act(connection, alarm_id, change, step, call.who, why, call.time, no_other)
    return outcome
