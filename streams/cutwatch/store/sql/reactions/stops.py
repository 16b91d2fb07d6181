"""Each machine's stops in a period, for the reports of shifts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cutwatch.store.sql.reactions import outcomes
from cutwatch.telemetry.clock import now


@dataclass
class Stops:
    made: int = 0
    # The machine was not armed.
    would_have: int = 0
    # From each stop's arrival at the PLC to its reset, or to the period's end.
    stood_s: float = 0.0


def count(
    connection: sa.Connection, since: datetime, before: datetime, machine: str | None = None
) -> dict[str, Stops]:
    """Only machines that had any. A stop belongs to the period in which it began."""
    found: defaultdict[str, Stops] = defaultdict(Stops)
    end = min(before, now())
    for each in outcomes.select(connection, since, before, machine):
        if each.stop and each.arrived:
            found[each.machine].made += 1
            stood = min(each.reset or end, end) - each.arrived
            found[each.machine].stood_s += max(stood.total_seconds(), 0.0)
        elif each.stop and each.result == "would_have":
            found[each.machine].would_have += 1
    return dict(found)
