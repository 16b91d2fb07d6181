"""The archive of cuts and their raw samples. Storing anything twice changes nothing."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from cutwatch.method.health import Idle, idle_of
from cutwatch.method.layout import RAW
from cutwatch.method.records import Cut, CutSamples, Machine
from cutwatch.method.samples import Recording
from cutwatch.store.database import from_json, insert_all_new, to_json
from cutwatch.store.tables import cut_samples, cuts, machines


def add_samples(connection: sa.Connection, *pieces: CutSamples) -> None:
    rows = [{"cut": p.cut, "first_sequence": p.first_sequence, "rows": p.rows} for p in pieces]
    insert_all_new(connection, cut_samples, rows)


def add(connection: sa.Connection, cut: Cut, machine: Machine) -> None:
    add_rows(connection, [row_of(cut, machine)])


def row_of(cut: Cut, machine: Machine, **values: Any) -> dict[str, Any]:
    idle = idle_of(cut, machine.calibration_for(cut.context.load_role))
    return {
        "id": cut.id,
        "machine": cut.machine,
        "time": cut.time.astimezone(UTC),
        "part": cut.context.part,
        "idle_friction": idle and idle.friction,
        "idle_noise": idle and idle.noise,
        "verdict": cut.verdict,
        "reason": cut.reason,
        "record": to_json(cut),
        **values,
    }


def add_rows(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    """A cut that went unjudged before takes the verdict of a later replay."""
    new = insert_all_new(connection, cuts, rows)
    if idled := {
        row["machine"] for row in rows if row["id"] in new and row["idle_noise"] is not None
    }:
        due = sa.update(machines).where(machines.c.name.in_(idled), ~machines.c.health_due)
        connection.execute(due.values(health_due=True))
    again = {r["id"]: r for r in rows if r["id"] not in new and r["verdict"] != "unmonitored"}
    unjudged = sa.select(cuts.c.id).where(cuts.c.id.in_(again), cuts.c.verdict == "unmonitored")
    for name in connection.scalars(unjudged).all() if again else ():
        judged = {column: again[name][column] for column in ("verdict", "reason", "record")}
        role = sa.case((cuts.c.role == "candidate", again[name].get("role")), else_=cuts.c.role)
        change(connection, [name], awaits_limits=False, role=role, **judged)


def count_candidates(connection: sa.Connection, operations: Collection[str]) -> dict[str, int]:
    """For each of these operations that has any."""
    query = sa.select(cuts.c.operation, sa.func.count()).group_by(cuts.c.operation)
    query = query.where(cuts.c.operation.in_(operations), cuts.c.role == "candidate")
    return dict(connection.execute(query).all()) if operations else {}


def change(connection: sa.Connection, ids: list[str], **values: Any) -> None:
    if ids:
        connection.execute(sa.update(cuts).where(cuts.c.id.in_(ids)).values(**values))


def newest(connection: sa.Connection, limit: int, *conditions: Any) -> list[Cut]:
    """The newest cuts that meet the conditions, oldest first, with their present verdicts."""
    query = sa.select(cuts.c.record, cuts.c.verdict, cuts.c.reason).where(*conditions)
    rows = connection.execute(query.order_by(cuts.c.time.desc(), cuts.c.id).limit(limit)).all()
    return [
        from_json(Cut, row.record | {"verdict": row.verdict, "reason": row.reason})
        for row in reversed(rows)
    ]


def recordings(connection: sa.Connection, limit: int, *conditions: Any) -> list[Recording]:
    """As `newest`, with each cut's raw samples."""
    found = newest(connection, limit, *conditions)
    query = sa.select(cut_samples).where(cut_samples.c.cut.in_([cut.id for cut in found]))
    pieces = defaultdict(list)
    for row in connection.execute(query.order_by(cut_samples.c.cut, cut_samples.c.first_sequence)):
        pieces[row.cut].append(row.rows)
    return [Recording(cut, np.frombuffer(b"".join(pieces[cut.id]), RAW)) for cut in found]


def idle_history(
    connection: sa.Connection, machine: str, since: datetime, limit: int
) -> list[Idle]:
    """The machine's idle friction and noise before each cut since then, newest first."""
    query = sa.select(cuts.c.time, cuts.c.idle_friction, cuts.c.idle_noise).where(
        cuts.c.machine == machine, cuts.c.time >= since, cuts.c.idle_friction.is_not(None)
    )
    rows = connection.execute(query.order_by(cuts.c.time.desc()).limit(limit))
    # SQLite keeps no zone; every time is stored in UTC.
    return [Idle(time if time.tzinfo else time.replace(tzinfo=UTC), *rest) for time, *rest in rows]
