"""How reactions stand with their alarms: which a person has cleared, and which a reset answers."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import SYSTEM
from cutwatch.model.reactions import Directives, Override, ReactionCause, ReactionStep, StepKind
from cutwatch.store.sql.alarms import alarm_events
from cutwatch.store.sql.reactions import overrides, steps
from cutwatch.store.sql.reactions.steps import IS_HELD, column
from cutwatch.store.sql.tables import alarms


def directives_of(connection: sa.Connection, machines: Collection[str]) -> list[Directives]:
    stored: dict[str, list[Override]] = defaultdict(list)
    for each in overrides.select(connection):
        stored[each.machine].append(each.override)
    cleared = defaultdict(list)
    answered = (alarms.c.state == "cleared") & alarms.c.acknowledged
    for step in _with_alarms(connection, IS_HELD, answered):
        if not _cleared_itself(connection, step):
            cleared[step.machine].append(step.reaction.id)
    return [
        Directives(machine=name, overrides=tuple(stored[name]), cleared=tuple(cleared[name]))
        for name in machines
    ]


def unanswered_resets(connection: sa.Connection) -> list[ReactionStep]:
    """The resets at machines that have yet to acknowledge their alarms."""
    return _with_alarms(connection, column.open & (column.kind == StepKind.RESET))


def _cleared_itself(connection: sa.Connection, step: ReactionStep) -> bool:
    """An acknowledged alarm whose signal is back stands just as one that a person has cleared."""
    if step.reaction.cause is not ReactionCause.SIGNAL_LOST:
        return False
    events = alarm_events.concerning(connection, step.reaction.alarm)
    return [each.who for each in events if each.change == "cleared"][-1:] == [SYSTEM]


def _with_alarms(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> list[ReactionStep]:
    """Steps and alarms are archived apart. What was said of a warning is not of its escalation."""
    escalated = column.record["reaction"]["escalated"].as_boolean()
    archived = ~escalated | (alarms.c.severity == "critical")
    return steps.select(connection, column.alarm == alarms.c.id, archived, *conditions)
