"""Read a flood, and break it up. The caller holds the lock of `alarm_events`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.alarms.floods import in_groups
from cutwatch.alarms.life_cycle import SYSTEM, Standing, Status
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql.alarms import alarm_events, alarm_list
from cutwatch.store.sql.tables import alarms

_CHANGE = sa.update(alarms).where(alarms.c.id == sa.bindparam("which"))


def set_state(connection: sa.Connection, lead: str, status: Status) -> None:
    """For the alarm and all that are folded into it."""
    update = sa.update(alarms).where(alarm_list.in_flood(lead))
    until = status.shelved_until and status.shelved_until.astimezone(UTC)
    connection.execute(
        update.values(state=status.state, acknowledged=status.acknowledged, shelved_until=until)
    )


def set_apart(
    connection: sa.Connection, one: Standing, goes_along: Callable[[Alarm], bool], now: datetime
) -> Standing:
    """Make a flood of this alarm and those of its present one that go along. Returns its lead.

    If they include the present lead, the rest stand alone with their repeats; else they stay with
    it. All keep their state, and each that has another lead now gets an `unfolded` event.
    """
    lead = one.status.folded_into or one.alarm.id
    flood = alarm_list.flood_of(connection, lead)
    flood.sort(key=lambda each: (each.alarm.id != lead, each.alarm.id != one.alarm.id))
    along: list[Standing] = []
    rest: list[Standing] = []
    for each in flood:
        (along if each.alarm.id == one.alarm.id or goes_along(each.alarm) else rest).append(each)
    if not rest:
        return along[0]
    others = [rest] if rest[0].alarm.id == lead else in_groups(rest)
    regrouped = [each for group in (along, *others) for each in _as_flood(group)]
    was = {each.alarm.id: each for each in flood}
    changed = [each for each in regrouped if each != was[each.alarm.id]]
    connection.execute(_CHANGE, [_place(each) for each in changed])
    for each in changed:
        if each.status.folded_into != was[each.alarm.id].status.folded_into:
            alarm_events.record(connection, each, "unfolded", SYSTEM, None, now)
    return regrouped[0]


def _as_flood(group: Sequence[Standing]) -> list[Standing]:
    """The first leads."""
    lead, *members = group
    latest = max(each.alarm.detected for each in group)
    led = replace(lead.status, folded_into=None, count=len(group))
    folded = replace(lead.status, folded_into=lead.alarm.id, count=1)
    return [
        replace(lead, status=led, latest=latest),
        *(replace(each, status=folded) for each in members),
    ]


def _place(each: Standing) -> dict[str, object]:
    return {
        "which": each.alarm.id,
        "folded_into": each.status.folded_into,
        "count": each.status.count,
        "latest": each.latest.astimezone(UTC),
    }
