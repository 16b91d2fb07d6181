"""Each machine's open alarms in brief, without reading them all."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import RANK, Standing
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.tables import alarms


@dataclass(frozen=True)
class OpenAlarms:
    """A flood counts once."""

    raised: int
    acknowledged: int
    shelved: int
    # The one to look at first; None if all are shelved.
    first: Standing | None


def by_machine(connection: sa.Connection) -> dict[str, OpenAlarms]:
    kind = alarms.c["machine", "state", "severity", "category"]
    totals = (sa.func.count().label("total"), sa.func.max(alarms.c.number).label("newest"))
    only = alarm_list.AlarmFilter(states=alarm_list.OPEN, folded=False).conditions()
    groups = defaultdict(list)
    for row in connection.execute(sa.select(*kind, *totals).where(*only).group_by(*kind)):
        groups[row.machine].append(row)
    worst = (max(rows, key=_urgency) for rows in groups.values())
    numbers = [row.newest for row in worst if row.state != "shelved"]
    first = {
        each.alarm.machine: each
        for each in alarm_list.select(connection, alarms.c.number.in_(numbers))
    }
    return {
        machine: OpenAlarms(
            **{s: sum(row.total for row in rows if row.state == s) for s in alarm_list.OPEN},
            first=first.get(machine),
        )
        for machine, rows in groups.items()
    }


def _urgency(row: Any) -> tuple[int, ...]:
    # A lost link shows in the machine's state anyway, so it must hide no other alarm.
    waiting = -alarm_list.OPEN.index(row.state)
    return row.state != "shelved", row.category != "link", waiting, RANK[row.severity], row.newest
