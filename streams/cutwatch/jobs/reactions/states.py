"""How each machine's reactions stand now: what `react` last reported, and what is set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.kafka import ONLY_PARTITION
from cutwatch.bus.reading import latest
from cutwatch.model.handshakes import PlcStatus
from cutwatch.model.reactions import Action, Reaction
from cutwatch.reactions.status import REPEAT_S, TOPIC
from cutwatch.settings import Settings
from cutwatch.settings.reactions import PlcSettings, ReactionSettings
from cutwatch.store.sql.reactions import steps
from cutwatch.telemetry.clock import now

# One report may be missed.
FRESH = timedelta(seconds=2.5 * REPEAT_S)
SILENT = "`cutwatch react` is not reporting on this machine, so nothing may stop it"
OUTDATED = "`cutwatch react` runs with other settings than cutwatch.toml has here: restart it"


@dataclass(frozen=True, kw_only=True)
class ReactionState:
    """web/docs/descriptions/reactions.toml has the fields."""

    machine: str
    armed: bool
    trial: bool
    plc: str | None
    heartbeat: bool | None = None
    watching: bool | None = None
    actions: tuple[Action, ...]
    alarms: tuple[str, ...]
    reported: datetime | None
    problem: str | None


def reported_now(settings: Settings) -> dict[str, PlcStatus]:
    """For a command, which follows no topic. Empty if the plant is not running."""
    addresses = find_addresses(settings)
    if not addresses.kafka:
        return {}
    return read_statuses(latest(addresses.need_kafka(), TOPIC, [ONLY_PARTITION]).values())


def read_statuses(messages: Iterable[bytes | None]) -> dict[str, PlcStatus]:
    found = {}
    for message in messages:
        with suppress(MessageError):
            status = decode(message, PlcStatus)
            # A clock that runs ahead must not keep the report of a dead `react` fresh.
            found[status.machine] = replace(status, time=min(status.time, now()))
    return found


def held(connection: sa.Connection, machine: str | None = None) -> dict[str, list[Reaction]]:
    """By machine: the reactions that are not reset yet."""
    found = defaultdict(list)
    own = [steps.column.machine == machine] if machine else []
    for step in steps.select(connection, steps.IS_HELD, *own):
        found[step.machine].append(step.reaction)
    return dict(found)


def states(
    connection: sa.Connection,
    settings: Settings,
    reported: Mapping[str, PlcStatus],
    machine: str | None = None,
) -> list[ReactionState]:
    """`serve` may run without the machines' sections, so what `react` says of them comes first."""
    sections, since = settings.reactions, now() - FRESH
    fresh = {name for name, status in reported.items() if status.time > since}
    # While `react` lives, a machine that it no longer reports on has lost its section.
    names = {*sections, *(fresh or reported)}
    holding = held(connection, machine)
    return [
        _state(name, sections.get(name), reported.get(name), name in fresh, holding.get(name, []))
        for name in sorted(names & {machine} if machine else names)
    ]


def _state(
    machine: str,
    section: ReactionSettings | None,
    status: PlcStatus | None,
    is_fresh: bool,
    holding: list[Reaction],
) -> ReactionState:
    told = status if status and (is_fresh or not section) else None
    arming = told or section or ReactionSettings()
    problem = None if is_fresh else SILENT
    if told and is_fresh and told.error:
        problem = f"the PLC is out of reach: {told.error}"
    elif section and (section.armed, section.trial) != (arming.armed, arming.trial):
        problem = OUTDATED
    signals = told if told and is_fresh and told.armed else None
    # With the database down, only `react` knows what is set.
    actions = signals.actions if signals else [x for each in holding for x in each.actions]
    return ReactionState(
        machine=machine,
        armed=arming.armed,
        trial=arming.trial,
        plc=told.plc if told else section.url if isinstance(section, PlcSettings) else None,
        heartbeat=signals.heartbeat if signals else None,
        watching=signals.watching if signals else None,
        actions=tuple(action for action in Action if action in actions),
        alarms=tuple(dict.fromkeys(each.alarm for each in holding)),
        reported=status.time if status else None,
        problem=problem,
    )
