"""A period's alarms, counted: by machine and cause, by operation, and by how long they waited."""

from collections import Counter, defaultdict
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
        query = sa.select(alarms.c.machine, alarms.c.answer_s)
        found = defaultdict(list)
        for machine, seconds in self._rows(query, _OF_A_CUT, alarms.c.answer_s.is_not(None)):
            # Two hosts' clocks may differ a little.
            found[machine].append(max(seconds, 0.0))
        return found

    def most_often_false(self, by_machine: Counter[str], most: int) -> list[tuple[str, int, int]]:
        """Operations with false alarms: the id, all its alarms, and the false ones among them.

        No operation has more than its machine has `by_machine`, so only the worst are looked into.
        """
        query = sa.select(cuts.c.operation, sa.func.count(), _FALSE).select_from(alarms)
        query = query.join(cuts, cuts.c.id == alarms.c.cut).outerjoin(verdicts, _CALL)
        query = query.group_by(cuts.c.operation).having(_FALSE > 0, cuts.c.operation.is_not(None))
        machines = [name for name, count in by_machine.most_common() if count]
        worst: list[tuple[str, int, int]] = []
        for start in range(0, len(machines), most):
            if len(worst) == most and worst[-1][2] >= by_machine[machines[start]]:
                break
            own = alarms.c.machine.in_(machines[start : start + most])
            worst += map(tuple, self._rows(query, _OF_A_CUT, own))
            worst = sorted(worst, key=lambda each: (-each[2], each[1], each[0]))[:most]
        return worst

    def other_events(self) -> dict[str, int]:
        """By kind, those that ask for a person and are no cut's alarm."""
        query = sa.select(alarms.c.kind, sa.func.count()).group_by(alarms.c.kind)
        return dict(self._rows(query, ~_OF_A_CUT, alarms.c.severity != "info"))

    def _rows(self, query: Any, *conditions: Any) -> Sequence[Any]:
        return self._connection.execute(query.where(*self._within, *conditions)).all()
