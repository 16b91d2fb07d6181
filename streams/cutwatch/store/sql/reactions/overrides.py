"""The overrides that people have stored. `process` passes them on to `react`."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.model.reactions import Action, Override, ReactionCause
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.tables import reaction_overrides

# Of one machine, whose overrides travel as one message.
MOST_OVERRIDES = 1000


@dataclass(frozen=True, kw_only=True)
class StoredOverride:
    machine: str
    override: Override
    who: str
    time: datetime


def put(
    connection: sa.Connection, machine: str, override: Override, *, who: str, now: datetime
) -> None:
    """It replaces one of the same tool, operation and cause. Raises InputError."""
    machines.claim(connection, check_name("machine", machine))
    remove(connection, machine, override)
    count = sa.select(sa.func.count()).where(reaction_overrides.c.machine == machine)
    if connection.scalars(count).one() >= MOST_OVERRIDES:
        raise InputError(f"a machine may have {MOST_OVERRIDES} overrides")
    values = {
        "actions": [action for action in Action if action in override.actions],
        "who": check_name("user", who),
        "time": now.astimezone(UTC),
    }
    connection.execute(sa.insert(reaction_overrides).values(_key(machine, override) | values))


def remove(connection: sa.Connection, machine: str, override: Override) -> bool:
    """The one with its tool, operation and cause, whatever its actions. True if there was one."""
    statement = sa.delete(reaction_overrides).filter_by(**_key(machine, override))
    return bool(connection.execute(statement).rowcount)


def select(connection: sa.Connection, machine: str | None = None) -> list[StoredOverride]:
    query = sa.select(reaction_overrides).order_by(*reaction_overrides.primary_key)
    return [
        StoredOverride(
            machine=row.machine,
            override=Override(
                tool=row.tool or None,
                operation=row.operation or None,
                cause=ReactionCause(row.cause) if row.cause else None,
                actions=tuple(map(Action, row.actions)),
            ),
            who=row.who,
            time=stored_time(row.time),
        )
        for row in connection.execute(query.filter_by(machine=machine) if machine else query)
    ]


def _key(machine: str, override: Override) -> dict[str, str]:
    names = {"tool": override.tool, "operation": override.operation, "cause": override.cause}
    checked = {what: check_name(what, name) if name else "" for what, name in names.items()}
    return {"machine": machine} | checked
