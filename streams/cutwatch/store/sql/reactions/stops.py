"""Each machine's stops in a period, for the reports of shifts."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cutwatch.store.sql.reactions import outcomes
from cutwatch.store.sql.tables import reaction_outcomes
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
    row, end_s = reaction_outcomes.c, min(before, now()).timestamp()
    made = row.stop == "made"
    stood_s = sa.case((row.reset_s < end_s, row.reset_s), else_=end_s) - row.arrived_s
    query = sa.select(
        row.machine,
        sa.func.count().filter(made),
        sa.func.count().filter(~made),
        sa.func.coalesce(sa.func.sum(stood_s).filter(made, stood_s > 0), 0.0),
    ).where(outcomes.decided_in(since, before), row.stop.is_not(None))
    query = query.where(row.machine == machine) if machine else query
    rows = connection.execute(query.group_by(row.machine))
    return {name: Stops(*figures) for name, *figures in rows}
