"""How reactions stand with their alarms: which a person has cleared, and which a reset answers."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from cutwatch.model.reactions import Directives, Override, ReactionStep, StepKind
from cutwatch.store.sql.reactions import overrides, steps
from cutwatch.store.sql.reactions.steps import IS_HELD, column
from cutwatch.store.sql.tables import alarms


def directives_of(connection: sa.Connection, machines: Collection[str]) -> list[Directives]:
    stored: dict[str, list[Override]] = defaultdict(list)
    for each in overrides.select(connection):
        stored[each.machine].append(each.override)
    cleared = defaultdict(list)
    by_person = (alarms.c.state == "cleared") & alarms.c.acknowledged
    for step in _with_alarms(connection, IS_HELD, by_person):
        cleared[step.machine].append(step.reaction.id)
    return [
        Directives(machine=name, overrides=tuple(stored[name]), cleared=tuple(cleared[name]))
        for name in machines
    ]


def unanswered_resets(connection: sa.Connection) -> list[ReactionStep]:
    """The resets at machines that have yet to acknowledge their alarms."""
    return _with_alarms(connection, column.open & (column.kind == StepKind.RESET))


def _with_alarms(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> list[ReactionStep]:
    """Steps and alarms are archived apart. What was said of a warning is not of its escalation."""
    escalated = column.record["reaction"]["escalated"].as_boolean()
    archived = ~escalated | (alarms.c.severity == "critical")
    return steps.select(connection, column.alarm == alarms.c.id, archived, *conditions)
