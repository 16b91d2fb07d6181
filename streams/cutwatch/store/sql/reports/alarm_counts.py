"""A period's alarms, counted: by machine and cause, by operation, and by how long they waited."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import starmap
from typing import Any, NamedTuple

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import OUTLIER
from cutwatch.store.sql.alarms.alarm_list import AlarmFilter
from cutwatch.store.sql.tables import alarms, cuts, verdicts

# An odd reference is no alarm of production.
_OF_A_CUT = (alarms.c.category == "cut") & (alarms.c.kind != OUTLIER)
_CALL = verdicts.c.subject == sa.func.coalesce(alarms.c.cut, alarms.c.id)
_FALSE, _TRUE = (sa.func.count().filter(said) for said in (verdicts.c.good, ~verdicts.c.good))


class Count(NamedTuple):
    machine: str
    cause: str
    alarms: int
    called_false: int
    called_true: int
    # Of floods and single alarms, as a flood is answered once.
    unanswered: int


class PeriodAlarms:
    """Each alarm belongs to the period of its `time`, and counts as it stands now."""

    def __init__(
        self, connection: sa.Connection, start: datetime, end: datetime, machine: str | None
    ) -> None:
        self._connection = connection
        own = [machine] if machine else []
        self._within = AlarmFilter(machines=own, since=start, before=end).conditions()

    def by_machine_and_cause(self) -> list[Count]:
        waiting = (alarms.c.state == "raised") & alarms.c.folded_into.is_(None)
        unanswered = sa.func.count().filter(waiting, alarms.c.answer_s.is_(None))
        groups = alarms.c.machine, alarms.c.cause
        query = sa.select(*groups, sa.func.count(), _FALSE, _TRUE, unanswered).group_by(*groups)
        rows = self._rows(query.outerjoin(verdicts, _CALL), _OF_A_CUT)
        found = ((machine, cause or "unknown", *counts) for machine, cause, *counts in rows)
        return list(starmap(Count, found))

    def answers_s(self) -> dict[str, list[float]]:
        """By machine: how long each answered alarm or flood had waited."""
        # Joined to one text for each machine, which is read several times as fast as their rows.
        ms = sa.cast(sa.cast(alarms.c.answer_s * 1000, sa.BigInteger), sa.Text)
        query = sa.select(alarms.c.machine, sa.func.aggregate_strings(ms, ","))
        answered = alarms.c.answer_s.is_not(None)
        rows = self._rows(query.group_by(alarms.c.machine), _OF_A_CUT, answered)
        # Two hosts' clocks may differ a little.
        return {name: [max(int(x), 0) / 1000 for x in text.split(",")] for name, text in rows}

    def most_often_false(self, most: int) -> list[tuple[str, int, int]]:
        """Operations with false alarms: the id, all its alarms, and the false ones among them."""
        of_cut = sa.select(cuts.c.operation).where(cuts.c.id == alarms.c.cut).scalar_subquery()
        operation = sa.func.coalesce(verdicts.c.filed_under, of_cut).label("operation")
        filed = sa.select(operation, alarms.c.machine).select_from(alarms)
        filed = filed.outerjoin(verdicts, _CALL)
        rows = self._rows(filed, _OF_A_CUT, verdicts.c.good.is_(True))
        worst = Counter((name, machine) for name, machine in rows if name).most_common(most)
        of_these = alarms.c.machine.in_({machine for (_, machine), _ in worst})
        every = Counter(map(tuple, self._rows(filed, _OF_A_CUT, of_these)))
        return [(name, every[name, machine], count) for (name, machine), count in worst]

    def other_events(self) -> dict[str, int]:
        """By kind, those that ask for a person and are no cut's alarm."""
        query = sa.select(alarms.c.kind, sa.func.count()).group_by(alarms.c.kind)
        return dict(self._rows(query, ~_OF_A_CUT, alarms.c.severity != "info"))

    def _rows(self, query: Any, *conditions: Any) -> Sequence[Any]:
        return self._connection.execute(query.where(*self._within, *conditions)).all()
