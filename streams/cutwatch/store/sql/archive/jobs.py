"""A job is a machine's operations of one program. Nothing here reads more as the archive grows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cutwatch.limits.reference_set import Stage
from cutwatch.model.cut import Cut
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.tables import cuts, operations, verdicts

# An operation's alarms are counted among so many of its newest cuts.
COUNTED_CUTS = 100
# The latest cycle is sought among so many cuts for each operation, within these bounds.
CUTS_AN_OPERATION, FEWEST_CUTS, MOST_CUTS = 3, 30, 1500

_NEWEST = (
    sa.select(*cuts.c["id", "verdict", "taught"], verdicts.c.good)
    .outerjoin(verdicts, verdicts.c.subject == cuts.c.id)
    .where(cuts.c.operation == sa.bindparam("operation"))
    .order_by(cuts.c.time.desc())
    .limit(COUNTED_CUTS)
)


@dataclass(frozen=True, kw_only=True)
class JobSummary:
    machine: str
    program: str | None
    operations: int
    tools: int
    learning: int
    # Those that an engineer has made a choice for.
    edited: int


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Of an operation's newest cuts in production."""

    cuts: int
    alarms: int
    # Those of the alarms that a person has called false.
    false_alarms: int
    unmonitored: int
    # Its newest cut, which may be a taught one.
    newest: str | None


def summaries(connection: sa.Connection, machines: Collection[str]) -> list[JobSummary]:
    column, count = operations.c, sa.func.count
    query = sa.select(
        *column["machine", "program"],
        count().label("operations"),
        count(column.tool.distinct()).label("tools"),
        count().filter(column.state == Stage.LEARNING).label("learning"),
        count(column.choices).label("edited"),
    ).where(column.machine.in_(machines))
    rows = connection.execute(query.group_by(*column["machine", "program"])).mappings()
    return sorted((JobSummary(**row) for row in rows), key=lambda x: (x.machine, x.program or ""))


def tally(connection: sa.Connection, operation: str) -> Tally:
    rows = connection.execute(_NEWEST, {"operation": operation}).all()
    made = [row for row in rows if not row.taught]
    alarmed = [row for row in made if row.verdict == "alarm"]
    return Tally(
        cuts=len(made),
        alarms=len(alarmed),
        false_alarms=sum(bool(row.good) for row in alarmed),
        unmonitored=sum(row.verdict == "unmonitored" for row in made),
        newest=rows[0].id if rows else None,
    )


def latest_cuts(
    connection: sa.Connection, machine: str, program: str | None, newest: Collection[str]
) -> list[Cut]:
    """A few parts' worth, up to the last of its operations' `newest` cuts that is the job's."""
    last = connection.execute(sa.select(*cuts.c["time", "record"]).where(cuts.c.id.in_(newest)))
    of_job = [time for time, record in last if record["context"]["program"] == program]
    if not (until := max(of_job, default=None)):
        return []
    count = min(max(CUTS_AN_OPERATION * len(newest), FEWEST_CUTS), MOST_CUTS)
    found = _cuts(connection, count, cuts.c.machine == machine, cuts.c.time <= until)
    return [cut for cut in found if cut.context.program == program]


def cuts_of_part(
    connection: sa.Connection, machine: str, program: str | None, part: str
) -> list[Cut]:
    found = _cuts(connection, MOST_CUTS, cuts.c.part == part)
    return [cut for cut in found if (cut.machine, cut.context.program) == (machine, program)]


def _cuts(connection: sa.Connection, limit: int, *conditions: sa.ColumnElement[bool]) -> list[Cut]:
    """Each with the operation that it is filed under now."""
    query = sa.select(*cuts.c["record", "operation"]).where(*conditions)
    rows = connection.execute(query.order_by(cuts.c.time.desc()).limit(limit))
    return [replace(from_json(Cut, record), operation=operation) for record, operation in rows]
