"""Change what a machine is told to do, and keep a record of who did and why."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from cutwatch.errors import InputError, NotFoundError
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.names import name_key
from cutwatch.model.reactions import Action, Override
from cutwatch.reactions.wording import describe_actions, describe_scope
from cutwatch.settings import Settings
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, machines, versions
from cutwatch.store.sql.reactions import overrides

NO_ACTION = "none"


@dataclass(frozen=True, kw_only=True)
class MachineOverride(Override):
    machine: str
    source: Literal["stored", "settings"]
    who: str | None = None
    time: datetime | None = None


def need_machine(connection: sa.Connection, settings: Settings, machine: str) -> None:
    """One that has only a section in cutwatch.toml counts, so that it can be set up beforehand."""
    if machine not in settings.machines and not machines.find(connection, machine):
        raise NotFoundError(f"the plant has no machine {machine[:40]!r}")


def parse_actions(text: str) -> tuple[Action, ...]:
    """Names with commas between them, or "none". Raises InputError."""
    names = [name.strip().lower().replace("-", "_") for name in text.split(",")]
    if names == [NO_ACTION]:
        return ()
    if unknown := [name for name in names if name not in tuple(Action)]:
        known = ", ".join(Action)
        raise InputError(f"{unknown[0][:40]!r} is no action: give some of {known}, or {NO_ACTION}")
    return tuple(each for each in Action if each in names)


def list_overrides(
    connection: sa.Connection, settings: Settings, machine: str | None = None
) -> list[MachineOverride]:
    """Those that people have stored, and then those of cutwatch.toml."""
    stored = [
        MachineOverride(
            **vars(x.override), machine=x.machine, source="stored", who=x.who, time=x.time
        )
        for x in overrides.select(connection, machine)
    ]
    return stored + [
        MachineOverride(**vars(each), machine=name, source="settings")
        for name, section in settings.reactions.items()
        for each in section.overrides
        if machine in (None, name)
    ]


def set_override(
    connection: sa.Connection, settings: Settings, machine: str, override: Override, author: Author
) -> str:
    """Returns what was done, in words. Raises InputError."""
    need_machine(connection, settings, machine)
    if override.operation:
        operation = versions.get_operation(connection, override.operation)
        if operation.machine != machine:
            raise InputError(f"the operation {operation.id} is of {operation.machine}")
    override = _as_stored(connection, machine, override)
    overrides.put(connection, machine, override, who=author.who, now=author.time)
    details = _details(override) | {"actions": ", ".join(override.actions) or NO_ACTION}
    changes.record(
        connection, author, ChangeKind.REACTION_SET, machine, override.operation, **details
    )
    told = f"{machine}, on {describe_scope(override)}: {describe_actions(override.actions)}."
    known = map(name_key, tools_of(connection, machine))
    if override.tool and name_key(override.tool) not in known:
        return f"{told} It has no operation with that tool yet: check the name."
    return told


def remove_override(
    connection: sa.Connection, machine: str, override: Override, author: Author
) -> str:
    """The one with its tool, operation and cause. Returns what was done, in words."""
    machines.lock(connection, machine)
    override = _as_stored(connection, machine, override)
    if not overrides.remove(connection, machine, override):
        raise NotFoundError(f"{machine[:40]} has no stored override for {describe_scope(override)}")
    kind = ChangeKind.REACTION_REMOVED
    changes.record(connection, author, kind, machine, override.operation, **_details(override))
    return f"The override for {describe_scope(override)} is removed."


def tools_of(connection: sa.Connection, machine: str) -> list[str]:
    tool = tables.operations.c.tool
    query = sa.select(tool).filter_by(machine=machine).distinct().order_by(tool)
    return list(filter(None, connection.scalars(query)))


def _as_stored(connection: sa.Connection, machine: str, override: Override) -> Override:
    """The policy matches tools by `name_key`, so two spellings must not be two overrides."""
    wanted = name_key(override.tool)
    tools = (each.override.tool for each in overrides.select(connection, machine))
    spelt = next((tool for tool in tools if tool and name_key(tool) == wanted), override.tool)
    return replace(override, tool=spelt)


def _details(override: Override) -> dict[str, str]:
    return {"tool": override.tool or "any", "cause": override.cause or "any"}
