"""The archive of cuts. Storing anything twice changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa

from cutwatch.limits.drive_health import Idle, idle_of, is_odd
from cutwatch.limits.production.schedule import wanting_roles
from cutwatch.limits.reference_set import Role
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Machine
from cutwatch.model.names import UNPRINTABLE, derive_id
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.recording import Recording
from cutwatch.store.sql.archive import changes, part_names, samples
from cutwatch.store.sql.database import from_json, insert_all_new, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.reports import cut_totals
from cutwatch.store.sql.tables import cuts, machines

# The search for a loaded cut goes back so far: no part has more in a row that carry no load.
MOST_OF_A_PART = 500
# The keys of `row_of` that are no columns: the cut, whether its air may calibrate a drive, and
# whether that may change its machine's health.
_CUT, _UNCALIBRATED, _TO_REVIEW = "cut", "uncalibrated", "to_review"
_OF_MACHINES = sa.update(machines).where(among(machines.c.name, "names"))
_HEALTH_DUE = _OF_MACHINES.where(~machines.c.health_due).values(health_due=True)
_UNCALIBRATED_MORE = _OF_MACHINES.values(
    uncalibrated_cuts=machines.c.uncalibrated_cuts + sa.bindparam("more")
)
_UNTRIED = _OF_MACHINES.values(tried_cuts=0)


def add_taught(connection: sa.Connection, cut: Cut, machine: Machine, file: str) -> None:
    """A cut that a monitor has archived already stays as the monitor saw it."""
    add_rows(connection, [row_of(cut, machine, taught=True)])
    change(connection, [cut.id], file=UNPRINTABLE.sub("?", PurePath(file).name) or None)


def as_taught(cut: Cut) -> Cut:
    """A person has given it as good, so it has no verdict."""
    why = Reason(Why.TAUGHT)
    return replace(
        cut, verdict="unmonitored", why_not_ok=why, findings=(), watch=None, learning=False
    )


def free_id(connection: sa.Connection, cut: Cut) -> str:
    """The id to archive it under. Ids derive from a machine's name, and outlive a change of that.

    So the machine may hold the cut under an earlier name's id, or another machine may have its own.
    """
    further = () if cut.context.channel == 1 else (cut.context.channel,)
    place = cut.context.stream, cut.start_sequence, *further
    earlier = (derive_id(name, *place) for name in changes.earlier_names(connection, cut.machine))
    holder = sa.select(cuts.c.machine).filter_by(id=sa.bindparam("id"))
    for name in earlier:
        if connection.scalar(holder, {"id": name}) == cut.machine:
            return name
    name = cut.id
    while connection.scalar(holder, {"id": name}) not in (None, cut.machine):
        name = derive_id(name)
    return name


def row_of(cut: Cut, machine: Machine, **values: Any) -> dict[str, Any]:
    idle = idle_of(cut, machine.calibration_for(cut.context.load_role))
    return {
        "id": cut.id,
        "machine": cut.machine,
        "time": cut.time.astimezone(UTC),
        "channel": cut.context.channel,
        "signal": cut.context.load_role,
        "part": cut.context.part,
        "idle_friction": idle and idle.friction,
        "idle_noise": idle and idle.noise,
        "verdict": cut.verdict,
        "record": to_json(cut),
        "taught": False,
        _CUT: cut,
        _UNCALIBRATED: bool(cut.signature and wanting_roles(machine, cut.context)),
        _TO_REVIEW: idle is not None and (is_odd(idle) or not machine.healthy),
        **values,
    }


def add_rows(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    """A cut that went unjudged before takes the verdict of a later replay."""
    notes = (_CUT, _UNCALIBRATED, _TO_REVIEW)
    stored = [{key: value for key, value in row.items() if key not in notes} for row in rows]
    new = insert_all_new(connection, cuts, stored)
    cut_totals.count(connection, (r[_CUT] for r in rows if r["id"] in new and not r["taught"]))
    part_names.add(connection, (row["part"] for row in rows if not row["taught"]))
    _count_uncalibrated(connection, [r for r in rows if r["id"] in new and r.get(_UNCALIBRATED)])
    if names := {row["machine"] for row in rows if row["id"] in new and row.get(_TO_REVIEW)}:
        connection.execute(_HEALTH_DUE, {"names": names})
    again = {row["id"]: row for row in rows if row["id"] not in new and not row["taught"]}
    if not again:
        return
    query = sa.select(*cuts.c["id", "taught", "record"]).filter_by(verdict="unmonitored")
    for name, taught, before in connection.execute(query.where(cuts.c.id.in_(again))).all():
        if taught or again[name]["verdict"] != "unmonitored":
            judged = {key: again[name][key] for key in ("verdict", "record", "time", "part")}
            role = _unless_candidate(again[name].get("role"))
            change(connection, [name], awaits_limits=False, taught=False, role=role, **judged)
            counted = [] if taught else [from_json(Cut, before)]
            cut_totals.count(connection, [again[name][_CUT]], counted)


def _count_uncalibrated(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    by_count = defaultdict(list)
    for name, count in Counter(row["machine"] for row in rows).items():
        by_count[count].append(name)
    for count, names in by_count.items():
        connection.execute(_UNCALIBRATED_MORE, {"names": names, "more": count})
    if taught := {row["machine"] for row in rows if row["taught"]}:
        connection.execute(_UNTRIED, {"names": taught})


def stop_waiting(connection: sa.Connection, cut: str) -> bool:
    """False if the cut was not waiting for limits."""
    update = sa.update(cuts).filter_by(id=cut, awaits_limits=True).values(awaits_limits=False)
    return bool(connection.execute(update).rowcount)


def judge_again(connection: sa.Connection, judged: Collection[Cut]) -> None:
    """Store the later verdicts of these archived cuts."""
    before = newest(connection, len(judged), cuts.c.id.in_([cut.id for cut in judged]))
    cut_totals.count(connection, judged, before)
    for cut in judged:
        values: dict[str, Any] = {"verdict": cut.verdict, "record": to_json(cut)}
        if cut.verdict != "ok" or cut.operation:
            values["role"] = _unless_candidate(None)
        change(connection, [cut.id], operation=cut.operation or cuts.c.operation, **values)


def _unless_candidate(otherwise: Role | None) -> sa.ColumnElement[str | None]:
    return sa.case((cuts.c.role == Role.CANDIDATE, otherwise), else_=cuts.c.role)


def count_candidates(connection: sa.Connection, operations: Collection[str]) -> dict[str, int]:
    """For each of these operations that has any."""
    if not operations:
        return {}
    query = sa.select(cuts.c.operation, sa.func.count()).group_by(cuts.c.operation)
    query = query.where(cuts.c.operation.in_(operations), cuts.c.role == Role.CANDIDATE)
    return dict(connection.execute(query).all())


def felt_part_since_last(connection: sa.Connection, cut: Cut, operation: str) -> bool:
    """Whether another operation of the machine has carried load since this one's last cut."""
    own = cuts.alias().c
    last = sa.select(sa.func.max(own.time)).where(own.operation == operation)
    since = cuts.c.time >= last.scalar_subquery()
    others = cuts.c.machine == cut.machine, cuts.c.operation != operation, since
    latest = sa.select(cuts.c.record).where(*others).order_by(cuts.c.time.desc())
    return any(each["loaded"] for each in connection.scalars(latest.limit(MOST_OF_A_PART)).all())


def change(connection: sa.Connection, ids: list[str], **values: Any) -> None:
    if ids:
        connection.execute(sa.update(cuts).where(cuts.c.id.in_(ids)).values(**values))


def newest(connection: sa.Connection, limit: int, *conditions: Any) -> list[Cut]:
    """The newest cuts that meet the conditions, oldest first, with their present verdicts."""
    query = sa.select(cuts.c.record).where(*conditions)
    records = connection.scalars(query.order_by(cuts.c.time.desc(), cuts.c.id).limit(limit)).all()
    return [from_json(Cut, record) for record in reversed(records)]


def recordings(connection: sa.Connection, limit: int, *conditions: Any) -> list[Recording]:
    """As `newest`, with each cut's raw samples."""
    return samples.recordings(connection, newest(connection, limit, *conditions))


def idle_history(
    connection: sa.Connection, machine: str, signal: str, since: datetime, limit: int
) -> list[Idle]:
    """A drive's idle friction and noise before each cut since then, newest first."""
    query = sa.select(cuts.c.time, cuts.c.idle_friction, cuts.c.idle_noise).where(
        cuts.c.machine == machine,
        cuts.c.signal == signal,
        cuts.c.time >= since,
        cuts.c.idle_friction.is_not(None),
    )
    rows = connection.execute(query.order_by(cuts.c.time.desc()).limit(limit))
    # SQLite keeps no zone; every time is stored in UTC.
    return [Idle(time if time.tzinfo else time.replace(tzinfo=UTC), *rest) for time, *rest in rows]
