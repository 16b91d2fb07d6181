"""Take a person's word that an alarm was true or false."""

import sqlalchemy as sa

from cutwatch.jobs.verdicts import Outcome, call_cut
from cutwatch.method.life_cycle import StateError, check_author
from cutwatch.store import alarm_actions, alarm_list, cut_list, verdicts
from cutwatch.store.verdicts import Call


def call_alarm(connection: sa.Connection, alarm_id: str, call: Call) -> Outcome:
    """A false alarm is cleared and a true one acknowledged, unless it is one of a flood."""
    check_author(call.who, call.comment)
    standing = alarm_list.get(connection, alarm_id)
    alarm = standing.alarm
    if alarm.category != "cut":
        raise StateError(
            f"a {alarm.category} event is no verdict on a cut: acknowledge or clear it"
        )
    if not alarm.cut:
        verdicts.record(connection, alarm.id, call)
        outcome = Outcome("Noted. It arose outside a cut, so no references change.")
    elif cut_list.find(connection, alarm.cut):
        outcome = call_cut(connection, alarm.cut, call)
    else:
        raise StateError("its cut is still running, or not archived yet; try again when it is")
    if standing.status.count == 1 and not standing.status.folded_into:
        act = alarm_actions.clear if call.good else alarm_actions.acknowledge
        why = call.comment or ("a false alarm" if call.good else "a true alarm")
        act(connection, alarm.id, who=call.who, why=why, now=call.time)
    return outcome
