"""Each step of each reaction: one row an id, as it first arrived."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from cutwatch.model.reactions import ReactionStep, ResetSource, StepKind
from cutwatch.store.sql.database import from_json, insert_all_new, to_json
from cutwatch.store.sql.reactions import outcomes
from cutwatch.store.sql.tables import reaction_steps

column = reaction_steps.c
# The decisions whose actions are set at their machines.
IS_HELD = column.open & (column.kind == StepKind.DECIDED)


def add_all(connection: sa.Connection, steps: Sequence[ReactionStep]) -> None:
    """In their order. A repeat changes nothing."""
    insert_all_new(connection, reaction_steps, [_row(step) for step in steps])
    if ended := [step.reaction.id for step in steps if step.kind is StepKind.RESET]:
        close(connection, IS_HELD, column.reaction.in_(ended))
    for machine in sorted({step.machine for step in steps}):
        changed = {step.reaction.alarm for step in steps if step.machine == machine}
        outcomes.refresh(connection, machine, changed)


def close(connection: sa.Connection, *conditions: Any) -> bool:
    """True if any step met the conditions."""
    statement = sa.update(reaction_steps).where(*conditions).values(open=False)
    return bool(connection.execute(statement).rowcount)


def select(connection: sa.Connection, *conditions: Any) -> list[ReactionStep]:
    """In the order in which they arrived, which is each machine's own."""
    query = sa.select(column.record).where(*conditions).order_by(column.number)
    return [from_json(ReactionStep, record) for record in connection.scalars(query)]


def histories(
    connection: sa.Connection, *conditions: Any, limit: int = 100
) -> list[list[ReactionStep]]:
    """Every step of the newest reactions whose `decided` step meets the conditions."""
    newest = sa.select(column.reaction).where(column.kind == StepKind.DECIDED, *conditions)
    ids = list(connection.scalars(newest.order_by(column.number.desc()).limit(limit)))
    found: dict[str, list[ReactionStep]] = {name: [] for name in ids}
    for step in select(connection, column.reaction.in_(ids)):
        found[step.reaction.id].append(step)
    return list(found.values())


def _row(step: ReactionStep) -> dict[str, Any]:
    holds = step.kind is StepKind.DECIDED and step.reaction.acts
    return {
        "id": step.id,
        "reaction": step.reaction.id,
        "machine": step.machine,
        "alarm": step.reaction.alarm,
        "kind": step.kind,
        "time": step.time.astimezone(UTC),
        "open": holds or step.reset_by is ResetSource.MACHINE,
        "record": to_json(step),
    }
