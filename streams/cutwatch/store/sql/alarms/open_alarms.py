"""Each machine's open alarms in brief, without reading them all."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import Standing
from cutwatch.alarms.urgency import most_urgent
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.tables import alarms


@dataclass(frozen=True)
class OpenAlarms:
    """A flood counts once."""

    raised: int
    acknowledged: int
    shelved: int
    # The most urgent; None if all are shelved.
    first: Standing | None


def by_machine(connection: sa.Connection, machine: str | None = None) -> dict[str, OpenAlarms]:
    # Alarms that agree in these are equally urgent, so only the newest of each group is read.
    alike = alarms.c["machine", "state", "severity", "category", "kind"]
    totals = (sa.func.count().label("total"), sa.func.max(alarms.c.number).label("newest"))
    own = [machine] if machine else []
    only = alarm_list.AlarmFilter(machines=own, states=alarm_list.OPEN, folded=False).conditions()
    groups = connection.execute(sa.select(*alike, *totals).where(*only).group_by(*alike)).all()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        counts[group.machine][group.state] += group.total
    newest = defaultdict(list)
    for each in alarm_list.select(connection, alarms.c.number.in_([g.newest for g in groups])):
        newest[each.alarm.machine].append(each)
    return {
        machine: OpenAlarms(
            raised=count["raised"],
            acknowledged=count["acknowledged"],
            shelved=count["shelved"],
            first=most_urgent(newest[machine]),
        )
        for machine, count in counts.items()
    }
